"""The settings of a job and of a feed that change the generated SQL, each from a file to DM."""

import pytest

JOB = '[[plans.PL.jobs]]\nname = "J"\n'
MIRROR = f'{JOB}reads = ["items"]\npattern = "mirror"\ntable = "DM.items"\n'
SCD2 = MIRROR.replace("mirror", "scd2")
ORIGIN = "meta_batch_id STRING, meta_business_date TIMESTAMP"
VERSION = (
    "surrogate_key STRING, valid_from TIMESTAMP, valid_to TIMESTAMP, is_current BOOL, meta_batch_id STRING"
)
RETIRED = "note STRING OPTIONS (description = 'Retired.')"


def query_values(project, sql):
    return [tuple(record.values()) for record in project.query_records(sql)]


def revert_last_batch(project):
    last = "SELECT batch_id FROM STG.V_batches ORDER BY landed_at DESC LIMIT 1"
    project.run_deploy("sql", f"CALL STG.revert_batches(ARRAY({last}))")
    project.run_deploy("run", "PL")


def test_ignored_column_is_updated_in_place_and_opens_no_version(project, write_feed, load_file):
    write_feed("id STRING, name STRING, visits INT64", jobs=f'{SCD2}ignore_columns = ["visits"]')
    project.write_table("items", f"(id STRING, name STRING, visits INT64, {VERSION})")
    project.apply_changes()
    for row in "1,A,1", "1,A,2", "1,B,3", "1,B,4":
        load_file(f"id,name,visits\n{row}\n")
    versions = "SELECT name, visits, is_current FROM DM.items ORDER BY valid_from"
    assert query_values(project, versions) == [("A", 2, False), ("B", 4, True)]
    revert_last_batch(project)
    assert query_values(project, versions) == [("A", 2, False), ("B", 3, True)]


def test_scd2_columns_continue_an_existing_dimension(project, write_feed, load_file):
    mapping = (
        '{ surrogate_key = "sk", valid_from = "scd_start", valid_to = "scd_end", is_current = "scd_active" }'
    )
    write_feed(jobs=f"{SCD2}scd2_columns = {mapping}")
    columns = "sk STRING, scd_start TIMESTAMP, scd_end TIMESTAMP, scd_active BOOL, meta_batch_id STRING"
    project.write_table("items", f"(id STRING, name STRING, {columns})")
    project.apply_changes()
    project.run_deploy(
        "sql",
        "INSERT DM.items (id, name, sk, scd_start, scd_active) VALUES ('1', 'A', '7', '2020-01-01', TRUE)",
    )
    load_file("id,name\n1,B\n")
    versions = (
        "SELECT name, sk = '7' AS is_old, scd_end IS NULL AS is_open, scd_active "
        "FROM DM.items ORDER BY scd_start"
    )
    assert query_values(project, versions) == [("A", True, False, False), ("B", False, True, True)]
    assert query_values(project, "SELECT surrogate_key FROM DM.V_items_spans WHERE name = 'A'") == [("7",)]


@pytest.mark.parametrize(
    ("job", "columns", "expected"),
    [
        pytest.param(MIRROR, ORIGIN, [("B", "kept"), ("C", None)], id="mirror"),
        pytest.param(SCD2, VERSION, [("A", "kept"), ("B", "kept"), ("C", None)], id="scd2"),
    ],
)
def test_retired_column_keeps_its_values_by_key(project, write_feed, load_file, job, columns, expected):
    write_feed(jobs=job)
    project.write_table("items", f"(id STRING, name STRING, {columns}, {RETIRED})")
    project.apply_changes()
    load_file("id,name\n1,A\n")
    project.run_deploy("sql", "UPDATE DM.items SET note = 'kept' WHERE TRUE")
    load_file("id,name\n1,B\n2,C\n")
    assert query_values(project, "SELECT name, note FROM DM.items ORDER BY name") == expected
    project.run_deploy("run", "PL", "--reload")
    assert query_values(project, "SELECT name, note FROM DM.items ORDER BY name") == expected
    [(batch_id,)] = query_values(project, "SELECT MAX_BY(batch_id, landed_at) FROM STG.V_batches")
    assert "the retired column note" in project.run_deploy("revert", batch_id, "--dry-run").stderr


def test_hand_written_job_needs_a_key_for_retired_columns_and_is_reverted(project, write_feed, load_file):
    job = f'{JOB}reads = ["items"]\nprocedure = "DM.copy"\n'
    write_feed(settings='key = ["id"]', jobs=job)
    project.write_table("items", f"(id STRING, name STRING, meta_batch_id STRING, {RETIRED})")
    new_rows = (
        "ODS.items JOIN STG.V_job_batches AS batch ON batch_id = meta_batch_id "
        "WHERE batch.meta_run_id = p_run_id"
    )
    project.write_procedure(
        "copy",
        f"DELETE FROM DM.items WHERE id IN (SELECT id FROM {new_rows});\n"
        f"INSERT INTO DM.items (id, name, meta_batch_id) SELECT id, name, meta_batch_id FROM {new_rows}\n"
        "QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY position DESC) = 1;",
        "(p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64)",
    )
    assert 'Add keys = { "DM.items"' in project.run_deploy("apply", exit_code=1).stderr
    write_feed(settings='key = ["id"]', jobs=f'{job}keys = {{ "DM.items" = ["id"] }}')
    project.apply_changes()
    load_file("id,name\n1,A\n")
    project.run_deploy("sql", "UPDATE DM.items SET note = 'kept' WHERE TRUE")
    load_file("id,name\n1,B\n2,C\n")
    assert query_values(project, "SELECT name, note FROM DM.items ORDER BY id") == [
        ("B", "kept"),
        ("C", None),
    ]
    revert_last_batch(project)
    assert query_values(project, "SELECT name, note FROM DM.items") == [("A", "kept")]


