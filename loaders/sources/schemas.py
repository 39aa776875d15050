"""The feed options and environment settings of each built-in source, for the loaders and `deploy check`."""

from collections.abc import Sequence
from typing import NamedTuple

from data_ocean.config.feeds import Feed
from data_ocean.config.section import Section
from data_ocean.errors import ConfigError, Diagnostic, Location
from loaders.settings import Settings

_HTTP_SETTINGS = ("url", "timeout_seconds", "retries", "ca_file")
_FILE_SERVER_SETTINGS = (
    *("url", "known_hosts", "private_key", "ca_file"),
    *("timeout_seconds", "min_age_seconds", "server_time_zone"),
)
# `loaders file` and `loaders sftp` accept a feed of any source.
_FILE_OPTIONS = ("tab", "server", "directory", "files", "ignore")


class SourceSchema(NamedTuple):
    settings: tuple[str, ...]  # The keys allowed under [sources.<name>].
    required_settings: tuple[str, ...] = ("url",)
    required_secrets: tuple[str, ...] = ()
    required_options: tuple[str, ...] = ()  # Under [options] of each feed.
    optional_options: tuple[str, ...] = ()


SCHEMAS = {
    "bw": SourceSchema(
        settings=(
            *(*_HTTP_SETTINGS, "user", "language", "legacy_api"),
            *("final_row_separator", "count_includes_header", "escape_character"),
        ),
        required_options=("extraction", "months"),
        optional_options=("month_parameters", "totals", "unassigned", "workbook"),
    ),
    "dataiku": SourceSchema(settings=(), required_settings=(), required_options=("inbox",)),
    "helix": SourceSchema(
        settings=(*_HTTP_SETTINGS, "user", "overlap_minutes"),
        required_settings=("url", "user"),
        required_secrets=("password",),
        required_options=("form",),
        optional_options=("mask", "modified_column"),
    ),
    "kadiska": SourceSchema(
        settings=(*_HTTP_SETTINGS, "client_id", "overlap_hours", "first_hours", "end_is_inclusive"),
        required_settings=("url", "client_id"),
        required_secrets=("secret",),
        required_options=("from", "select"),
        optional_options=("allow_sampling",),
    ),
    "meteologica": SourceSchema(
        settings=(*_FILE_SERVER_SETTINGS, "issue_date"),
        required_secrets=("password",),
        required_options=("files", "series"),
        optional_options=(
            *("unit", "columns", "time_zone", "period_minutes", "first_hour"),
            *("issue_date", "issue_time_zone"),
        ),
    ),
    "postgres": SourceSchema(settings=("url", "timeout_seconds", "ca_file"), required_options=("table",)),
    "salesforce": SourceSchema(
        settings=(*_HTTP_SETTINGS, "login", "client_id", "user", "api_version"),
        required_settings=("url", "client_id"),
        required_secrets=("client_secret",),
        required_options=("object",),
        optional_options=("where",),
    ),
    "sftp": SourceSchema(_FILE_SERVER_SETTINGS, required_secrets=("password",), required_options=("files",)),
    "sheets": SourceSchema(
        settings=_HTTP_SETTINGS,
        required_settings=(),
        optional_options=("columns", "cells", "allow_future_year"),
    ),
}


def check_option_names(feed: Feed) -> Section:
    """Return `feed.options`. Raise ConfigError for an option that the feed's built-in source lacks."""
    if schema := SCHEMAS.get(feed.source):
        feed.options.allow(*dict.fromkeys(schema.required_options + schema.optional_options + _FILE_OPTIONS))
    return feed.options


def find_missing_options(feed: Feed, source: str) -> Diagnostic | None:
    """Return one diagnostic that names every option which `source` requires and `feed` lacks, or None."""
    values = feed.options.values
    if not (
        missing := [key for key in SCHEMAS[source].required_options if values.get(key) in (None, "", [], {})]
    ):
        return None
    message = f"[options] lacks {', '.join(missing)}, which `loaders {source}` requires."
    return Diagnostic(message, feed.options.locate(missing[0]), "Add each under [options].")


def validate_options(feed: Feed, source: str) -> Section:
    """Return `feed.options`. Raise ConfigError for an unknown option, or for all missing ones at once."""
    options = check_option_names(feed)
    if diagnostic := find_missing_options(feed, source):
        raise ConfigError(diagnostic)
    return options


def get_settings_name(feed: Feed, source: str) -> str:
    """Return the name, under [sources], of the settings with which `source` loads `feed`."""
    if source in ("sftp", "meteologica"):
        return feed.options.get_identifier("server", source)
    return "xtract" if source == "bw" else source


def get_salesforce_login(settings: Settings) -> str:
    """Return "oauth" or "soap". The default is "soap" only if `user` is set and `client_id` is not."""
    has_only_user = settings.get("user", "") != "" and settings.get("client_id", "") == ""
    if (login := settings.get("login", "soap" if has_only_user else "oauth")) not in ("oauth", "soap"):
        raise settings.build_error("login", f'must be "oauth" or "soap", not {login!r}.')
    return login


def find_missing_settings(
    settings: Settings, source: str, feed_names: Sequence[str] = ()
) -> Diagnostic | None:
    """Return one diagnostic that names every unset setting and secret which `source` needs, or None."""
    keys, secrets = SCHEMAS[source].required_settings, SCHEMAS[source].required_secrets
    if source == "sheets":
        keys = tuple(f"{name}_id" for name in feed_names)
    elif source == "salesforce" and get_salesforce_login(settings) == "soap":
        keys, secrets = ("url", "user"), ("password",)
    elif source == "bw" and settings.get("user", "") != "":
        secrets = ("password",)
    elif settings.get("private_key", "") != "":
        secrets = ()
    missing_keys = [key for key in keys if settings.get(key, "") == ""]
    missing_secrets = [key for key in secrets if not settings.has_secret(key)]
    if not (missing := missing_keys + missing_secrets):
        return None
    hint = f"Set {', '.join(map(settings.get_variable_name, missing))}."
    if missing_keys:
        hint += f" Alternatively, add {', '.join(missing_keys)} under [sources.{settings.name}]."
    if missing_secrets:
        hint += " For a secret in a file, append _FILE to its variable."
    message = f"source {settings.name} lacks {', '.join(missing)}."
    return Diagnostic(message, Location(settings.section.file), hint)


def validate_settings(settings: Settings, source: str) -> Settings:
    """Return `settings`. Raise ConfigError for an unknown key, or for all missing settings at once."""
    schema = SCHEMAS[source]
    for key in schema.required_secrets:
        settings.get_optional_secret(key)  # Reports a secret in the TOML file as such, not as unknown.
    if diagnostic := find_missing_settings(settings.allow(*schema.settings), source):
        raise ConfigError(diagnostic)
    return settings
