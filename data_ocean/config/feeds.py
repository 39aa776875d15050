"""A feed, as `config/feeds/<feed>.toml` describes it. Its columns are those of its ODS table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.config.environment import Environment
from data_ocean.config.file_format import Format, parse_format
from data_ocean.config.section import Section

# The description prefix of a column that keeps its values but is no longer filled.
RETIRED = "Retired."
_SETTINGS = (
    *(
        "domain",
        "source",
        "table",
        "staging_table",
        "system",
        "job",
        "plan",
        "folder",
        "expected_every_hours",
    ),
    *("key", "optional_key", "snapshot", "hold_on_shrink", "scope_column", "window_column", "watermark"),
    *("max_loss_ratio", "month_column", "format", "headers", "checks", "options"),
)


@dataclass(frozen=True)
class Feed:
    name: str
    file: str
    domain: str
    source: str  # The `loaders` command that fetches it.
    table: QualifiedName
    staging_table: QualifiedName
    system: str
    job: str
    plan: str
    folder: str  # In the bucket: the prefix of the normalized CSV files, with the originals under Archive/.
    expected_every_hours: float | None
    key: tuple[str, ...]
    optional_key: tuple[str, ...]  # The parts of the key that may be empty.
    snapshot: bool
    max_loss_ratio: float | None  # A batch that loses more of the rows that it replaces is held. None: never.
    scope_column: str | None  # A batch replaces only its own values of this column.
    window_column: str | None  # Rows before a snapshot's lowest value of it do not count as lost.
    month_column: str | None  # A date in the key that represents its month.
    watermark: str | None
    format: Format
    headers: Mapping[str, str]  # Source header to column.
    checks: Mapping[str, str]  # Column to a SQL condition that a row must meet.
    options: Section = field(repr=False)  # Read by the source's loader.


def get_source_columns(table: Table) -> list[Column]:
    """Return the columns of an ODS table, or of a pattern's table, that the source fills."""
    return [
        column
        for column in table.columns
        if not column.name.lower().startswith("meta_") and not column.description.startswith(RETIRED)
    ]


def load_feeds(environment: Environment) -> dict[str, Feed]:
    """Return all feeds by name. Raises ConfigError."""
    paths = sorted((environment.root / "config/feeds").glob("*.toml"))
    return {path.stem: load_feed(path.stem, environment) for path in paths}


def load_feed(name: str, environment: Environment) -> Feed:
    """Return the feed in `config/feeds/<name>.toml`. Raises ConfigError."""
    file = Section.read(environment.root, f"config/feeds/{name}.toml").allow(*_SETTINGS)
    file.require_keys("domain", "source", "table", "plan")
    file.validate_identifier("the file's name", name)
    domain = file.get_choice("domain", environment.projects)
    project, table, source = (
        environment.projects[domain],
        file.get_identifier("table"),
        file.get_identifier("source"),
    )
    # ODS_<SYS>_0000_F001_... is staged in STG_<SYS>_0000_0000_F001_...
    name_match = re.fullmatch(r"ODS_([A-Z]+)_(?:0000_)+(.+)", table)
    staging = f"STG_{name_match[1]}_0000_0000_{name_match[2]}" if name_match else f"STG_{name}"
    folder = file.get("folder", name).replace("${label}", environment.label)
    if not re.fullmatch(r"[A-Za-z0-9_=-]+(/[A-Za-z0-9_=-]+)*", folder):
        raise file.build_error(
            "folder", f"must be letters, digits, _, = and - between slashes, not {folder!r}."
        )
    max_loss_ratio = file.get("max_loss_ratio", 0.2)
    if not 0 <= max_loss_ratio <= 1:
        raise file.build_error("max_loss_ratio", f"must be between 0 and 1, not {max_loss_ratio:g}.")
    return Feed(
        name=name,
        file=file.file,
        domain=domain,
        source=source,
        table=QualifiedName(project, "ODS", table),
        staging_table=QualifiedName(project, "STG", file.get_identifier("staging_table", staging)),
        system=file.get_identifier("system", name_match[1] if name_match else source.upper()),
        job=file.get_identifier("job", name),
        plan=file.get_identifier("plan"),
        folder=folder,
        expected_every_hours=file.get_optional("expected_every_hours", float),
        key=file.get_strings("key"),
        optional_key=file.get_strings("optional_key"),
        snapshot=file.get("snapshot", False),
        max_loss_ratio=max_loss_ratio if file.get("hold_on_shrink", True) else None,
        scope_column=file.get_optional("scope_column", str),
        window_column=file.get_optional("window_column", str),
        month_column=file.get_optional("month_column", str),
        watermark=file.get_optional("watermark", str),
        format=parse_format(file.get_section("format")),
        headers=file.get_section("headers").get_string_mapping(),
        checks=file.get_section("checks").get_string_mapping(),
        options=file.get_section("options"),
    )