def test_error_assertion_rolls_back_and_warning_commits(project, write_feed, load_file):
    assertions = '[{ view = "DM.V_bad" }, { view = "DM.V_odd", severity = "warning" }]'
    write_feed(jobs=f"{MIRROR}assertions = {assertions}")
    project.write_table("items", f"(id STRING, name STRING, {ORIGIN})")
    assert "DM.V_bad, which has no file" in project.run_deploy("apply", exit_code=1).stderr
    for name in "bad", "odd":
        project.write_view(f"V_{name}", f"SELECT id FROM `${{shop}}.DM.items` WHERE name = '{name}'")
    project.apply_changes()

    assert 'Assertion DM.V_odd found 1 row, such as {"id":"1"}' in load_file("id,name\n1,odd\n").stderr
    assert "Assertion DM.V_bad found 2 rows" in load_file("id,name\n1,bad\n2,bad\n", exit_code=1).stderr
    assert query_values(project, "SELECT name FROM DM.items") == [("odd",)]
    log = (
        "SELECT meta_status, meta_error_lines "
        "FROM STG.log_tables WHERE meta_step = 'ODS to DM' ORDER BY logged_at"
    )
    assert query_values(project, log) == [("OK", 1), ("ERROR", 0)]

    assert load_file("id,name\n1,good\n").stderr == ""
    assert query_values(project, "SELECT name FROM DM.items") == [("good",)]


@pytest.mark.parametrize("transaction", ["true", "false"])
def test_job_without_reads_or_arguments_runs_every_time(project, transaction):
    job = (
        f'{JOB}procedure = "DM.refresh"\ntransaction = {transaction}\nassertions = [{{ view = "DM.V_many" }}]'
    )
    project.write_file("config/schedules.toml", f'[plans.PL]\ndomain = "shop"\n{job}')
    project.write_table("runs", "(number INT64)")
    project.write_view("V_many", "SELECT number FROM `${shop}.DM.runs` WHERE number > 2")
    ddl = "CREATE OR REPLACE TABLE DM.copy AS SELECT * FROM DM.runs;" * (transaction == "false")
    project.write_procedure("refresh", f"INSERT INTO DM.runs SELECT COUNT(*) + 1 FROM DM.runs;\n{ddl}")
    project.apply_changes()
    for exit_code in 0, 0, 1:
        project.run_deploy("run", "PL", exit_code=exit_code)
    table, row_count = ("runs", 2) if transaction == "true" else ("copy", 3)
    assert query_values(project, f"SELECT COUNT(*) AS row_count FROM DM.{table}") == [(row_count,)]
    assert [record["status"] for record in project.run_deploy_json("logs")].count("OK") == 2


def test_check_can_use_a_placeholder(project, write_feed, load_file):
    write_feed(settings='[checks]\nname = "`${shop}.DM.is_known`(name)"')
    project.write_routine("FUNCTION", "is_known", "(p_name STRING) AS (p_name = 'A')")
    project.apply_changes()
    assert "fails the check `${shop}.DM.is_known`(name)" in load_file("id,name\n1,A\n2,B\n").stderr
    assert query_values(project, "SELECT name FROM ODS.items") == [("A",)]


def test_instant_gives_its_date_in_the_feed_time_zone_and_sap_and_json_values_load(
    project, write_feed, load_file
):
    write_feed("day DATE, clock TIME, details JSON", '[format]\ntime_zone = "Europe/Paris"')
    project.apply_changes()
    load_file('day,clock,details\n2027-01-04T23:00:00Z,143005,"{""a"": 1}"\n99991231,,\n14.01.2027 23:30,,\n')
    sql = "SELECT day, clock, JSON_VALUE(details, '$.a') AS a FROM ODS.items ORDER BY meta_source_line"
    assert query_values(project, sql) == [
        ("2027-01-05", "14:30:05", "1"),
        ("9999-12-31", None, None),
        ("2027-01-14", None, None),
    ]


def test_feed_with_500_columns_loads(project, write_feed, load_file):
    cells = {
        "NUMERIC": "1 234.5",
        "DATE": "31/01/2024",
        "STRING": "x",
        "TIMESTAMP": "2024-01-31 10:00",
        "INT64": "7",
    }
    columns = {f"c{index}": type_name for index, type_name in enumerate(list(cells) * 100)}
    write_feed(", ".join(f"{name} {type_name}" for name, type_name in columns.items()), "")
    project.run_deploy("apply")
    row = ",".join(cells[type_name] for type_name in columns.values())
    assert "c499 '7x': not an integer" in load_file(f"{','.join(columns)}\n{row}\n{row}x\n").stderr
    assert query_values(project, "SELECT CAST(c495 AS STRING) AS number, c496, c499 FROM ODS.items") == [
        ("1234.5", "2024-01-31", 7)
    ]
