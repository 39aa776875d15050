"""Renders the configuration, table and test case files of a new feed."""

import csv
import io
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.googlesql.generator import format_create_statement
from data_ocean.googlesql.types import Type
from deployer.codegen.validation import META_COLUMNS
from deployer.new_source.inference import InferredSchema
from loaders.sample import Sample, SampleColumn


@dataclass(frozen=True)
class NewFeed:
    """The command-line arguments that describe the feed."""

    name: str
    domain: str
    source: str
    table: str
    pipeline: str
    key: Sequence[str]
    snapshot: bool


def render_feed_config(
    feed: NewFeed, sample: Sample, columns: Mapping[str, SampleColumn], schema: InferredSchema
) -> str:
    """Return the text of config/feeds/FEED.toml."""
    # A loader cannot detect the delimiter of a single-column file, and could split `1,5`.
    delimiter = {"delimiter": sample.delimiter} if len(columns) == 1 and sample.delimiter else {}
    sections: dict[str, Mapping[str, Any]] = {
        "": {
            "domain": feed.domain,
            "source": feed.source,
            "table": feed.table,
            "plan": feed.pipeline,
            "key": list(feed.key),
            "snapshot": feed.snapshot,
        },
        "[format]\n": schema.format_settings | delimiter,
        "[headers]\n": {
            _format_toml_value(column.header_alias): name
            for name, column in columns.items()
            if column.header_alias != name
        },
        "[options]\n": {"tab": sample.tab} if sample.tab else {},
    }
    return "\n".join(
        section_header + "".join(f"{key} = {_format_toml_value(value)}\n" for key, value in settings.items())
        for section_header, settings in sections.items()
        if settings
    )


def render_table_ddl(feed: NewFeed, columns: Mapping[str, SampleColumn], schema: InferredSchema) -> str:
    """Return the CREATE TABLE statement of the feed's ODS table."""
    source_columns = [
        Column(name, Type(schema.types[name].name), description=_describe_column(name, column.header))
        for name, column in columns.items()
    ]
    table = Table(
        QualifiedName("PROJECT", "ODS", feed.table),
        (*source_columns, *(Column(name, Type(type_name)) for name, type_name in META_COLUMNS.items())),
        description=f"The feed {feed.name}, one row per batch and source row. Append-only.",
        partition_by="DATE(meta_business_date)",
        cluster_by=("meta_batch_id",),
    )
    sql = format_create_statement(table).replace("PROJECT", f"${{{feed.domain}}}", 1)
    return re.sub(r"(?m)^(?=.{121})(  \w+ \w+) ", r"\1\n    ", sql)  # Wrap long lines before OPTIONS.


def render_pipeline_config(feed: NewFeed) -> str:
    """Return a `[plans.NAME]` section for config/schedules.toml, with an hourly schedule."""
    minute = 5 + zlib.crc32(feed.pipeline.encode()) % 50  # Staggers the pipelines, and avoids minute 0.
    return (
        f'[plans.{feed.pipeline}]\ndomain = "{feed.domain}"\ndescription = "Loads {feed.name}."\n'
        f'schedule = "every 1 hours from 00:{minute:02} to 23:{minute:02}"\n'
    )


def render_test_case(
    feed: NewFeed,
    sample: Sample,
    input_rows: Sequence[Sequence[str]],
    expected_rows: Sequence[Mapping[str, Any]],
) -> str:
    """Return a YAML test case that loads `input_rows`, and expects `expected_rows` in ODS and no rejects."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=sample.delimiter or ",", lineterminator="\n")
    writer.writerows([[column.header for column in sample.columns], *input_rows])
    steps = [
        {"land": feed.name, "text": buffer.getvalue()},
        {"run": feed.pipeline},
        {"expect": f"ODS.{feed.table}", "rows": [_FlowMapping(row) for row in expected_rows]},
        {"sql": f"SELECT reason FROM STG.rejected_rows WHERE feed = '{feed.name}'", "rows": []},
    ]
    case = {"name": f"the first rows of {feed.name} reach ODS", "domain": feed.domain, "steps": steps}
    return yaml.dump(case, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _format_toml_value(value: object) -> str:
    """Format a string, list or boolean. Its JSON is valid TOML once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _describe_column(name: str, header: str) -> str:
    """Return a description that quotes `header`, or "" if `name` is only its snake_case form."""
    header = " ".join(header.split())
    if header.lower().replace(" ", "_") == name.rstrip("_"):
        return ""
    return f'Called "{header[:70]}" in the source.'


class _FlowMapping(dict[str, Any]):
    """A mapping that is dumped in flow style, on one line."""


class _Dumper(yaml.SafeDumper):
    """Indents lists under their key, and writes multi-line strings as literal blocks."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_Dumper.add_representer(
    _FlowMapping, lambda dumper, row: dumper.represent_mapping("tag:yaml.org,2002:map", row, True)
)
_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else None
    ),
)
