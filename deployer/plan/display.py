"""Formats changes as a colored diff for the terminal, or as JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import click

from data_ocean.cli.terminal import escape_control_characters
from data_ocean.errors import OceanError
from deployer.change import Action, Change

_COLORS = {"+": "green", "~": "yellow", "-": "red", "!": "red", "#": "cyan", "?": "magenta"}
_HEADER_COLORS = _COLORS | {">": "cyan", "x": "red"}
_MAX_LISTED_FAILURES = 3
_HEADER_SUFFIXES = {
    Action.REFUSE: " is refused",
    Action.NOTE: " is left as it is",
    Action.UNMANAGED: " has no file",
    Action.SKIP: " is skipped locally",
    Action.MISMATCH: " does not match the live table",
}
_SUMMARY_LABELS = {
    Action.CREATE: "to create",
    Action.UPDATE: "to update",
    Action.DROP: "to drop",
    Action.REFUSE: "refused",
    Action.NOTE: "left with a note",
    Action.UNMANAGED: "without a file",
    Action.SKIP: "skipped",
    Action.MISMATCH: "mismatched",
}
# What needs the most attention is printed last, next to the prompt.
_PRINT_ORDER = {
    Action.UNMANAGED: 0,
    Action.NOTE: 1,
    Action.SKIP: 1,
    Action.MISMATCH: 3,
    Action.DROP: 3,
    Action.REFUSE: 4,
}


def format_header(change: Change, suffix: str = "") -> str:
    """Return the first line of a change, such as `~ table p.DM.sales`."""
    symbol = change.action.value
    text = f"{symbol} {change.kind} {change.target}{_HEADER_SUFFIXES.get(change.action, suffix)}"
    is_bold = change.action is not Action.CREATE
    return click.style(escape_control_characters(text), fg=_HEADER_COLORS[symbol], bold=is_bold)


def format_change(change: Change) -> str:
    """Return the header, details and manual SQL of `change`."""
    lines = [format_header(change)]
    for detail in "\n".join(change.details).splitlines():
        text = escape_control_characters(detail.expandtabs())
        lines.append("    " + click.style(text, fg=_COLORS.get(detail[:1])))
    if change.manual_sql:
        lines.append("    To do it by hand, with the schedules paused:")
        lines += (f"      {line}" for line in change.manual_sql.splitlines())
    return "\n".join(lines)


class ChangePrinter:
    """Prints changes. Unless `verbose`, it omits generated and repeated diffs, and the SQL of notes."""

    def __init__(self, *, err: bool = False, verbose: bool = False) -> None:
        self._err, self._verbose = err, verbose
        self._first_project_by_diff: dict[str, str] = {}

    def print_change(self, change: Change) -> None:
        click.echo(format_change(change) if self._verbose else self._format_briefly(change), err=self._err)

    def _format_briefly(self, change: Change) -> str:
        project, _, name = change.target.partition(".")
        if change.action is Action.NOTE and change.kind == "table" and change.manual_sql:
            hint = "`deploy plan --verbose` gives the SQL to do it by hand."
            change = replace(change, details=[*change.details, hint], manual_sql="")
        elif change.action is Action.UPDATE and change.origin and len(change.details) > 1:
            signs = Counter(line[:1] for line in change.details)
            return format_header(
                change, f" (generated for {change.origin}: +{signs['+']} -{signs['-']} lines)"
            )
        elif change.action is Action.UPDATE and len(change.details) > 1:
            diff = "\n".join([name, *change.details]).replace(project, "")
            if (first_project := self._first_project_by_diff.setdefault(diff, project)) != project:
                change = replace(change, details=[f"as in {first_project}"])
        return format_change(change)


def print_changes(changes: Iterable[Change], *, err: bool = False, verbose: bool = False) -> None:
    """Print `changes` in dependency order, with drops and refusals last."""
    printer = ChangePrinter(err=err, verbose=verbose)
    for change in sorted(changes, key=lambda change: _PRINT_ORDER.get(change.action, 2)):
        printer.print_change(change)


def format_summary(changes: Iterable[Change]) -> str:
    """Return counts by action, such as `2 to create, 1 refused`."""
    counts = Counter(change.action for change in changes)
    return ", ".join(
        f"{counts[action]} {label}" for action, label in _SUMMARY_LABELS.items() if counts[action]
    )


def build_json_plan(environment_name: str, changes: list[Change], affected: list[str]) -> dict[str, object]:
    """Return the document that `deploy plan --format json` prints."""
    counts = Counter(change.action for change in changes)
    return {
        "environment": environment_name,
        "has_changes": any(change.is_pending for change in changes),
        "summary": {action.name.lower(): counts[action] for action in Action},
        "changes": [
            {
                "action": change.action.name.lower(),
                "kind": re.sub(" (to|on|of)$", "", change.kind),
                "target": change.target,
                "file": change.file,
                "generated_for": change.origin,
                "details": list(change.details),
                "manual_sql": change.manual_sql or None,
            }
            for change in changes
        ],
        "affected": affected,
    }


def format_failures(failures: Iterable[tuple[Change, OceanError]]) -> Iterator[str]:
    """Yield each distinct error once. A `common` file fails in every project, generated SQL per feed."""
    groups: dict[str, list[tuple[Change, OceanError]]] = {}
    for change, error in failures:
        groups.setdefault(_build_failure_key(change, error), []).append((change, error))
    for (first, error), *duplicates in groups.values():
        yield f"{first.kind} {first.target} failed: {error}"
        if duplicates:
            targets = ", ".join(change.target for change, _ in duplicates[:_MAX_LISTED_FAILURES])
            unlisted_count = len(duplicates) - _MAX_LISTED_FAILURES
            yield f"  So did {targets}{f' and {unlisted_count} more' if unlisted_count > 0 else ''}."


def _build_failure_key(change: Change, error: OceanError) -> str:
    """Return the messages of `error` without the object's names. Hints, with the job id, are ignored."""
    location = "" if change.origin else " ".join(str(item.location) for item in error.diagnostics)
    message = " ".join(item.message for item in error.diagnostics)
    names = filter(None, (change.target, change.target.partition(".")[0], change.origin))
    return location + re.sub("|".join(map(re.escape, names)), "", message)
