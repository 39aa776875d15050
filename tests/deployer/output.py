"""Extracts parts of the output of `deploy`."""


def extract_manual_sql(output):
    """Return the SQL that a plan offers for making a change manually."""
    lines = output.split("To do it by hand")[1].splitlines()[1:]
    return "\n".join(line for line in lines if line.startswith(" " * 6))


def list_planned_changes(project, *options):
    """Return `(action, DATASET.NAME)` for each object in the JSON plan."""
    changes = project.run_deploy_json("plan", *options)["changes"]
    objects = (change for change in changes if change["target"].count(".") == 2)
    return {(change["action"], change["target"].partition(".")[2]) for change in objects}
