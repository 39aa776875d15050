"""Small forecast files, for tests of the path that all feeds share."""

from datetime import UTC, datetime

from sandbox.samples.meteologica import generate_forecast

PLAN = "PL_INDUS_METEOLOGICA"
JOB = "J001_ODS_TO_DM_FACT_ENERGY_PRICE_FORECAST"
FACT = "SELECT issued_at, period_start, price FROM DM.FACT_energy_price_forecast ORDER BY 1, 2"


def land_issues(project, *days, feed="meteologica_france"):
    """Land one file of 24 rows for each day of January."""
    files = [generate_forecast("France", datetime(2026, 1, day, 5, tzinfo=UTC), days=1) for day in days]
    project.run_loaders("file", feed, *(file.write(project.temp_directory / "files") for file in files))


def list_normalized_files(project):
    uris = project.query_rows("SELECT uri FROM STG.V_batches ORDER BY landed_at")
    return [project.home / "buckets" / uri.removeprefix("gs://") for (uri,) in uris]


def break_transformation(project):
    """Make the fact's procedure fail between its DELETE and its INSERT."""
    file = "sql/procedures/industrial/DM/apply_energy_price_forecast.sql"
    project.edit_file(file, "  INSERT INTO", "  RAISE USING MESSAGE = 'Injected error.';\n  INSERT INTO")
    project.run_deploy("apply")
