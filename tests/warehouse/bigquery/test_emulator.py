"""Runs the Meteologica pipeline through Google's clients against the third-party BigQuery emulator."""

import re
import shutil
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from deployer.cli import main as deploy
from loaders.cli import main as loaders
from sandbox.google import GoogleCloud
from sandbox.samples.meteologica import SampleFile, generate_forecast
from sandbox.sftp import serve_sftp
from tests.support import ROOT
from tests.support.emulator import run_emulator
from warehouse import connect

DAY_BEFORE_DST_END = datetime(2024, 10, 26, 5, 33, tzinfo=UTC)  # The forecast day has 25 hours.
FACT_QUERY = (
    "SELECT * EXCEPT (meta_business_date) FROM DM.FACT_energy_price_forecast ORDER BY country, period_start"
)
REJECTS_QUERY = "SELECT feed, line, `column`, value, reason FROM STG.rejected_rows"
LOG_QUERY = "SELECT job_name, meta_step, meta_status, meta_num_lines, meta_error_lines FROM STG.run_jobs "
LOG_QUERY += "JOIN STG.log_tables USING (meta_run_id) ORDER BY job_name, meta_step, meta_num_lines"


@pytest.fixture
def root(tmp_path):
    """A project with only the repository's forecast feeds and their pipeline."""
    root, included_paths = (
        tmp_path / "project",
        re.compile("/common/|meteologica(?!_spain_)|energy_price_forecast"),
    )
    for path in [*ROOT.glob("sql/**/*.sql"), *ROOT.glob("config/feeds/*.toml")]:
        if included_paths.search((file := path.relative_to(ROOT)).as_posix()):
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / file)
    shutil.copy(ROOT / "config/environments.toml", root / "config")
    tables = re.split(r"(?m)^(?=\[)", (ROOT / "config/schedules.toml").read_text())
    pipeline_tables = [table for table in tables if re.match(r"\[+plans\.PL_INDUS_METEOLOGICA", table)]
    (root / "config/schedules.toml").write_text("".join(pipeline_tables))
    return root


def test_emulator_and_embedded_engine_return_the_same_rows(root, tmp_path, monkeypatch):
    def run_in_both(command, *arguments):
        results = {
            env: CliRunner().invoke(command, [*arguments, "--env", env, "-C", str(root)])
            for env in ("dev", "local")
        }
        assert [result.exit_code for result in results.values()] == [0, 0], [
            result.output for result in results.values()
        ]
        return results["dev"]

    def query_both(sql):
        with connect("dev", root) as emulated, connect("local", root) as embedded:
            emulator_result = emulated.query(sql)
            assert emulator_result == embedded.query(sql)
        return emulator_result.rows

    sftp_directory, buckets = tmp_path / "served", tmp_path / "buckets"
    france, italy = (
        generate_forecast(country, DAY_BEFORE_DST_END, days=1) for country in ("France", "Italy")
    )
    france.write(sftp_directory)
    SampleFile(italy.name, re.sub(r"[^,]+\n$", "#VALUE!\n", italy.text), DAY_BEFORE_DST_END).write(
        sftp_directory
    )
    with (
        GoogleCloud(buckets) as google,
        run_emulator(tmp_path / "data", buckets) as url,
        serve_sftp(sftp_directory) as server,
    ):
        settings = {"OCEAN_BIGQUERY_ENDPOINT": url, "OCEAN_HOME": str(tmp_path / "home")}
        for name, value in (google.variables | server.get_variables("meteologica") | settings).items():
            monkeypatch.setenv(name, value)

        run_in_both(deploy, "apply")
        assert len(google.transfers.configs) == 1
        assert "#VALUE!" in run_in_both(loaders, "meteologica", "--run").stderr
        assert len(query_both(FACT_QUERY)) == 25 + 24
        assert len(query_both(REJECTS_QUERY)) == 1
        page = tmp_path / "report.html"
        report_result = CliRunner().invoke(
            deploy, ["report", "--out", str(page), "--env", "dev", "-C", str(root)]
        )
        assert report_result.stderr == ""
        assert '<code class="value">#VALUE!</code>' in page.read_text(encoding="utf-8")

        # Ingest the corrected file without --run, then load it with the scheduled query's SQL.
        italy.write(sftp_directory)
        run_in_both(loaders, "meteologica", "meteologica_italy")
        [schedule] = google.transfers.configs.values()
        with connect("dev", root) as emulated, connect("local", root) as embedded:
            emulated.query(schedule["params"]["query"])
            embedded.query(schedule["params"]["query"].replace("-dev.", "-local."))
        assert len(query_both(FACT_QUERY)) == 25 + 25
        assert {status for _, _, status, _, _ in query_both(LOG_QUERY)} == {"OK"}
        assert "No action required." in run_in_both(deploy, "status").stdout
        assert "No changes" in run_in_both(deploy, "plan", "--exit-code").stdout
