"""Renders a template into formatted SQL. This is the only module that imports Jinja2."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jinja2

from data_ocean.catalog import QualifiedName
from data_ocean.googlesql.formatter import WIDTH, format_sql
from data_ocean.googlesql.formatter.wrapping import wrap_long_lines
from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.tokens import quote_identifier_if_needed

_MAX_WRAP_PASSES = 4  # Formatting indents wrapped lines, which can make them too long again.


def render_template(template: str, context: Mapping[str, Any]) -> str:
    """Return the formatted SQL of `templates/<template>.sql.j2`, with its placeholders intact."""
    sql = format_sql(_create_environment().get_template(f"{template}.sql.j2").render(context))
    for _ in range(_MAX_WRAP_PASSES):
        if (wrapped := wrap_long_lines(sql, WIDTH)) == sql:
            break
        sql = format_sql(wrapped)
    return sql


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("deployer.codegen"),
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "name": _quote_column,
        "names": _quote_columns,
        "path": _quote_path,
        "literal": _format_literal,
        "placeholder": lambda domain: f"${{{domain}}}",
    }
    return environment


def _quote_column(column: Any) -> str:
    """`column` is a name, or has one as an attribute or item."""
    name = column["name"] if isinstance(column, dict) else getattr(column, "name", column)
    return quote_identifier_if_needed(name)


def _quote_columns(columns: Iterable[Any], prefix: str = "") -> str:
    return ", ".join(prefix + _quote_column(column) for column in columns)


def _quote_path(name: QualifiedName) -> str:
    return f"`{name}`"  # Its parts are validated identifiers, and a placeholder that must not be escaped.


def _format_literal(value: str | float | bool | None) -> str:
    if isinstance(value, str):
        return quote_string(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "NULL" if value is None else str(value).upper()
