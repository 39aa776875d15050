from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from deployer.report.history import MAX_REJECTS, MAX_STEPS, read_history
from tests.deployer.operations.helpers import HUBS_HEADER, load_rows
from tests.deployer.report.page_parsing import read_page_data, read_page_markup
from tests.integration.pipelines.forecast_files import JOB


def log_runs(project, times, status="'OK'"):
    project.query_rows(f"""
        CREATE TEMP TABLE runs AS SELECT CAST(time AS STRING) AS id, time FROM UNNEST({times}) AS time;
        INSERT STG.run_jobs SELECT '{JOB}', id, id, time FROM runs;
        INSERT STG.log_tables SELECT id, 'ODS', 'ODS to DM', {status}, 10, 0, NULL, time FROM runs;""")


def test_year_of_hourly_runs_is_fully_counted_and_partially_listed(project):
    hours = (
        "SELECT TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL n HOUR) FROM UNNEST(GENERATE_ARRAY(1, 8760)) n"
    )
    log_runs(project, f"ARRAY({hours})", "IF(time = MIN(time) OVER (), 'ERROR', 'OK')")
    load_rows(project, "irm_hubs", HUBS_HEADER, ["TTF,gas,NL,EUR"])
    project.query_rows("""
        INSERT STG.rejected_rows (feed, batch_id, line, reason, meta_run_id, rejected_at)
        SELECT feed, batch_id, line, 'bad', 'run', landed_at
        FROM STG.batches, UNNEST(GENERATE_ARRAY(1, 1500)) AS line
        """)
    project.run_deploy("report", "--days", 366)

    page = project.home / "report.html"
    data, text = read_page_data(page), read_page_markup(page)
    weeks = data["cells"]["day"][JOB].values()
    assert [sum(week.get(metric, 0) for week in weeks) for metric in ("runs", "loaded")] == [8760, 87_600]
    assert len(data["scales"]["day"]) == 53 + 1
    assert [step["status"] for step in data["steps"] if step["job"] == JOB] == ["OK"] * MAX_STEPS + ["ERROR"]
    assert "1,500 rows" in text
    assert "<code>deploy logs --rejects irm_hubs --limit 1500</code>" in text
    assert text.count('data-label="Reason"') == MAX_REJECTS


def test_timeline_cells_follow_local_midnight_and_daylight_saving(project, repository_project):
    times = ("2026-10-24 21:59", "2026-10-24 22:00", "2026-10-25 00:30", "2026-10-25 01:30")
    log_runs(project, f"ARRAY<TIMESTAMP>{[f'{time}:00' for time in times]}")
    now = datetime(2026, 10, 25, 1, 45, tzinfo=UTC).astimezone(ZoneInfo("Europe/Paris"))
    history = read_history(project.warehouse, repository_project, now, 3)

    def count_runs_by_cell(scale):
        edges = history.scales[scale].edges
        return {f"{edges[index]:%d %H%z}": cell["runs"] for index, cell in history.cells[scale][JOB].items()}

    assert count_runs_by_cell("day") == {"24 00+0200": 1, "25 00+0200": 3}
    assert count_runs_by_cell("hour") == {"24 23+0200": 1, "25 00+0200": 1, "25 02+0200": 1, "25 02+0100": 1}


def test_report_is_written_despite_failing_chart_and_missing_warehouse(project, monkeypatch):
    monkeypatch.setenv("OCEAN_HOME", str(project.temp_directory / "empty"))
    page = project.temp_directory / "new/directory/page.html"
    result = project.run_deploy("report", "--out", page)
    assert result.stdout == f"Wrote {page}\n"
    assert 'the chart "OEE losses" is omitted. config/charts.toml:' in result.stderr
    assert "charts[3].query failed" in result.stderr
    assert ">0 of " in read_page_markup(page)
    assert "could not be read, so they are missing here" in read_page_markup(page)
    assert "There are no uncorrected" not in read_page_markup(page)
    assert "<code>deploy apply</code>" in read_page_markup(page)
    assert "FACT_oee_main" in {entry["name"] for entry in read_page_data(page)["entries"]}


def test_empty_project_writes_small_page_and_keeps_file_mode(project):
    project.run_deploy("init", "--empty", project.temp_directory / "bare")
    project.root, page = project.temp_directory / "bare", project.write_input("page.html", "")
    page.chmod(0o600)
    assert project.run_deploy("report", "--out", page).stderr == ""
    assert "There is no pipeline yet." in read_page_markup(page)
    assert page.stat().st_size < 300_000
    assert page.stat().st_mode & 0o777 == 0o600
    assert "Cannot write" in project.run_deploy("report", "--out", page / "inside.html", exit_code=1).stderr


def test_invalid_configuration_fails_instead_of_reporting_healthy(project):
    project.edit_file("config/feeds/oee.toml", "PL_INDUS_OEE", "PL_NONE")
    assert "has no plan PL_NONE" in project.run_deploy("report", exit_code=1).stderr
