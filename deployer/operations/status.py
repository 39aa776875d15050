"""Reads the health of every feed, job and pipeline from STG.V_status, and groups the problems by cause."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import OceanError
from deployer.operations.logs import LogFilter
from deployer.operations.rejects import FeedRejects, format_rejects_command, read_rejects
from warehouse.interface import Warehouse
from warehouse.project_queries import (
    NotDeployedError,
    PartialResult,
    Record,
    format_env_option,
    try_query_projects,
)

COLUMNS = (
    *("kind", "name", "plan", "status", "needs_person", "last_success_at", "age_hours"),
    *("expected_every_hours", "last_data_at", "pending_batches", "held_batches", "failed_batches"),
    *("rejected_rows_7d", "last_error_at", "last_error", "problem", "fix"),
)
# The effect of each status on the data, most severe first.
_EFFECTS = {
    "UNKNOWN": "Its health is unknown.",
    "ERROR": "DM does not have the result of the failed step.",
    "FAILED": "That file is skipped. Other files still load.",
    "HELD": "DM keeps its rows until a valid delivery arrives, or this one is released.",
    "OUTDATED": "DM does not have the newest delivery.",
    "STALE": "DM may be out of date.",
    "BACKLOG": "DM does not reflect those batches.",
    "WARNING": "The job committed, so those rows are in DM.",
}
_STATUS_QUERY = "SELECT * FROM STG.V_status"
_MAX_LISTED_NAMES = 6
_REJECT_PERIOD = timedelta(days=7)


class Fix(NamedTuple):
    command: str
    condition: str = ""  # When to choose this command, if the problem has several.


class Problem(NamedTuple):
    """One cause, with all the feeds and jobs that it affects."""

    status: str
    message: str
    names: list[str]
    fixes: list[Fix]

    @property
    def effect(self) -> str:
        return _EFFECTS[self.status]

    @property
    def requires_action(self) -> bool:
        return self.status != "WARNING"

    @property
    def subject(self) -> str:
        omitted_count = len(self.names) - _MAX_LISTED_NAMES
        suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
        return ", ".join(self.names[:_MAX_LISTED_NAMES]) + suffix


def read_status(warehouse: Warehouse, pipelines: Mapping[str, Pipeline]) -> PartialResult:
    """Return each pipeline's row, followed by those of its feeds and jobs. A missing row is UNKNOWN."""
    live_rows, failures = try_query_projects(warehouse, pipelines.values(), _STATUS_QUERY)
    live = {(row["kind"], row["name"]): row for row in live_rows}
    rows = []
    for name, pipeline in sorted(pipelines.items()):
        members = [("plan", name), *(("feed", feed) for feed in pipeline.feeds)]
        members += [("job", job.name) for job in pipeline.jobs]
        unknown = _build_unknown_status(failures.get(pipeline.procedure.project), warehouse.environment)
        member_rows = [
            dict.fromkeys(COLUMNS) | {"kind": kind, "name": member} | live.get((kind, member), unknown)
            for kind, member in members
        ]
        if not live.keys() >= set(members):
            member_rows[0] |= unknown
        rows += [row | {"plan": name} for row in member_rows]
    return PartialResult(rows, failures)


def _build_unknown_status(failure: OceanError | None, environment: Environment) -> Record:
    if failure is None or isinstance(failure, NotDeployedError):
        problem, fix = "It is defined in the files, but not deployed.", "deploy apply"
    else:
        problem, fix = f"The status query failed: {failure}", "deploy status"
    fix += format_env_option(environment)
    return {"status": "UNKNOWN", "needs_person": True, "problem": problem, "fix": fix}


