"""`deploy explain`."""

import click

from data_ocean.cli.group import pass_environment, print_warning
from data_ocean.config.environment import Environment
from deployer.lineage.explanation import explain_column, explain_subject
from deployer.lineage.graph import build_graph
from deployer.lineage.subjects import find_subjects
from deployer.project import read_project


@click.command()
@click.argument("name")
@pass_environment
def command(environment: Environment, name: str) -> None:
    """Show the data lineage, file, schedule and last run of an object, feed, pipeline or job.

    NAME is DATASET.NAME, a feed, a pipeline or a legacy job name. Append .COLUMN to a table, view or
    feed for column-level lineage, back to the header in the source file.

    \b
    Examples:
      deploy explain DM.FACT_oee_main
      deploy explain DPL.V_FACT_oee_main.oee_ratio
      deploy explain PL_INDUS_OEE --env prod
      deploy explain F006_Gsheet_OEE_TO_BQ
    """
    project = read_project(environment)
    if project.diagnostics:
        print_warning(f"lineage may be incomplete. The first error in the project: {project.diagnostics[0]}")
    subjects, column = find_subjects(project, name)
    graph = build_graph(project)
    explanations = (
        explain_subject(graph, subject) if column is None else explain_column(graph, subject, column)
        for subject in subjects
    )
    click.echo("\n\n".join(map(str, explanations)))
