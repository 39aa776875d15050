"""The `[bigquery]` table of an environment. `OCEAN_BIGQUERY_<SETTING>` overrides a setting."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from data_ocean.config.environment import Environment
from data_ocean.config.overrides import OverridableSection

_ENDPOINTS = ("endpoint", "storage_endpoint", "transfer_endpoint")
_ACCOUNTS = ("deployer_account", "loader_account", "scheduler_account")


@dataclass(frozen=True)
class Settings:
    """Validated access to the BigQuery settings of `environment`. Invalid values raise ConfigError."""

    environment: Environment

    def __post_init__(self) -> None:
        self.environment.bigquery.allow(*_ENDPOINTS, *_ACCOUNTS, "failure_topic", "job_timeout_minutes")

    def get_endpoint(self, key: str) -> str | None:
        """Return the URL in the setting `key`, which overrides Google's endpoint, or None."""
        url = self._get_string(key)
        if url and not (url.startswith("https://") or is_loopback(url)):
            raise self._section.build_error(
                key, "must start with https://, or be on loopback: http://127.0.0.1:9050."
            )
        return url and url.rstrip("/")

    def get_service_account(self, role: str, project: str | None = None) -> str:
        """Return the account of the `deployer` or the `loader`, or that of the `scheduler` in `project`."""
        key = f"{role}_account"
        account = self._get_string(key) or ""
        if project:
            account = account.replace("${project}", project)
        if not re.fullmatch(r"[\w.-]+@[\w.-]+\.gserviceaccount\.com", account):
            example_project = "${project}" if project else "my-project-${env}"
            example = f'{key} = "ocean-{role}@{example_project}.iam.gserviceaccount.com"'
            raise self._section.build_error(
                key, f"must name a service account. Under [bigquery], write {example}."
            )
        return account

    def get_failure_topic(self, project: str) -> str:
        """Return the full name of the Pub/Sub topic for run notifications of scheduled queries."""
        topic = self._get_string("failure_topic") or ""
        if not re.fullmatch(r"(projects/[\w.:-]+/topics/)?[A-Za-z][\w.~+%-]{2,254}", topic):
            raise self._section.build_error(
                "failure_topic",
                "must name a Pub/Sub topic, or failed runs send no notification. "
                'Under [bigquery], write failure_topic = "data-ocean-runs".',
            )
        return topic if "/" in topic else f"projects/{project}/topics/{topic}"

    @property
    def job_timeout_seconds(self) -> int:
        key = "job_timeout_minutes"
        if (minutes := self._section.get(key, 360)) <= 0:
            raise self._section.build_error(key, f"must be an integer above 0, not {minutes}.")
        return 60 * minutes

    @property
    def _section(self) -> OverridableSection:
        return OverridableSection(self.environment.bigquery, "bigquery")

    def _get_string(self, key: str) -> str | None:
        value = self._section.get_optional(key, str)
        return value.replace("${env}", self.environment.name) if value else None


def is_loopback(url: str) -> bool:
    """Return whether `url` is an HTTP or HTTPS URL of a loopback host."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        return parts.scheme in ("http", "https") and (host == "localhost" or ip_address(host).is_loopback)
    except ValueError:
        return False
