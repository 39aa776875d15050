"""Parses SQL test cases from YAML. Every scalar stays a string until it is converted to its column's type."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from data_ocean.errors import ConfigError, Diagnostic, Location, format_suggestion

CASES_DIRECTORY = "tests/cases"
_MAX_NESTING_DEPTH = 20
_OPTIONS_BY_ACTION = {
    "given": ("rows",),
    "land": ("rows", "text", "file", "as_of", "name"),
    "run": ("mode",),
    "sql": ("rows",),
    "expect": ("rows",),
}

Row = dict[str, Any]


@dataclass(frozen=True)
class CaseStep:
    action: str  # A key of _OPTIONS_BY_ACTION.
    argument: str  # The table, feed, pipeline or SQL script.
    line: int
    rows: list[Row] | None
    options: dict[str, str]

    @property
    def is_assertion(self) -> bool:
        return "error" in self.options or (self.action in ("expect", "sql") and self.rows is not None)


@dataclass(frozen=True)
class Case:
    name: str
    file: str  # Relative to the project root.
    steps: list[CaseStep]

    def __str__(self) -> str:
        return f"{self.file}: {self.name}"


class _InvalidCaseError(Exception):
    """A YAML node that does not match the test case schema. `_parse_file` adds the file name."""

    def __init__(self, node: yaml.Node, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.node, self.message, self.hint = node, message, hint


def load_cases(root: Path) -> list[Case]:
    """Return the cases of the project in `root`, ordered by file. Raises ConfigError if one is invalid."""
    paths = sorted(
        path for path in (root / CASES_DIRECTORY).rglob("[!.]*") if path.suffix in (".yaml", ".yml")
    )
    return [case for path in paths for case in _parse_file(path, path.relative_to(root).as_posix())]


def _parse_file(path: Path, file: str) -> Iterator[Case]:
    try:
        for node in yaml.compose_all(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if not _is_null(node):
                yield _parse_case(node, file, path.stem)
    except _InvalidCaseError as error:
        raise ConfigError(
            Diagnostic(error.message, _locate_mark(file, error.node.start_mark), error.hint)
        ) from None
    except yaml.MarkedYAMLError as error:
        location = _locate_mark(file, error.problem_mark)
        raise ConfigError(Diagnostic(f"Invalid YAML: {error.problem}.", location)) from None
    except yaml.YAMLError as error:
        raise ConfigError(Diagnostic(f"Invalid YAML or UTF-8: {error}", Location(file))) from None


def _locate_mark(file: str, mark: yaml.Mark | None) -> Location:
    return Location(file, mark.line + 1, mark.column + 1) if mark else Location(file)


def _parse_case(node: yaml.Node, file: str, default_name: str) -> Case:
    fields = _parse_mapping(node, ("name", "domain", "steps"))
    if not isinstance(fields.get("steps"), yaml.SequenceNode):
        raise _InvalidCaseError(node, "A test case needs a list under `steps:`.")
    default_options = {"domain": _parse_string(fields["domain"])} if "domain" in fields else {}
    steps = [_parse_step(step_node, default_options) for step_node in fields["steps"].value]
    if not any(step.is_assertion for step in steps):
        raise _InvalidCaseError(
            node, "The test case has no assertion.", "Add an `expect` step or an `error`."
        )
    return Case(_parse_string(fields["name"]) if "name" in fields else default_name, file, steps)


def _parse_step(node: yaml.Node, default_options: dict[str, str]) -> CaseStep:
    keys = list(_parse_mapping(node))
    actions = [key for key in keys if key in _OPTIONS_BY_ACTION]
    if len(actions) != 1:
        suggestion = format_suggestion(keys[0], _OPTIONS_BY_ACTION) if keys and not actions else ""
        message = f"A step must have exactly one of {', '.join(_OPTIONS_BY_ACTION)}."
        raise _InvalidCaseError(node, message, suggestion or "Start each step with a dash.")
    [action] = actions
    fields = _parse_mapping(node, (action, *_OPTIONS_BY_ACTION[action], "error", "domain"))
    if action == "land" and len(fields.keys() & {"rows", "text", "file"}) != 1:
        raise _InvalidCaseError(node, "`land` needs exactly one of rows, text and file.")
    if action in ("given", "expect") and not fields.keys() & {"rows", "error"}:
        raise _InvalidCaseError(node, f"`{action}` needs rows.", "Write `rows: []` for an empty table.")
    if "mode" in fields and _parse_string(fields["mode"]) not in ("incremental", "reload", "history"):
        raise _InvalidCaseError(fields["mode"], "mode must be incremental, reload or history.")
    rows = _parse_rows(fields.pop("rows")) if "rows" in fields else None
    options = {key: _parse_string(value) for key, value in fields.items()}
    return CaseStep(action, options.pop(action), node.start_mark.line + 1, rows, default_options | options)


def _parse_rows(node: yaml.Node) -> list[Row]:
    """Parse a list of mappings, or CSV text with a header line."""
    if isinstance(node, yaml.SequenceNode):
        return [
            {key: _parse_value(value) for key, value in _parse_mapping(row).items()} for row in node.value
        ]
    reader = csv.reader(_parse_string(node).splitlines(keepends=True), skipinitialspace=True)
    header, *records = [[cell.strip() for cell in cells] for cells in reader if cells] or [[]]
    rows = []
    for record in records:
        if len(record) != len(header):
            message = (
                f"The row {', '.join(record)} has {len(record)} cells, but the header has {len(header)}."
            )
            raise _InvalidCaseError(node, message, "Quote a value that contains a comma.")
        values = (None if cell in ("", "null", "NULL") else cell for cell in record)
        rows.append(dict(zip(header, values, strict=True)))
    return rows


def _parse_value(node: yaml.Node, depth: int = 0) -> Any:
    if depth > _MAX_NESTING_DEPTH:
        raise _InvalidCaseError(node, f"The value is nested more than {_MAX_NESTING_DEPTH} levels deep.")
    if isinstance(node, yaml.SequenceNode):
        return [_parse_value(item, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {key: _parse_value(item, depth + 1) for key, item in _parse_mapping(node).items()}
    return None if _is_null(node) else node.value


def _parse_mapping(node: yaml.Node, allowed_keys: tuple[str, ...] = ()) -> dict[str, yaml.Node]:
    """Return the value nodes by key. If `allowed_keys` is empty, any key is allowed."""
    if not isinstance(node, yaml.MappingNode):
        raise _InvalidCaseError(node, "Expected a mapping of `name: value` pairs.")
    fields: dict[str, yaml.Node] = {}
    for key_node, value_node in node.value:
        key = _parse_string(key_node)
        if key in fields:
            raise _InvalidCaseError(key_node, f"Duplicate key {key}.")
        if allowed_keys and key not in allowed_keys:
            hint = format_suggestion(key, allowed_keys) or f"Valid keys: {', '.join(allowed_keys)}."
            raise _InvalidCaseError(key_node, f"Unknown key {key}.", hint)
        fields[key] = value_node
    return fields


def _parse_string(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or _is_null(node):
        raise _InvalidCaseError(node, "Expected a string.")
    return str(node.value)


def _is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"
