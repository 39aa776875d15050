"""Runs the steps of a probe."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, cast

from data_ocean.catalog import Definition, Routine, View
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.parser import parse_ddl, parse_script
from data_ocean.googlesql.tokens import tokenize
from deployer.cloud.verify.probe import Probe, ProbeStep
from warehouse.interface import Result, Warehouse

if TYPE_CHECKING:
    from warehouse.bigquery.backend import BigQueryWarehouse
    from warehouse.bigquery.jobs import Session

_BUCKET_PREFIX = "ocean_verify"
_SAMPLE_FILES = {
    "header_only.csv": "a,b,c\n",
    "one_row.csv": 'a,b,c\nx,,""\n',
    "two_lines.csv": 'a,b,c\ny,"é\n""2""",\n',
}


class NotProbedError(Exception):
    """The probe cannot run in this environment. The message is the reason."""


class ProbeRunner:
    """Runs probes in `dataset`. A step's mode is one of:

    (none)               run the script
    in session NAME      run it in a BigQuery session that lasts until the probe ends
    in another project   run it as a job of a second project
    read back            run its CREATE statements, and compare them with the catalog
    schedule SCHEDULE    create, read and delete a scheduled query
    by hand              do not run: its comments are instructions for a manual test
    """

    def __init__(self, warehouse: Warehouse, domain: str, dataset: str) -> None:
        self.warehouse, self.dataset = warehouse, dataset
        self.project, self.bucket = warehouse.environment.get_project(domain), warehouse.get_bucket(domain)

    def run(self, probe: Probe) -> str:
        """Run `probe`. Return the `result` column of its last step, or an empty string."""
        if any("${files}" in step.sql for step in probe.steps):
            for name, text in _SAMPLE_FILES.items():
                self.bucket.put(f"{_BUCKET_PREFIX}/{name}", text.encode())
        values = {
            "scratch": f"{self.project}.{self.dataset}",
            "dataset": self.dataset,
            "files": self.bucket.get_uri(_BUCKET_PREFIX),
        }
        sessions: dict[str, Session] = {}
        result: Result | None = None
        with ExitStack() as stack:
            for mode, sql in probe.steps:
                step = ProbeStep(mode, self.warehouse.environment.render(sql, values))
                if mode.startswith("in session"):
                    if mode not in sessions:
                        cloud = self._require_bigquery("The embedded engine runs one transaction at a time.")
                        sessions[mode] = stack.enter_context(cloud.open_session(self.project))
                    result = sessions[mode].execute(step.sql)
                else:
                    result = self._run_step(step)
        return str(result.rows[0][0]) if result and result.rows and result.columns == ["result"] else ""

    def _run_step(self, step: ProbeStep) -> Result | None:
        match step.mode.split(maxsplit=1):
            case []:
                return self.warehouse.execute(step.sql, self.project, {})
            case ["in", "another project"]:
                other_projects = [
                    name for name in self.warehouse.environment.projects.values() if name != self.project
                ]
                if not other_projects:
                    raise NotProbedError("It requires a second project.")
                return self.warehouse.execute(step.sql, other_projects[0], {})
            case ["read", "back"]:
                self._verify_round_trip(step.sql)
            case ["schedule", schedule]:
                cloud = self._require_bigquery("The embedded engine has no scheduled queries.")
                from deployer.cloud.schedules import verify_schedule_round_trip

                verify_schedule_round_trip(cloud, self.project, self.dataset, step.sql, schedule)
            case ["by", "hand"]:
                raise NotProbedError(" ".join(line.removeprefix("-- ") for line in step.sql.splitlines()))
            case _:
                raise ValueError(f"Unknown step mode: {step.mode}")
        return None

    def _require_bigquery(self, reason: str) -> "BigQueryWarehouse":
        if self.warehouse.environment.is_local:
            raise NotProbedError(reason)
        return cast("BigQueryWarehouse", self.warehouse)

    def _verify_round_trip(self, sql: str) -> None:
        texts = [statement.source.text for statement in parse_script(sql)]
        for text in texts:
            self.warehouse.execute(text, self.project, {})
        catalog = self.warehouse.read_catalog(self.project)
        for text in texts:
            desired = cast(Create, parse_ddl(text, self.project)).definition
            live = (catalog.routines if isinstance(desired, Routine) else catalog.relations).get(desired.name)
            expected, actual = _to_comparable_dict(desired), _to_comparable_dict(live) if live else {}
            if key := next(
                (key for key in expected if expected[key] is not None and expected[key] != actual.get(key)),
                None,
            ):
                raise WarehouseError(f"{desired.name.name}: its {key} came back as {actual.get(key)!r}.")


def _to_comparable_dict(definition: Definition) -> dict[str, Any]:
    attributes: dict[str, Any] = asdict(definition) | (
        {"columns": None} if isinstance(definition, View) else {}
    )
    for key in attributes.keys() & {"query", "body"}:
        attributes[key] = " ".join(token.text for token in tokenize(attributes[key]))
    # Tables inherit an expiration from the temporary dataset.
    return attributes | {"options": None}
