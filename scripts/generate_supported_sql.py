"""Generates docs/supported-sql.md from the embedded engine's tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from warehouse.embedded.compiler.casts import CAST_TEMPLATES, ZETASQL_CASTS
from warehouse.embedded.compiler.functions.registry import (
    AGGREGATES,
    FUNCTIONS_BY_CATEGORY,
    OPERATORS,
    UNSUPPORTED_FUNCTIONS,
    WINDOW_FUNCTIONS,
)
from warehouse.embedded.compiler.functions.signatures import REJECTED, ZETASQL, FunctionTable, Overloads
from warehouse.embedded.compiler.string_parsers import STRING_PARSERS
from warehouse.embedded.supported import CONSTRUCTS, STATEMENTS, UNSUPPORTED_FEATURES

COMMAND = "python -m scripts.generate_supported_sql"
OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "supported-sql.md"

_INTRODUCTION = f"""\
# Supported SQL

<!-- Generated. Do not edit: run `{COMMAND}`. -->

The [embedded engine](engine.md) returns BigQuery's result, or fails with a message that starts with
`The embedded engine does not support` and names the feature. This page lists what it supports.
"""
_SIGNATURE_NOTATION = """\
## Signature notation

`T` is one type throughout a call; `ORDERED` and `EQUATABLE` are a `T` that supports `<` or `=`. `ANY` is any
type. `A/B` is either type, `...` is a variadic parameter, `=` gives a default, and `=>` marks a named
argument. `KEYWORD` is a bare keyword such as `DAY`, and `STEP` is `INTERVAL n DAY`. Every scalar function
accepts the `SAFE.` prefix.

† marks an overload that DuckDB cannot compute exactly. ZetaSQL, Google's reference implementation, evaluates
it, and also calls with named arguments, `CAST ... FORMAT`, `%T`, and format strings that are not constants.
ZetaSQL evaluates one row at a time, so these suit tests and samples rather than millions of rows. So do
the sketch, encryption and compression functions, which run in Python.
"""
_NONDETERMINISM = """\
## Where results may differ from BigQuery's

- `APPROX_`, `HLL_COUNT` and `KLL_QUANTILES` functions are exact, whereas BigQuery estimates on large inputs.
  A sketch can be stored and merged, but its bytes are not BigQuery's.
- `NET.PUBLIC_SUFFIX` and `NET.REG_DOMAIN` use the list in the installed `publicsuffixlist` package.
- `SESSION_USER()` is `user@localhost`.
- The last digit of transcendental functions such as `SIN` and `EXP`, and of FLOAT64 sums and statistics.
- An error in a value that the result does not need may not be raised, and a SUM above 1e308 is infinite.
"""


def _render_table(header: str, rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    yield from (header, "| --- | --- |")
    yield from (f"| {name} | {description} |" for name, description in rows)
    yield ""


def _format_code(text: str) -> str:
    return "`" + text.replace("|", "\\|") + "`"


def _format_overloads(overloads: Overloads) -> str:
    lines = []
    for signature, implementation in overloads.items():
        parameters, _, result = signature.replace("|", "/").replace("=None", "=NULL").partition("-> ")
        parameters = parameters.strip().removeprefix("NOW").removeprefix(", ")
        if implementation not in (None, REJECTED):
            lines.append(f"`({parameters}) → {result}`" + "†" * (implementation == ZETASQL))
    return "<br>".join(lines)


def _render_function_section(title: str, table: FunctionTable) -> Iterator[str]:
    yield f"## {title}\n"
    rows = ((_format_code(name), _format_overloads(table[name])) for name in sorted(table))
    yield from _render_table("| Name | Signatures |", rows)


def _iter_cast_rows() -> Iterator[tuple[str, str]]:
    casts = sorted({*CAST_TEMPLATES, *ZETASQL_CASTS, *(("STRING", target) for target in STRING_PARSERS)})
    targets_by_source: dict[str, list[str]] = {}
    for source, target in casts:
        targets_by_source.setdefault(source, []).append(target + "†" * ((source, target) in ZETASQL_CASTS))
    for source, targets in targets_by_source.items():
        yield source, ", ".join(targets)


def _iter_lines() -> Iterator[str]:
    yield _INTRODUCTION
    for title, features in (("Statements", STATEMENTS), ("Queries", CONSTRUCTS)):
        yield f"## {title}\n"
        yield from _render_table("| Area | Supported |", features.items())
    yield _NONDETERMINISM
    yield "## Unsupported\n"
    yield from (f"- {feature}" for feature in UNSUPPORTED_FEATURES)
    yield f"- The functions {', '.join(map(_format_code, UNSUPPORTED_FUNCTIONS))}, unless listed below.\n"
    yield "## Casts\n"
    yield from _render_table("| From | To |", _iter_cast_rows())
    yield _SIGNATURE_NOTATION
    yield from _render_function_section("Operators", OPERATORS)
    categories = FUNCTIONS_BY_CATEGORY | {"Aggregate": AGGREGATES, "Window": WINDOW_FUNCTIONS}
    for category, table in categories.items():
        yield from _render_function_section(f"{category} functions", table)


def render_page() -> str:
    """Return the Markdown text of docs/supported-sql.md."""
    return "\n".join(_iter_lines())


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_page(), "utf-8")