def resolve_recent_rejects(
    warehouse: Warehouse,
    pipelines: Mapping[str, Pipeline],
    feeds: Iterable[Feed],
    rows: Iterable[Record],
    max_examples: int,
) -> dict[str, FeedRejects]:
    """Return the open rejects of the last 7 days, for those of `feeds` that have any in the status `rows`.

    STG.V_status reads no ODS or DM table, so it still counts a key that a later incremental batch
    corrected. This subtracts those from `rejected_rows_7d` in `rows`.
    """
    rows_by_name = {(row["kind"], row["name"]): row for row in rows}
    feeds = [feed for feed in feeds if rows_by_name["feed", feed.name]["rejected_rows_7d"]]
    now = datetime.now(UTC)
    log_filter = LogFilter(now - _REJECT_PERIOD, now + _REJECT_PERIOD, max_examples)
    rejects = read_rejects(warehouse, pipelines, feeds, log_filter)
    for feed in feeds:
        feed_row, pipeline_row = rows_by_name["feed", feed.name], rows_by_name["plan", feed.plan]
        corrected_count = feed_row["rejected_rows_7d"] - rejects[feed.name].total_count
        for row in feed_row, pipeline_row:
            row["rejected_rows_7d"] = (row["rejected_rows_7d"] or 0) - corrected_count
    return {name: feed_rejects for name, feed_rejects in rejects.items() if feed_rejects.rows}


def find_problems(rows: Iterable[Record], environment: Environment) -> list[Problem]:
    """Group the status `rows` that have a problem or a warning by cause, most severe first."""
    problem_rows = [row for row in rows if row["problem"]]
    # A pipeline's row repeats the problem of one of its members.
    member_causes = {(row["plan"], row["status"]) for row in problem_rows if row["kind"] != "plan"}
    problems: dict[tuple[str, str], Problem] = {}
    for row in problem_rows:
        if row["kind"] != "plan" or (row["plan"], row["status"]) not in member_causes:
            cause = row["status"], row["problem"]
            problem = problems.setdefault(cause, Problem(*cause, [], []))
            problem.names.append(row["name"])
            problem.fixes.extend(fix for fix in _list_fixes(row, environment) if fix not in problem.fixes)
    return sorted(problems.values(), key=lambda problem: list(_EFFECTS).index(problem.status))


def _list_fixes(row: Record, environment: Environment) -> list[Fix]:
    command = row["fix"]
    batches_command = f"deploy logs {row['plan']} --batches{format_env_option(environment)}"
    match row["status"]:
        case "FAILED":
            return [Fix(command, "to retry it"), Fix(f"{command} --discard", "to drop it")]
        case "HELD":
            list_rejects = Fix(format_rejects_command(row["name"], environment), "to see the rejected rows")
            return [
                *([list_rejects] if row["rejected_rows_7d"] else []),
                Fix(command, "to accept it as it is"),
                Fix(f"{command} --discard", "to drop it; then correct the source"),
            ]
        case "OUTDATED":
            return [
                Fix(command, "if it really is older"),
                Fix(batches_command, "if not: to find the batch with the wrong time, for `deploy revert`"),
            ]
        case "ERROR" if row["kind"] == "job" and row["pending_batches"]:
            return [Fix(command), Fix(batches_command, "to find a bad delivery, for `deploy revert`")]
    return [Fix(command)]


def format_problem(problem: Problem) -> list[str]:
    """Return the lines that describe `problem` under its heading: the cause, the effect and the fixes."""
    fixes = (f"fix: {fix.command}{f'  # {fix.condition}' if fix.condition else ''}" for fix in problem.fixes)
    return [*problem.message.splitlines(), problem.effect, *fixes]


def format_duration(hours: float | None) -> str:
    """Return `hours` in minutes, hours or days, or an empty string for None."""
    if hours is None:
        return ""
    if hours < 1:
        return f"{max(hours, 0) * 60:.0f} min"
    return f"{hours:.0f} h" if hours < 48 else f"{hours / 24:.0f} d"


def format_age(time: datetime | None) -> str:
    """Return, for example, `3 h ago`, or `never` for None."""
    return f"{format_duration((datetime.now(UTC) - time).total_seconds() / 3600)} ago" if time else "never"
