"""`deploy test`."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.output import print_rows
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import OceanError, UsageError
from deployer.project import Project, load_project
from deployer.trace import TracePrinter, format_value

if TYPE_CHECKING:
    from deployer.testing.cases import Case
    from deployer.testing.results import CaseResult, Recording

_DIFF_COLORS = {"-": "red", "+": "green"}
_OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("test")
@click.argument("filters", metavar="[FILTER]...", nargs=-1)
@click.option("--verbose", "-v", is_flag=True, help="Also list the cases that pass.")
@click.option("--junit", type=_OUTPUT_FILE, help="Write the results to this file as JUnit XML.")
@click.option("--coverage", is_flag=True, help="Print the statement and branch coverage of each procedure.")
@click.option("--lcov", type=_OUTPUT_FILE, help="Like --coverage, and also write this LCOV file.")
@click.option("--trace", is_flag=True, help="Print each statement that runs, to standard error.")
@click.option("--show-state", is_flag=True, help="Print the variables and temporary tables of a failed case.")
@pass_environment
def command(
    environment: Environment,
    filters: tuple[str, ...],
    *,
    verbose: bool,
    junit: Path | None,
    coverage: bool,
    lcov: Path | None,
    trace: bool,
    show_state: bool,
) -> None:
    """Run the SQL unit tests in tests/cases/, or those whose path or name contains a FILTER.

    Each case runs in an empty embedded warehouse or, with --env, in temporary datasets on BigQuery.

    \b
    Examples:
      deploy test
      deploy test oee/ "corrected issue" --trace --show-state
      deploy test --junit results.xml --coverage --lcov lcov.info
      deploy test --env dev
    """
    from deployer.testing.results import Recording
    from deployer.testing.runner import find_uncovered_procedures, run_cases

    coverage = coverage or lcov is not None
    if environment.is_protected:
        raise UsageError(f"{environment.name} is protected. Run test cases in another environment.")
    if (coverage or show_state) and not environment.is_local:
        raise UsageError("Options --coverage, --lcov and --show-state require the embedded engine.")
    project, cases = load_project(environment), _select_cases(environment.root, filters)

    def create_recording() -> Recording | None:
        return Recording(trace or show_state, show_state) if trace or show_state or coverage else None

    results = []
    for result in run_cases(project, cases, create_recording):
        results.append(result)
        if trace:
            _print_trace(project, result)
        _print_result(result, verbose)
        if show_state and result.outcome == "failed" and result.recording:
            _print_state(result.recording)
    if coverage:
        _report_coverage(project, results, lcov, only_executed=bool(filters))
    elif not filters and (uncovered := find_uncovered_procedures(project, cases)):
        click.echo("No test case covers these procedures:")
        for procedure in uncovered:
            click.echo(f"  {procedure.name.dataset}.{procedure.name.name}  ({procedure.file})")
    if junit:
        from deployer.testing.junit import format_junit

        _write_report(junit, format_junit(results))
    counts = Counter(result.outcome for result in results)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    summary = f"{counts['passed']} passed, {counts['failed']} failed{skipped}"
    click.secho(summary, fg="red" if counts["failed"] else "green")
    if counts["failed"]:
        raise click.exceptions.Exit(1)


def _select_cases(root: Path, filters: Sequence[str]) -> list[Case]:
    from deployer.testing.cases import CASES_DIRECTORY, load_cases

    if not (cases := load_cases(root)):
        raise OceanError(f"{CASES_DIRECTORY}/ has no test case.")
    if filters:
        cases = [case for case in cases if any(text.lower() in str(case).lower() for text in filters)]
    if not cases:
        raise UsageError(f"No test case has a path or name that contains {' or '.join(map(repr, filters))}.")
    return cases


def _print_result(result: CaseResult, verbose: bool) -> None:
    if result.outcome == "skipped":
        click.secho(f"SKIPPED {result.case.name}", fg="yellow")
        click.echo(textwrap.indent(str(result.failure), "  "))
    elif result.outcome == "failed":
        click.secho(f"FAILED {result.case.name}", fg="red", bold=True)
        for line in str(result.failure).splitlines():
            click.secho(textwrap.indent(line, "  "), fg=_DIFF_COLORS.get(line[:1]))
    elif verbose:
        click.echo(f"ok     {result.case}")


def _print_trace(project: Project, result: CaseResult) -> None:
    click.secho(f"Trace of {result.case}", bold=True, err=True)
    printer = TracePrinter(project, "<step>")
    for event in result.recording.events if result.recording else ():
        printer.on_event(event)
    printer.print_total()


def _print_state(recording: Recording) -> None:
    for procedure, variables in recording.collect_variables().items():
        click.echo(f"Variables of {procedure or 'the steps'}:")
        for name, value in variables.items():
            click.echo(escape_control_characters(f"  {name} = {format_value(value)}"))
    for name, (records, row_count) in recording.temporary_tables.items():
        limit = f", the first {len(records)} shown" if row_count > len(records) else ""
        click.echo(f"Temporary table {name} ({format_count(row_count, 'row')}{limit})")
        if records:
            print_rows(list(records[0]), [list(record.values()) for record in records])


def _report_coverage(
    project: Project, results: Sequence[CaseResult], lcov: Path | None, *, only_executed: bool
) -> None:
    from deployer.testing.coverage import compute_coverage, format_coverage_table, format_lcov

    files = compute_coverage(project, (result.recording for result in results if result.recording))
    listed_files = [file for file in files if any(file.statement_counts) or not only_executed]
    click.echo(format_coverage_table(listed_files))
    if lcov:
        _write_report(lcov, format_lcov(files))


def _write_report(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise OceanError(f"Cannot write {path}: {error.strerror}.") from None
