"""Runs a script as one BigQuery job.

By default the client restarts a failed script from its first statement. This module retries a request under
the same job id, but restarts a job only if it is a single statement that failed on a rate limit.
"""

import logging
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, cast

from google.api_core.exceptions import GoogleAPIError, RetryError
from google.cloud.bigquery import Client, QueryJob, QueryJobConfig
from requests import RequestException

from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql.parser import parse_script
from data_ocean.googlesql.script import Sql
from warehouse.bigquery.errors import (
    REQUEST_OPTIONS,
    REQUEST_TIMEOUT_SECONDS,
    RETRY,
    describe_api_error,
    is_rate_limit,
    translate_api_errors,
)
from warehouse.bigquery.settings import Settings
from warehouse.bigquery.tracing import report_child_jobs
from warehouse.bigquery.values import build_parameter_resource, to_data_type
from warehouse.interface import Parameter, Result
from warehouse.tracing import ScriptObserver

# With a page size, the client receives the first rows in the response that reports the job's completion.
_PAGE_SIZE = 100_000
_QUEUE_ALLOWANCE_SECONDS = 600  # Added to the job timeout, for the time that a job is queued.
# One poll can take two request timeouts, and a failure at its end needs a third for retries.
_POLLING_RETRY = RETRY.with_timeout(3 * REQUEST_TIMEOUT_SECONDS)

logger = logging.getLogger(__name__)


class _JobFailedError(Exception):
    def __init__(self, job: QueryJob) -> None:
        self.job, self.cause = job, job.exception()
        logger.debug("Job %s failed: %s", _format_job_id(job), (job.error_result or {}).get("reason"))


class JobRunner:
    """Runs scripts in one project, each as a job with its own variables."""

    def __init__(
        self, client: Client, settings: Settings, project: str, observer: ScriptObserver | None = None
    ) -> None:
        self.client, self.settings, self.project, self.observer = client, settings, project, observer

    def execute(self, sql: str, parameters: Mapping[str, Parameter] | None = None) -> Result:
        """Run the script `sql`, wait for it, and return the result of its last statement."""
        resources = [
            build_parameter_resource(name, parameter) for name, parameter in (parameters or {}).items()
        ]
        options = {"parameterMode": "NAMED", "queryParameters": resources} if resources else {}

        def is_rerunnable(error: Exception) -> bool:
            return (
                isinstance(error, _JobFailedError)
                and is_rate_limit(error.cause)
                and _is_single_atomic_statement(sql)
            )

        try:
            return RETRY.with_predicate(is_rerunnable)(self._run_job)(sql, options)
        except (_JobFailedError, RetryError) as error:
            failure = error.cause if isinstance(error, RetryError) else error
            raise _to_warehouse_error(failure) from failure.cause

    def _run_job(self, sql: str, options: Mapping[str, Any]) -> Result:
        job = self._start_job(sql, options)
        try:
            return self._wait_for_job(job)
        finally:
            if self.observer and job.state == "DONE":
                report_child_jobs(self.client, job, self.observer)

    def _start_job(self, sql: str, options: Mapping[str, Any]) -> QueryJob:
        environment = self.settings.environment
        label = re.sub(r"[^a-z0-9_-]", "_", environment.name.lower())[:63]
        resource = {
            "labels": {"tool": "data-ocean", "environment": label},
            "jobTimeoutMs": str(1000 * self.settings.job_timeout_seconds),
            "query": dict(options),
        }
        parameter_names = [parameter["name"] for parameter in options.get("queryParameters", ())]
        logger.debug("Sending SQL to %s with parameters %s:\n%s", self.project, parameter_names, sql)
        with translate_api_errors(f"start a job in {self.project}"):
            job = self.client.query(
                sql,
                cast(QueryJobConfig, QueryJobConfig.from_api_repr(resource)),
                job_id_prefix="ocean_",
                project=self.project,
                location=environment.location,
                job_retry=None,
                **REQUEST_OPTIONS,
            )
        logger.debug("Started job %s", _format_job_id(job))
        return job

    def _wait_for_job(self, job: QueryJob) -> Result:
        deadline = time.monotonic() + self.settings.job_timeout_seconds + _QUEUE_ALLOWANCE_SECONDS
        try:
            while time.monotonic() < deadline:
                with (
                    translate_api_errors(f"poll job {_format_job_id(job)}, which may still be running"),
                    suppress(TimeoutError),
                ):
                    return _POLLING_RETRY(_fetch_result)(job)
        except KeyboardInterrupt:
            with suppress(GoogleAPIError, RequestException):
                job.cancel(retry=None, timeout=5)
            raise
        raise WarehouseError(
            f"Job {_format_job_id(job)} exceeded its timeout. Inspect it in the Cloud console."
        )


class Session(JobRunner):
    """Runs scripts that share their variables and their open transaction, inside a `with` block."""

    _session_id: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._session_id:
            with suppress(WarehouseError):  # BigQuery ends an idle session within a day.
                self.execute("CALL BQ.ABORT_SESSION()")

    def _start_job(self, sql: str, options: Mapping[str, Any]) -> QueryJob:
        if not self._session_id:
            self._wait_for_job(first_statement := super()._start_job("SELECT 1", {"createSession": True}))
            self._session_id = first_statement.session_info.session_id  # type: ignore[union-attr]
        return super()._start_job(
            sql, {**options, "connectionProperties": [{"key": "session_id", "value": self._session_id}]}
        )


def _fetch_result(job: QueryJob) -> Result:
    """Wait for `job` and return its rows.

    The client raises the same errors for a failed poll and a failed job, so the job's status is checked.
    """
    try:
        rows = job.result(_PAGE_SIZE, retry=None, job_retry=None, timeout=REQUEST_TIMEOUT_SECONDS)
        if job.statement_type not in (None, "SELECT", "SCRIPT"):  # DML and DDL report the target's schema.
            return Result([], [], [])
        values = [tuple(row) for row in rows]
    except GoogleAPIError:
        if job.state != "DONE":
            job.reload(**REQUEST_OPTIONS)
        if job.error_result:
            raise _JobFailedError(job) from None
        raise
    return Result([field.name for field in rows.schema], values, list(map(to_data_type, rows.schema)))


def _is_single_atomic_statement(sql: str) -> bool:
    """Return whether `sql` is one DDL statement or query, which has no effect if it fails."""
    try:
        first_statement, *other_statements = parse_script(sql)
    except (SqlError, ValueError):
        return False
    return (
        not other_statements
        and isinstance(first_statement, Sql)
        and first_statement.kind in ("CREATE", "ALTER", "DROP", "QUERY")
    )


def _to_warehouse_error(failure: _JobFailedError) -> WarehouseError:
    diagnostic = describe_api_error(failure.cause)
    match = re.fullmatch(r"(.*) at \[(\d+):(\d+)\]", diagnostic.message, re.DOTALL)  # BigQuery's format.
    if match and not diagnostic.hint:
        return SqlError(match[1], int(match[2]), int(match[3]))
    hint = f"{diagnostic.hint} (job {_format_job_id(failure.job)})"
    return WarehouseError(diagnostic._replace(hint=hint))


def _format_job_id(job: QueryJob) -> str:
    return f"{job.project}:{job.location}.{job.job_id}"
