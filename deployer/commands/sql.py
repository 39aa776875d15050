"""`deploy sql`"""

import re
import sys
from contextlib import ExitStack
from typing import BinaryIO

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.output import format_option, print_rows
from data_ocean.config.environment import Environment
from data_ocean.errors import UsageError, WarehouseError
from warehouse import connect


class _ScriptCommand(click.Command):
    """Parses a script that starts with a `-- comment` as an argument, not as an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        scripts = [text for text in args if text.startswith("--") and "\n" in text]
        if scripts and "--" not in args:
            args = [*(text for text in args if text not in scripts), "--", *scripts]
        return super().parse_args(ctx, args)


@click.command(cls=_ScriptCommand)
@click.argument("script", required=False)
@click.option("-f", "--file", type=click.File("rb"), help="Read the script from this file.")
@click.option("--domain", help="The domain that DATASET.NAME resolves in.  [default: the first domain]")
@click.option("--trace", is_flag=True, help="Print each statement that runs, to standard error.")
@format_option
@pass_environment
def command(
    environment: Environment,
    script: str | None,
    file: BinaryIO | None,
    domain: str | None,
    *,
    trace: bool,
    output_format: str,
) -> None:
    """Run a GoogleSQL script and print the rows of its last statement.

    The script is the argument, a file, or standard input. Placeholders are substituted.

    \b
    Examples:
      deploy sql "SELECT * FROM STG.log_tables"
      deploy sql -f monthly.sql --domain marketing --format csv > monthly.csv
      echo "SELECT CURRENT_DATE() AS today" | deploy sql --format json
    """
    if script is not None and file:
        raise UsageError("Give the script as an argument or with -f, not both.")
    project, origin = environment.get_project(domain), "<script>"
    if script == "-" or (script is None and not file and not sys.stdin.isatty()):
        file = sys.stdin.buffer
    if file:
        origin = getattr(file, "name", "<stdin>")
        try:
            script = file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{origin} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    if not script or script.isspace():
        raise UsageError('There is no script. Give one as in `deploy sql "SELECT 1"`, or with -f FILE.')
    rendered = environment.render(script, {"project": project}, origin)
    with connect(environment) as warehouse, ExitStack() as stack:
        if trace:
            from deployer.trace import trace_scripts

            stack.enter_context(trace_scripts(warehouse, origin))
        try:
            result = warehouse.execute(rendered, project, {})
        except WarehouseError as error:
            first, *others = environment.projects
            # The text is BigQuery's, which has no error code for a missing object in a script.
            if domain or not others or not re.search(rf"Not found: \w+ {re.escape(project)}[.:]", str(error)):
                raise
            hint = f"DATASET.NAME means the domain {first}. --domain names another: {', '.join(others)}."
            raise WarehouseError(f"{error}\n{hint}") from error
    print_rows(result.columns, result.rows, output_format)
