import os
import subprocess
import sys

from tests.deployer.report.page_parsing import read_page_data
from tests.support import ROOT
from warehouse import connect


def test_demo_loads_every_feed_and_is_idempotent(tmp_path, monkeypatch, repository_project):
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path))

    def run_demo():
        demo = subprocess.run(
            [sys.executable, "-m", "sandbox", "demo"],
            cwd=ROOT,
            env=os.environ,
            capture_output=True,
            text=True,
        )
        assert demo.returncode == 0, demo.stdout + demo.stderr
        with connect("local", ROOT) as warehouse:
            query = "SELECT feed, batch_id FROM STG.batches"
            domains = {feed.domain for feed in repository_project.feeds.values()}
            return demo.stdout, sorted(
                row for domain in domains for row in warehouse.query(query, domain=domain).rows
            )

    output, batches = run_demo()
    assert "$ loaders meteologica --run" in output
    assert {"DE", "ES", "FR", "IT"} <= {line[:2] for line in output.splitlines() if "EUR/MWh" in line}
    assert {feed for feed, _ in batches} == set(repository_project.feeds)
    assert "Reverted 1 batch." in output
    assert "HELD  J015_Extraction_till_ODS_GSHEET_IRM_HUBS" in output
    assert "No action required." in output
    assert "WARNING" not in output  # The sample data passes the assertions.
    assert f"Open {(tmp_path / 'report.html').as_uri()}\n" in output
    charts = read_page_data(tmp_path / "report.html")["charts"]
    assert charts
    assert [chart["title"] for chart in charts if not chart["series"]] == []
    assert run_demo()[1] == batches
