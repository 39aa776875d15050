"""`deploy adopt`"""

from pathlib import Path

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.terminal import format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import Diagnostic, OceanError, UsageError, format_suggestion
from deployer.plan.declaration_importer import adopt_declarations, find_undeclared_tables
from deployer.plan.importer import adopt_columns, adopt_objects
from deployer.plan.script_importer import ScriptImporter
from deployer.project import load_project, read_project
from warehouse import connect


@click.command()
@click.argument("source", metavar="DOMAIN.DATASET|PATH")
@click.option("--columns", is_flag=True, help="Also add to existing table files the live columns they lack.")
@click.option("--domain", help="With PATH: the domain of the scripts' project.  [default: the first domain]")
@click.option("--dataset", help="With PATH: the dataset of an object whose name has none.")
@pass_environment
def command(
    environment: Environment, source: str, columns: bool, domain: str | None, dataset: str | None
) -> None:
    """Import a live dataset, or existing .sql files, as one file for each table, view and routine.

    Project ids and bucket names become placeholders. The warehouse is only read, and no file is
    overwritten. PATH is a .sql file or a directory of them. Each live table that the SQL reads, and that
    has no file, gets a declaration.

    \b
    Examples:
      deploy adopt sales.DM --env prod
      deploy adopt sales.ODS --env prod --columns
      deploy adopt ../legacy-sql --domain sales
    """
    prefix, _, suffix = source.partition(".")
    is_dataset = prefix in environment.projects and suffix and suffix.lower() != "sql"
    if Path(source).exists() and not is_dataset:
        if columns:
            raise UsageError("--columns needs DOMAIN.DATASET, not a path.")
        messages = _adopt_scripts(environment, Path(source), domain, dataset)
    elif not suffix or "." in suffix or "/" in source:
        raise UsageError(f"{source} is not an existing path. Name a domain and a dataset, as in sales.DM.")
    elif domain or dataset:
        raise UsageError("--domain and --dataset need a path, not DOMAIN.DATASET.")
    else:
        messages = _adopt_dataset(environment, prefix, suffix, columns)
    messages += _declare_tables(environment)
    click.echo("\n".join(messages) or f"Nothing to adopt in {source}.")
    if messages:
        click.echo("Next, run `deploy check`: an apply to BigQuery needs these files to pass it.", err=True)


def _declare_tables(environment: Environment) -> list[str]:
    project = read_project(environment)
    if not (names := find_undeclared_tables(project)):
        return []
    with connect(environment) as warehouse:
        return list(adopt_declarations(project, warehouse, names))


def _adopt_scripts(
    environment: Environment, path: Path, domain: str | None, dataset: str | None
) -> list[str]:
    environment.get_project(domain)  # Raises for an unknown domain.
    importer = ScriptImporter(environment, domain, dataset)
    files = list(importer.import_path(path))
    if importer.skipped_count:
        click.echo(f"Skipped {format_count(importer.skipped_count, 'item')}: see the warnings.", err=True)
    return files


def _adopt_dataset(environment: Environment, domain: str, dataset: str, columns: bool) -> list[str]:
    project_id, project = environment.get_project(domain), load_project(environment)
    with connect(environment) as warehouse:
        catalog = warehouse.read_catalog(project_id)
    if dataset not in catalog.datasets:
        hint = format_suggestion(dataset, catalog.datasets)
        raise OceanError(Diagnostic(f"{project_id} has no dataset {dataset}.", hint=hint))
    definitions = (*catalog.relations.values(), *catalog.routines.values())
    live = [definition for definition in definitions if definition.name.dataset == dataset]
    return [
        *adopt_objects(project, domain, live, catalog.unsupported_kinds),
        *(adopt_columns(project, live) if columns else ()),
    ]
