"""`deploy format`"""

from pathlib import Path

import click

from data_ocean.errors import Diagnostic, Location, SqlError, UsageError
from data_ocean.googlesql.formatter import WIDTH, find_long_lines, format_sql


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file is not formatted.")
@click.pass_context
def command(context: click.Context, paths: tuple[Path, ...], check: bool) -> None:
    """Format the SQL files under sql/, or under each PATH.

    Keywords, types and functions become uppercase, each level is indented by two spaces, and spacing is
    normalized. Line breaks are preserved: a line that is too long is reported, and the exit code is 1.

    \b
    Examples:
      deploy format
      deploy format --check
      deploy format sql/views
    """
    paths = paths or (Path(context.meta.get("root", "."), "sql"),)
    if not paths[0].exists():
        raise UsageError(f"{paths[0]} does not exist. Pass the project directory with -C, or a PATH.")
    files = [
        file for path in paths for file in (sorted(path.rglob("[!.]*.sql")) if path.is_dir() else [path])
    ]
    diagnostics = [diagnostic for file in files for diagnostic in _format_file(file, check)]
    if diagnostics:
        click.echo("\n".join(map(str, diagnostics)))
        context.exit(1)
    click.echo(f"{len(files)} SQL file{' is' if len(files) == 1 else 's are'} formatted.")


def _format_file(path: Path, check: bool) -> list[Diagnostic]:
    """Format `path` in place, unless `check` is set. Return the problems that remain."""
    file = str(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        formatted = format_sql(text)
    except UnicodeDecodeError:
        return [Diagnostic("The file is not valid UTF-8.", Location(file, 1, 1), "Save it as UTF-8.")]
    except SqlError as error:
        return [Diagnostic(error.message, Location(file, error.line, error.column))]
    if formatted != text and check:
        pairs = zip([*text.split("\n"), None], formatted.split("\n"), strict=False)
        line = next((number for number, (old, new) in enumerate(pairs, 1) if old != new), text.count("\n"))
        return [Diagnostic("The file is not formatted.", Location(file, line, 1), "Run `deploy format`.")]
    if formatted != text:
        path.write_text(formatted, encoding="utf-8")
        click.echo(f"Formatted {file}", err=True)
    return [
        Diagnostic(f"The line exceeds {WIDTH} characters.", Location(file, line, WIDTH + 1), "Split it.")
        for line in find_long_lines(formatted)
    ]
