"""Executes the code blocks of docs/runbook.md."""

import shlex
from fnmatch import fnmatch

from tests.deployer.operations.helpers import DEALS_QUERY, load_deals, load_rows, read_runbook_blocks

TICKETS_HEADER = "id,modified_at,submitted_at,status,priority,summary,assigned_group"


def test_undo_a_bad_load(project):
    load_deals(project, D1=30, D2=31)
    batch_id = load_deals(project, D1=3000, TEST9=1)
    bad_deals, good_deals = [("D1", 3000), ("D2", 31), ("TEST9", 1)], [("D1", 30), ("D2", 31)]
    outputs, results = [], []
    for line in "".join(read_runbook_blocks("Undo a bad load")).splitlines():
        _, *arguments = shlex.split(line.replace("BATCH", batch_id), comments=True)
        outputs.append(project.run_deploy(*arguments).stdout)
        results.append(project.query_rows(DEALS_QUERY))
    assert batch_id in outputs[0]
    assert batch_id in outputs[1]
    assert results == [bad_deals, bad_deals, bad_deals, good_deals, bad_deals]


def find_personal_data(project):
    """Return the names of the tables and bucket files of the domain `dt` that mention the person."""
    tables = project.query_rows(
        """SELECT CONCAT(table_schema, '.', table_name) FROM `region-europe-west1`.INFORMATION_SCHEMA.TABLES
        WHERE table_type = 'BASE TABLE'""",
        "dt",
    )
    contents = {name: str(project.query_rows(f"SELECT * FROM {name}", "dt")) for (name,) in tables}
    directory = project.warehouse.get_bucket("dt").directory
    contents |= {path.name: path.read_text() for path in directory.rglob("*.csv")}
    return {name for name, content in contents.items() if "martin" in content.lower()}


def test_erase_a_persons_data(project):
    def load_tickets(*rows, exit_code=0):
        lines = [
            f"{id_},2026-01-05T10:00:00Z,{submitted},New,,{summary},Desk" for id_, submitted, summary in rows
        ]
        return load_rows(project, "helix_incident", TICKETS_HEADER, lines, exit_code=exit_code)

    load_tickets(("INC0", "", "Printer"))
    load_tickets(("INC1", "", "Laptop of Jeanne Martin"), ("INC2", "", "Network"))
    load_tickets(
        ("INC1", "", "Laptop"), ("INC3", "Jeanne Martin", "Shifted cell"), ("INC4", "", "JEANNE MARTIN")
    )
    project.land_file("helix_incident", "a,b\n1,2\n", name="Jeanne Martin.csv", exit_code=1)
    locations = find_personal_data(project)
    assert {"DM.FACT_helix_incident", "STG.rejected_rows", "STG.log_tables", "STG.feed_checks"} <= locations
    assert sum(name.endswith(".csv") for name in locations) == 4

    run_command, script, erase_commands = read_runbook_blocks("Erase a person's data (GDPR)")
    project.run_deploy(*shlex.split(run_command)[1:])
    sql_command, remove_command = (shlex.split(line, comments=True) for line in erase_commands.splitlines())
    script_path = project.write_input("erase.sql", script)
    arguments = [script_path if word == "erase.sql" else word for word in sql_command[1:]]
    patterns = [row["file_pattern"] for row in project.run_deploy_json(*arguments)]
    assert remove_command[:3] == ["gcloud", "storage", "rm"]
    bucket = project.warehouse.get_bucket("dt")
    for path in list(bucket.directory.rglob("*.csv")):
        if any(
            fnmatch(bucket.get_uri(str(path.relative_to(bucket.directory))), pattern) for pattern in patterns
        ):
            path.unlink()

    project.run_deploy("run", "PL_DT_HELIX", "--reload")
    assert find_personal_data(project) == set()
    assert project.query_column("SELECT id FROM `${dt}.DM.FACT_helix_incident` ORDER BY id") == [
        "INC0",
        "INC2",
    ]
    assert len(list(bucket.directory.rglob("*.csv"))) == 2
    load_tickets(("INC5", "", "Later ticket"))
