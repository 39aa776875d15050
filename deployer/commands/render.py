"""`deploy render`"""

import click

from data_ocean.cli.group import pass_environment
from data_ocean.config.environment import Environment
from data_ocean.errors import UsageError
from data_ocean.googlesql.tokens import tokenize
from deployer.lineage.subjects import find_subjects
from deployer.project import Project, ProjectObject, load_project


@click.command()
@click.argument("name", required=False)
@click.option("--crontab", is_flag=True, help="Print the loaders' crontab instead.")
@click.option("--iam", is_flag=True, help="Print a script that grants each account its IAM roles instead.")
@pass_environment
def command(environment: Environment, name: str | None, crontab: bool, iam: bool) -> None:
    """Print the SQL that an apply sends, for one object or for all in dependency order.

    NAME is DATASET.NAME, alone or after a domain or project; a bare name; a file; or a feed, job or
    pipeline, for all of its generated objects.

    \b
    Examples:
      deploy render --env prod > everything.sql
      deploy render STG.batches
      deploy render --crontab --env prod
    """
    if bool(name) + crontab + iam > 1:
        raise UsageError("NAME, --crontab and --iam are mutually exclusive.")
    project = load_project(environment)
    if crontab:
        from deployer.cloud.crontab import render_crontab

        click.echo(render_crontab(project).rstrip("\n"))
    elif iam:
        from deployer.cloud.iam import render_iam_script

        click.echo(render_iam_script(project).rstrip("\n"))
    else:
        deployed = [member for member in project.objects if not member.is_declaration]
        scripts = list(map(_format_script, _find_objects(project, name) if name else deployed))
        if not name:
            scripts += (f"-- From {schema.file}\n{schema.sql.strip()}" for schema in project.schemas.values())
        click.echo("\n\n".join(scripts))


def _find_objects(project: Project, name: str) -> list[ProjectObject]:
    subjects, column = find_subjects(project, name)
    if column:
        raise UsageError(f"{name} is not an object. Remove .{column}.")
    origins = {subject.name for subject in subjects if not isinstance(subject, ProjectObject)}
    return [source for source in project.objects if source in subjects or source.origin in origins]


def _format_script(source: ProjectObject) -> str:
    statement = source.build_create_statement().strip()
    *_, last = tokenize(statement)
    if last.key != ";":
        statement = f"{statement[: last.end]};{statement[last.end :]}"
    return (
        f"-- {source.name}, from {source.file}{f' for {source.origin}' if source.origin else ''}\n{statement}"
    )
