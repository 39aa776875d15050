"""A batch whose normalized CSV is missing or damaged is reported, and blocks no other batch."""

from collections import Counter

import pytest

from data_ocean.errors import WarehouseError
from tests.integration.faults import outcome
from tests.integration.faults.pipelines import PIPELINES
from tests.integration.faults.scenarios import run_command, run_successfully
from tests.integration.faults.steps import StepRecorder
from tests.integration.pipelines.forecast_files import FACT, PLAN, land_issues, list_normalized_files

RUN = "deploy", "run", PLAN
# BigQuery allows a table 1,500 loads a day, failed ones included. Cron and the schedule each run hourly.
MAX_LOADS_PER_RUN = 1500 // 48

DAMAGES = {
    "missing": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "truncated after a row": lambda file: file.write_bytes(b"".join(file.read_bytes().splitlines(True)[:-1])),
    "truncated inside a row": lambda file: file.write_bytes(file.read_bytes()[:-5]),
    "doubled": lambda file: file.write_bytes(file.read_bytes() + file.read_bytes().partition(b"\n")[2]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
}


def run_counting_loads(project):
    result = run_command(project, RUN, recorder := StepRecorder())
    return result, sum(step.kind == "EXECUTE" for step in recorder.steps)


def land_copies(project, count):
    land_issues(project, 1)
    text = next((project.temp_directory / "files").iterdir()).read_text()
    for number in range(count - 1):
        project.write_input(f"many/{number:04}.csv", text)
    project.run_loaders("file", "meteologica_france", project.temp_directory / "many")


@pytest.mark.long
@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", PIPELINES)
def test_damaged_batch_is_reported_and_later_batches_load(get_scenario, name, damage, counts):
    scenario = get_scenario(name)
    feed, run = scenario.feed, ("deploy", "run", scenario.pipeline.plans[0])
    pending = "SELECT batch_id, uri FROM STG.V_batches WHERE state = 'PENDING' ORDER BY landed_at"
    with scenario.copy() as project:
        run_successfully(project, scenario.command[:-1])
        batch, uri = project.query_rows(pending, feed.domain)[0]
        run_successfully(project, scenario.deliver(project, 2)[:-1])
        DAMAGES[damage](project.home / "buckets" / uri.removeprefix("gs://"))

        for _ in range(3):
            result = run_command(project, run)
            assert result.exit_code == 1
            assert batch in result.stderr
            states = outcome.count_batch_states(project, feed)
            assert states["ACCEPTED"] == states.total() - 1

        assert states["FAILED"] == 1
        run_successfully(project, run, recorder := StepRecorder())
        assert not any(step.kind == "EXECUTE" for step in recorder.steps)
    counts["damaged"] += 1


@pytest.mark.long
@pytest.mark.parametrize("name", ["helix", "kadiska"])
def test_rows_of_a_lost_batch_are_read_again_from_behind_the_watermark(get_scenario, name):
    scenario = get_scenario(name)
    [fact] = (output.partition(".")[2] for output in scenario.pipeline.outputs)
    rows = f"SELECT * EXCEPT (meta_batch_id, meta_business_date) FROM {fact}"
    with scenario.copy() as project:
        run_successfully(project, scenario.command)
        run_successfully(project, scenario.deliver(project, 2))
        expected = Counter(project.query_rows(rows, "dt"))
    with scenario.copy() as project:
        run_successfully(project, scenario.command[:-1])
        [(uri,)] = project.query_rows("SELECT uri FROM STG.V_batches WHERE state = 'PENDING'", "dt")
        DAMAGES["missing"](project.home / "buckets" / uri.removeprefix("gs://"))
        command = scenario.deliver(project, 2)

        assert [run_command(project, command).exit_code for _ in range(4)] == [1, 1, 1, 0]

        assert Counter(project.query_rows(rows, "dt")) == expected
        assert project.query_rows("SELECT SUM(failed_batches) FROM STG.V_status", "dt") == [(0,)]


def test_previously_failed_batch_is_retried_once_per_run(project):
    land_issues(project, 1, 2, 3)
    for file in list_normalized_files(project)[:2]:
        file.unlink()
    run_counting_loads(project)
    assert len(project.query_rows(FACT)) == 24
    assert run_counting_loads(project)[1] == 2


@pytest.mark.long
def test_emptied_bucket_stays_within_the_load_quota_and_ends_failed(project, repository_project):
    land_copies(project, 40)
    for file in list_normalized_files(project):
        file.unlink()
    land_issues(project, 2)
    for _ in range(20):
        result, loads = run_counting_loads(project)
        assert loads <= MAX_LOADS_PER_RUN
        if result.exit_code == 0:
            break
    assert outcome.count_batch_states(project, repository_project.feeds["meteologica_france"]) == {
        "FAILED": 40,
        "ACCEPTED": 1,
    }
    assert len(project.query_rows(FACT)) == 24


@pytest.mark.long
def test_a_thousand_missing_files_stay_within_the_load_quota(project):
    land_copies(project, 1000)
    for file in list_normalized_files(project):
        file.unlink()
    for _ in range(3):
        assert run_counting_loads(project)[1] <= MAX_LOADS_PER_RUN


class Outage(StepRecorder):
    def __init__(self, message):
        super().__init__()
        self.message = message

    def before(self, step):
        if step.kind == "EXECUTE":
            raise WarehouseError(self.message)


def test_outage_counts_against_no_file(project):
    land_issues(project, 1)
    for message in [
        "An internal error occurred and the request could not be completed.",
        "Error encountered during execution. Retrying may solve the problem.",
        "Quota exceeded: Your table exceeded quota for imports or query appends per table.",
        "Too many concurrent WRITE_TRUNCATE jobs on the same table.",
        "Destination deleted/expired during operation.",
        "VPC Service Controls: Request is prohibited by organization's policy.",
    ]:
        assert message in run_command(project, RUN, Outage(message)).stderr
    assert project.query_rows("SELECT state, failures FROM STG.V_batches") == [("PENDING", 0)]


@pytest.mark.parametrize("leftover", ["normalized CSV", "original"])
def test_partial_object_of_killed_loader_does_not_block_rerun(project, leftover):
    land_issues(project, 1)
    [normalized_file] = list_normalized_files(project)
    project.query_rows("DELETE FROM STG.batches WHERE TRUE")
    (
        normalized_file
        if leftover == "normalized CSV"
        else next((normalized_file.parent / "Archive").iterdir())
    ).write_text("half")

    land_issues(project, 1)

    [landed] = list_normalized_files(project)
    assert len(landed.read_text().splitlines()) == 25
    assert any(file.stat().st_size > 4 for file in (normalized_file.parent / "Archive").iterdir())
