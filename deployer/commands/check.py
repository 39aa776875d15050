"""`deploy check`."""

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import Diagnostic, Location


@click.command()
@click.option(
    "--unchecked",
    "list_unchecked",
    is_flag=True,
    help="List the statements that cannot be analyzed, and why.",
)
@click.option(
    "--strict", is_flag=True, help="Analyze every statement with ZetaSQL, as an apply to BigQuery does."
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(("text", "json")),
    default="text",
    show_default=True,
    help="The output format.",
)
@pass_environment
def command(environment: Environment, list_unchecked: bool, strict: bool, output_format: str) -> None:
    """Check syntax, names, types and lint rules, offline and without credentials.

    Every view, function and procedure statement is type-checked by the embedded engine's compiler, or by
    ZetaSQL, Google's SQL analyzer, if the compiler does not support it. Each error is printed as
    file:line:column: message. The exit code is 1 if there is an error.
    With --env, warnings list the source settings and secrets that are missing for each feed.

    \b
    Examples:
      deploy check
      deploy check --unchecked
      deploy check --env prod
      deploy check --strict --format json
    """
    from deployer.check.checker import check_project
    from deployer.project import read_project

    project = read_project(environment)
    errors, unchecked = check_project(project, strict=strict)
    warnings = []
    if environment.name != "local":
        from deployer.check.sources import find_unconfigured_sources

        warnings = find_unconfigured_sources(project)
    if output_format == "json":
        _print_json(len(project.objects), errors=errors, warnings=warnings, unchecked=unchecked)
    else:
        _print_text(len(project.objects), errors, warnings, unchecked, list_unchecked=list_unchecked)
    if errors:
        raise click.exceptions.Exit(1)


def _print_json(object_count: int, **diagnostics_by_key: list[Diagnostic]) -> None:
    import json

    document: dict[str, object] = {"object_count": object_count}
    for key, diagnostics in diagnostics_by_key.items():
        document[key] = [
            {**(location or Location(""))._asdict(), "message": message, "hint": hint}
            for message, location, hint in diagnostics
        ]
    click.echo(json.dumps(document, indent=2))


def _print_text(
    object_count: int,
    errors: list[Diagnostic],
    warnings: list[Diagnostic],
    unchecked: list[Diagnostic],
    *,
    list_unchecked: bool,
) -> None:
    for error in errors:
        location = click.style(f"{error.location}:", bold=True)
        click.echo(f"{location} {escape_control_characters(error.text)}")
    for diagnostic in unchecked if list_unchecked else ():
        click.echo(f"{diagnostic.location}: unchecked: {escape_control_characters(diagnostic.text)}")
    for warning in warnings:
        click.echo(f"{warning.location}: warning: {escape_control_characters(warning.text)}")
    summary = f"Checked {format_count(object_count, 'object')}: {format_count(len(errors), 'error')}"
    hint = " (--unchecked lists them)" if unchecked and not list_unchecked else ""
    click.secho(f"{summary}, {len(unchecked)} unchecked{hint}.", fg="red" if errors else "green")
