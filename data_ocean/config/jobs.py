"""A job of a pipeline, as one `[[plans.NAME.jobs]]` table of `config/schedules.toml` describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from data_ocean.catalog import QualifiedName
from data_ocean.config.section import Section

_JOB_SETTINGS = (
    "name",
    "procedure",
    "reads",
    "pattern",
    "assertions",
    "keys",
    "transaction",
    "expected_every_hours",
)
_MAX_EXPECTED_HOURS = 800  # STG.V_status reads 35 days of logs, and allows up to a day of grace.
_PATTERN_SETTINGS = {
    "mirror": ("table", "feed_column", "feed_values"),
    "union": ("table", "feed_column", "feed_values"),
    "scd2": ("table", "feed_column", "feed_values", "ignore_columns", "scd2_columns"),
    "newest": ("table", "newest_by"),
}
_SCD2_COLUMNS = ("surrogate_key", "valid_from", "valid_to", "is_current")


@dataclass(frozen=True)
class Pattern:
    """A transformation that `deploy generate` writes."""

    kind: str  # mirror, union or scd2, for snapshots; or newest.
    table: QualifiedName
    feed_column: str | None  # A key column that identifies the feed of a row.
    feed_values: Mapping[str, str]  # The value of `feed_column`, by feed.
    newest_by: str | None  # For newest: the column that orders the versions of a key.
    ignore_columns: tuple[str, ...]  # For scd2: updated in place, without a new version.
    scd2_columns: Mapping[str, str]  # For scd2: the table's name for each of _SCD2_COLUMNS.

    @property
    def procedure(self) -> QualifiedName:
        return self.table._replace(name=f"apply_{self.table.name}")


class Assertion(NamedTuple):
    view: QualifiedName  # Its rows are violations.
    severity: str  # An "error" rolls the job back; a "warning" does not.


@dataclass(frozen=True)
class Job:
    name: str
    domain: str
    procedure: QualifiedName  # The transformation.
    reads: tuple[str, ...]  # Feeds and other jobs, all of one domain. If empty, the job runs every time.
    pattern: Pattern | None = None
    assertions: tuple[Assertion, ...] = ()
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Key columns, by DATASET.TABLE.
    transaction: bool = True
    expected_every_hours: float | None = None  # Only without `reads`: when the job counts as STALE.


def parse_job(section: Section, domain: str, project: str) -> Job:
    """Return the job in `section`. Raises ConfigError for a missing, unknown or invalid setting."""
    kind = section.get_choice("pattern", _PATTERN_SETTINGS) if "pattern" in section.values else ""
    section.allow(*_JOB_SETTINGS, *_PATTERN_SETTINGS.get(kind, ()))
    reads, transaction = section.get_strings("reads"), section.get("transaction", True)
    if kind and not reads:
        raise section.build_error("reads", "must list the feeds that the pattern applies.")
    if reads and not transaction:
        message = "cannot be false in a job with reads, which records its inputs in its transaction."
        raise section.build_error("transaction", message, "Remove one of the two settings.")
    expected_every_hours = section.get_optional("expected_every_hours", float)
    if expected_every_hours is not None and reads:
        message = "applies only to a job without reads."
        raise section.build_error("expected_every_hours", message, "Set it on the job's feeds instead.")
    if expected_every_hours is not None and not 0 < expected_every_hours <= _MAX_EXPECTED_HOURS:
        raise section.build_error(
            "expected_every_hours", f"must be above 0 and at most {_MAX_EXPECTED_HOURS}."
        )
    pattern = _parse_pattern(section, kind, project) if kind else None
    is_generated = pattern and "procedure" not in section.values
    keys = section.get_section("keys")
    return Job(
        name=section.get_identifier("name"),
        domain=domain,
        procedure=pattern.procedure
        if pattern and is_generated
        else _parse_name(section, "procedure", project),
        reads=reads,
        pattern=pattern,
        assertions=tuple(_parse_assertion(entry, project) for entry in section.get_sections("assertions")),
        keys={table: keys.get_strings(table) for table in keys.values},
        transaction=transaction,
        expected_every_hours=expected_every_hours,
    )


def _parse_pattern(section: Section, kind: str, project: str) -> Pattern:
    reads, values = section.get_strings("reads"), section.get_strings("feed_values")
    has_feed_column = kind != "newest" and (len(reads) > 1 or values or "feed_column" in section.values)
    feed_column = section.get_identifier("feed_column") if has_feed_column else None
    if feed_column and not len(set(values)) == len(values) == len(reads):
        raise section.build_error("feed_values", "must give each feed in reads its own value of feed_column.")
    scd2_columns = section.get_section("scd2_columns").allow(*_SCD2_COLUMNS)
    return Pattern(
        kind=kind,
        table=_parse_name(section, "table", project),
        feed_column=feed_column,
        feed_values=dict(zip(reads, values, strict=False)),
        newest_by=section.get_identifier("newest_by") if kind == "newest" else None,
        ignore_columns=section.get_strings("ignore_columns"),
        scd2_columns={role: scd2_columns.get_identifier(role, role) for role in _SCD2_COLUMNS},
    )


def _parse_assertion(section: Section, project: str) -> Assertion:
    section.allow("view", "severity")
    return Assertion(
        _parse_name(section, "view", project), section.get_choice("severity", ("error", "warning"), "error")
    )


def _parse_name(section: Section, key: str, project: str) -> QualifiedName:
    dataset, dot, name = section.require(key, str).partition(".")
    if not dot:
        raise section.build_error(key, f"must name its dataset too, as in DM.{dataset}.")
    return QualifiedName(
        project, section.validate_identifier(key, dataset), section.validate_identifier(key, name)
    )
