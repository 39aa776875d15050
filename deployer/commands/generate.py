"""`deploy generate`"""

import click

from data_ocean.cli.group import pass_environment
from data_ocean.config.environment import Environment


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a generated file is stale.")
@click.option("--force", is_flag=True, help="Also overwrite generated files that were edited.")
@pass_environment
def command(environment: Environment, check: bool, force: bool) -> None:
    """Write the SQL of each feed, job and pipeline into sql/, and update the project's copy of `common`.

    Commit the result. Generated files whose feed or job is gone are deleted. To take a file over, delete its
    header: it is then yours, and is never generated again.

    \b
    Examples:
      deploy generate
      deploy generate --check
    """
    from data_ocean.cli.terminal import format_count
    from data_ocean.errors import ConfigError, OceanError
    from deployer.project import read_project

    project = read_project(environment, render_all=True)
    files = project.generated
    ignored = files.build_edit_errors() if force else []
    if errors := [error for error in project.diagnostics if error not in ignored]:
        raise ConfigError(*errors)
    if not check:
        # Also refresh a header whose inputs changed without effect, so that no other command renders it.
        root = environment.root
        files.write(
            root,
            [
                path
                for path, text in files.texts.items()
                if path in files.stale or (root / path).read_text(encoding="utf-8-sig") != text
            ],
        )
    for path in sorted([*files.stale, *files.obsolete]):
        is_stale = path in files.stale
        action = ("stale" if is_stale else "obsolete") if check else ("wrote" if is_stale else "deleted")
        click.echo(f"{action} {path}")
    if not (count := len(files.stale) + len(files.obsolete)):
        click.echo(f"All {format_count(len(files.texts), 'generated file')} are up to date.")
    elif check:
        raise OceanError(f"{format_count(count, 'generated file')} must change. Run `deploy generate`.")
