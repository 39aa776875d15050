"""Compares the pipelines' schedules with the scheduled queries of the Data Transfer Service."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud.bigquery_datatransfer_v1 import TransferConfig

from data_ocean.config.pipelines import SCHEDULES_FILE, Pipeline
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic, WarehouseError
from deployer.change import Action, Change
from deployer.project import Project
from warehouse.bigquery.backend import BigQueryWarehouse
from warehouse.bigquery.errors import (
    REQUEST_OPTIONS,
    REQUEST_TIMEOUT_SECONDS,
    RETRY,
    is_disabled_api,
    translate_api_errors,
)
from warehouse.runs import format_scheduled_call

DISPLAY_NAME_PREFIX = "data-ocean: "  # Identifies the scheduled queries that we manage.
# Each compared setting, and its path in an update mask.
_UPDATE_MASK_PATHS = {
    "query": "params",
    "schedule": "schedule",
    "on demand only": "schedule_options",
    "paused": "disabled",
    "topic": "notification_pubsub_topic",
    "runs as": "service_account_name",
}
ScheduleSettings = Mapping[str, Any]


def compare_schedules(
    project: Project,
    warehouse: BigQueryWarehouse,
    project_ids: Collection[str] | None = None,
    prune: bool = False,
) -> list[Change]:
    """Return the schedule changes in `project_ids`, by default in all projects.

    A scheduled query without a pipeline is paused or, with `prune`, deleted.
    """
    desired: dict[str, dict[str, ScheduleSettings]] = {
        name: {}
        for name in project.environment.projects.values()
        if project_ids is None or name in project_ids
    }
    for pipeline in project.pipelines.values():
        if pipeline.schedule and pipeline.procedure.project in desired:
            desired[pipeline.procedure.project][pipeline.name] = _build_pipeline_settings(pipeline, warehouse)
    schedulers = {name: _Scheduler(warehouse, name, prune) for name in desired}
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda name: list(schedulers[name].compare(desired[name])), desired)
        return [change for changes in results for change in changes]


def verify_schedule_round_trip(
    warehouse: BigQueryWarehouse, project: str, name: str, query: str, schedule: str
) -> None:
    """Create a paused scheduled query and delete it. Raises WarehouseError if it reads back changed."""
    scheduler, settings = (
        _Scheduler(warehouse, project),
        _build_settings(warehouse, project, query, schedule, True),
    )
    scheduler.create(name, settings)
    with translate_api_errors(f"read and delete the scheduled query {DISPLAY_NAME_PREFIX}{name}"):
        configs = scheduler.list_managed_configs().get(name, [])
        try:
            if change := scheduler.compare_schedule(name, settings, configs):
                raise WarehouseError(f"The stored settings differ: {'; '.join(change.details)}")
        finally:
            for config in configs:
                scheduler.delete(config)


def _build_pipeline_settings(pipeline: Pipeline, warehouse: BigQueryWarehouse) -> ScheduleSettings:
    schedule = " ".join((pipeline.schedule or "").split())
    is_valid_syntax = re.fullmatch(
        r"(?i)(every|[\w,]+( [a-z,]+)?( of)?) [a-z\d, :]*[a-z][a-z\d, :]*", schedule
    )
    if not is_valid_syntax or re.match(r"(?i)every 0*[0-4] min", schedule):
        location = locate_setting(warehouse.environment.root, SCHEDULES_FILE, pipeline.name, "schedule")
        hint = (
            "A scheduled query does not accept cron syntax, and runs at most every 5 minutes: "
            'write "every day 03:07" or "every 1 hours from 00:07 to 23:07", in UTC.'
        )
        message = f"plans.{pipeline.name}.schedule is {pipeline.schedule!r}."
        raise ConfigError(Diagnostic(message, location, hint))
    return _build_settings(
        warehouse, pipeline.procedure.project, format_scheduled_call(pipeline), schedule, pipeline.paused
    )


def _build_settings(
    warehouse: BigQueryWarehouse, project: str, query: str, schedule: str, paused: bool
) -> ScheduleSettings:
    return {
        "query": query,
        "schedule": schedule,
        "on demand only": False,
        "paused": paused,
        "topic": warehouse.settings.get_failure_topic(project),
        "runs as": warehouse.settings.get_service_account("scheduler", project),
    }


def _read_settings(config: TransferConfig) -> ScheduleSettings:
    settings = {
        "query": (config.params or {}).get("query", ""),
        "schedule": config.schedule,
        "on demand only": config.schedule_options.disable_auto_scheduling,
        "paused": config.disabled,
        "topic": config.notification_pubsub_topic,
    }
    # The API omits owner_info where it is unavailable.
    return settings | ({"runs as": config.owner_info.email} if config.owner_info.email else {})


def _build_transfer_config(settings: ScheduleSettings, **identity: str) -> TransferConfig:
    return TransferConfig(
        params={"query": settings["query"]},
        schedule=settings["schedule"],
        disabled=settings["paused"],
        notification_pubsub_topic=settings["topic"],
        **identity,
    )


def _format_setting(sign: str, key: str, value: object) -> str:
    return f"{sign} {key}: {('yes' if value else 'no') if isinstance(value, bool) else value}"


class _Scheduler:
    """The scheduled queries of one project."""

    def __init__(self, warehouse: BigQueryWarehouse, project: str, prune: bool = False) -> None:
        self.client, self.project, self.prune = warehouse.transfers, project, prune
        self.parent = f"projects/{project}/locations/{warehouse.environment.location.lower()}"

    def compare(self, desired: Mapping[str, ScheduleSettings]) -> Iterator[Change]:
        with translate_api_errors(f"read the scheduled queries of {self.project}"):
            try:
                live = self.list_managed_configs()
            except Forbidden as error:
                if desired or not is_disabled_api(error):
                    raise
                return
            for pipeline in {**desired, **live}:
                if change := self.compare_schedule(pipeline, desired.get(pipeline), live.get(pipeline, [])):
                    yield change

    def list_managed_configs(self) -> dict[str, list[TransferConfig]]:
        request = {"parent": self.parent, "data_source_ids": ["scheduled_query"]}
        configs_by_pipeline = defaultdict(list)
        for config in self.client.list_transfer_configs(request, **REQUEST_OPTIONS):
            if config.display_name.startswith(DISPLAY_NAME_PREFIX):
                configs_by_pipeline[config.display_name.removeprefix(DISPLAY_NAME_PREFIX)].append(config)
        return configs_by_pipeline

    def compare_schedule(
        self, pipeline: str, desired: ScheduleSettings | None, configs: list[TransferConfig]
    ) -> Change | None:
        def build_change(action: Action, details: list[str], *steps: Any) -> Change:
            return Change(action, "schedule", f"{self.project}.{pipeline}", details, steps)

        removals = [f"bq rm --transfer_config {config.name}" for config in configs]
        if desired is None and self.prune:
            return build_change(Action.DROP, [], *(partial(self.delete, config) for config in configs))
        if desired is None:
            if running := [config for config in configs if not config.disabled]:
                details = [f"{SCHEDULES_FILE} no longer schedules it.", _format_setting("+", "paused", True)]
                return build_change(
                    Action.UPDATE, details, *(partial(self._pause, config) for config in running)
                )
            return build_change(Action.UNMANAGED, ["It is paused. To delete it, use --prune, or:", *removals])
        if len(configs) > 1:
            return build_change(Action.REFUSE, ["It exists more than once. Delete all but one:", *removals])
        if not configs:
            details = [_format_setting("+", key, value) for key, value in desired.items() if value]
            return build_change(Action.CREATE, details, partial(self.create, pipeline, desired))
        name = configs[0].name
        live = _read_settings(
            self.client.get_transfer_config(name=name, **REQUEST_OPTIONS)
        )  # list() omits owner_info.
        keys = [key for key, value in live.items() if value != desired[key]]
        details = [
            line
            for key in keys
            for line in (_format_setting("-", key, live[key]), _format_setting("+", key, desired[key]))
        ]
        return (
            build_change(Action.UPDATE, details, partial(self._update, name, desired, keys)) if keys else None
        )

    def create(self, pipeline: str, settings: ScheduleSettings) -> None:
        """Create the query unless it exists. The server assigns ids, so a blind retry would duplicate it."""
        config = _build_transfer_config(
            settings, display_name=DISPLAY_NAME_PREFIX + pipeline, data_source_id="scheduled_query"
        )
        request = {
            "parent": self.parent,
            "transfer_config": config,
            "service_account_name": settings["runs as"],
        }

        def create_if_absent() -> None:
            if pipeline not in self.list_managed_configs():
                self.client.create_transfer_config(request, retry=None, timeout=REQUEST_TIMEOUT_SECONDS)

        with translate_api_errors(f"schedule {pipeline} in {self.project}"):
            RETRY(create_if_absent)()

    def delete(self, config: TransferConfig) -> None:
        # NotFound follows a retry whose first response was lost.
        with translate_api_errors(f"delete the scheduled query {config.name}"), suppress(NotFound):
            self.client.delete_transfer_config(name=config.name, **REQUEST_OPTIONS)

    def _update(self, name: str, settings: ScheduleSettings, keys: list[str]) -> None:
        # Changing the query requires being its owner, or passing the service account.
        paths = sorted({_UPDATE_MASK_PATHS[key] for key in (*keys, "runs as")})
        self._patch(
            _build_transfer_config(settings, name=name), paths, service_account_name=settings["runs as"]
        )

    def _pause(self, config: TransferConfig) -> None:
        self._patch(TransferConfig(name=config.name, disabled=True), ["disabled"])

    def _patch(self, config: TransferConfig, paths: list[str], **fields: str) -> None:
        request = {"transfer_config": config, "update_mask": {"paths": paths}, **fields}
        with translate_api_errors(f"update the scheduled query {config.name}"):
            self.client.update_transfer_config(request, **REQUEST_OPTIONS)
