from random import Random

import pytest

from data_ocean.errors import WarehouseError
from loaders.watermarks import format_timestamp
from sandbox.helix import PASSWORD, build_error_response
from sandbox.server import Response, build_json_response
from tests.integration.business.helpers import (
    count_batches,
    query_watermark,
    read_bucket_objects,
    set_watermark,
)

START_TIME = 1_709_287_200  # 2024-03-01 10:00 UTC
HOUR = 3600
HOURLY, RELOAD = "HELIX_INCIDENT", "HELIX_INCIDENT_RELOAD"


def build_ticket(number, modified_at, status="New"):
    return (
        f"INC{number:03}",
        modified_at,
        START_TIME - HOUR,
        status,
        None,
        f"Ticket {number},\r\nwith two lines",
        "Desk",
    )


@pytest.fixture
def form(helix):
    """Ten incidents, an hour apart."""
    form = helix.forms["HPD:Help Desk"]
    form.save_tickets(
        *(build_ticket(n, START_TIME + n * HOUR, "Closed" if n % 2 else "New") for n in range(10))
    )
    return form


def load_incidents(project, *arguments, exit_code=0):
    return project.run_loaders("helix", "helix_incident", *arguments, exit_code=exit_code)


def run_pipeline(project, exit_code=0):
    project.run_deploy("run", "PL_DT_HELIX", exit_code=exit_code)


def query_fact(project):
    return project.query_rows(
        "SELECT id, UNIX_SECONDS(modified_at), status FROM DM.FACT_helix_incident ORDER BY id", "dt"
    )


def list_source_rows(form):
    return sorted((number, modified_at, status) for number, modified_at, _, status, *_ in form.tickets)


def query_row_counts(project):
    return [
        rows for (rows,) in project.query_rows("SELECT row_count FROM STG.V_batches ORDER BY landed_at", "dt")
    ]


def test_all_four_forms_reach_their_facts_and_a_rerun_is_idempotent(project, helix):
    for number, form in enumerate(helix.forms.values()):
        form.save_tickets(build_ticket(number, START_TIME + number))
    project.run_loaders("helix", "--run")
    for number, name in enumerate(["incident", "workorder", "service_req", "case_itsm"]):
        assert project.query_rows(f"SELECT id FROM DM.FACT_helix_{name}", "dt") == [(f"INC{number:03}",)]
        assert query_watermark(project, f"HELIX_{name.upper()}") == START_TIME + number
    assert project.run_loaders("helix").output == ""
    assert (count_batches(project, "dt"), helix.logout_count, helix.tokens) == (4, 2, set())


def test_ticket_edited_between_pages_causes_no_skipped_row(project, helix, form):
    helix.inject_fault(
        "/entry/", lambda: form.save_tickets(build_ticket(0, START_TIME + 20 * HOUR, "Resolved")), after=1
    )
    load_incidents(project, "--limit", 3, "--run")
    assert query_fact(project) == list_source_rows(form)


def test_pagination_handles_more_ties_than_the_maximum_page_size(project, helix, form):
    helix.max_page_size = 4
    form.save_tickets(*(build_ticket(n, START_TIME + 9 * HOUR) for n in range(100, 130)))
    load_incidents(project, "--limit", 500, "--run")
    assert (query_fact(project), query_row_counts(project)) == (list_source_rows(form), [40])


def test_bounded_runs_resume_within_one_second_without_a_pipeline_run(project, form):
    form.tickets = [build_ticket(n, START_TIME) for n in range(10)]
    warnings = [load_incidents(project, "--limit", 2, "--nloop", 2).stderr for _ in range(4)]
    assert ["Run it again" in text for text in warnings] == [True, True, False, False]
    assert (query_row_counts(project), query_watermark(project, HOURLY)) == ([4, 4, 2], None)
    run_pipeline(project)
    assert (query_fact(project), query_watermark(project, HOURLY)) == (list_source_rows(form), START_TIME)


def test_overlap_detects_late_commits_and_edits_in_the_same_second(project, form):
    load_incidents(project)
    form.save_tickets(build_ticket(50, START_TIME + 9 * HOUR - 120))
    load_incidents(project)
    form.save_tickets(build_ticket(9, START_TIME + 9 * HOUR, "Cancelled"))
    load_incidents(project, "--run")
    assert (query_fact(project), query_row_counts(project)) == (list_source_rows(form), [10, 1, 1])


def test_expired_token_is_renewed_and_failed_run_logs_out(project, helix, form):
    helix.inject_fault("/entry/", helix.tokens.clear, after=1)
    helix.inject_fault("/entry/", Response(500), after=4, times=99)
    load_incidents(project, "--limit", 2, exit_code=1)
    assert (query_row_counts(project), helix.logout_count, helix.tokens) == ([], 1, set())
    helix.clear_faults()
    helix.inject_fault("/entry/", helix.tokens.clear, after=1)
    load_incidents(project, "--limit", 2)
    assert query_row_counts(project) == [10]


def test_crash_between_upload_and_registration_loses_no_row(project, form, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("loaders.batch_registry.record_run", interrupt)
        load_incidents(project, exit_code=1)
    assert (len(read_bucket_objects(project, "dt")), query_row_counts(project)) == (2, [])
    form.save_tickets(build_ticket(10, START_TIME + 10 * HOUR))
    load_incidents(project, "--run")
    assert (query_fact(project), query_row_counts(project)) == (list_source_rows(form), [11])


@pytest.mark.parametrize("hours", [pytest.param(-5, marks=pytest.mark.long), 4, 30])
def test_manual_watermark_update_during_a_run_takes_precedence(project, helix, form, hours):
    helix.inject_fault("/entry/", lambda: set_watermark(project, HOURLY, START_TIME + hours * HOUR), after=1)
    load_incidents(project, "--limit", 5, "--run")
    assert (query_fact(project), query_watermark(project, HOURLY)) == (
        list_source_rows(form),
        START_TIME + hours * HOUR,
    )
    load_incidents(project, "--run")
    assert query_row_counts(project) == {-5: [10, 10], 4: [10, 6], 30: [10]}[hours]
    assert query_watermark(project, HOURLY) == START_TIME + max(hours, 9) * HOUR


def test_next_run_advances_the_watermark_after_a_crash_following_the_commit(project, form, monkeypatch):
    from warehouse.embedded.interpreter import Interpreter

    def step(self, statement, step=Interpreter.step):
        if statement.source.text.startswith("UPDATE") and "incremental_loading" in statement.source.text:
            raise WarehouseError("died")
        return step(self, statement)

    with monkeypatch.context() as patch:
        patch.setattr(Interpreter, "step", step)
        load_incidents(project, "--run", exit_code=1)
    assert (query_fact(project), query_watermark(project, HOURLY)) == (list_source_rows(form), None)
    run_pipeline(project)
    assert query_watermark(project, HOURLY) == START_TIME + 9 * HOUR


def test_watermark_stops_before_a_failed_batch_and_its_rows_are_reread(project, form):
    for _ in range(3):
        load_incidents(project, "--limit", 3, "--nloop", 1)
    [(batch, uri)] = project.query_rows(
        "SELECT batch_id, uri FROM STG.batches ORDER BY landed_at LIMIT 1 OFFSET 1", "dt"
    )
    (project.home / "buckets" / uri.removeprefix("gs://")).unlink()
    run_pipeline(project, exit_code=1)
    assert (len(query_fact(project)), query_watermark(project, HOURLY)) == (6, START_TIME + 2 * HOUR)
    project.query_rows(f"CALL STG.release_batch('{batch}', TRUE)", "dt")
    assert "read again" in load_incidents(project, "--run").stderr
    assert (query_fact(project), query_watermark(project, HOURLY)) == (
        list_source_rows(form),
        START_TIME + 9 * HOUR,
    )
    assert query_row_counts(project) == [3, 3, 3, 7]


def test_bounded_reload_resumes_independently_of_the_hourly_load(project, form):
    set_watermark(project, HOURLY, START_TIME + 20 * HOUR)
    reload = "--reload", "--since", "2024-03-01T13:00+01:00", "--where", "'Status' = \"Closed\"", "--limit", 3
    assert "caught up" not in load_incidents(project, *reload, "--nloop", 1, "--run").output
    assert query_watermark(project, RELOAD) == START_TIME + 7 * HOUR
    form.save_tickets(build_ticket(20, START_TIME + 21 * HOUR))
    load_incidents(project)
    assert "the reload has caught up" in load_incidents(project, *reload, "--nloop", 1, "--run").stdout
    assert [number for number, *_ in query_fact(project)] == [
        "INC003",
        "INC005",
        "INC007",
        "INC009",
        "INC020",
    ]
    assert (query_watermark(project, HOURLY), query_watermark(project, RELOAD)) == (
        START_TIME + 21 * HOUR,
        START_TIME + 20 * HOUR,
    )
    load_incidents(project, *reload)
    assert query_row_counts(project) == [3, 1, 1, 4]


def test_legacy_update_statement_and_condition_restart_a_reload(project, form):
    for _ in range(2):
        project.query_rows(
            """UPDATE STG.incremental_loading
             SET meta_last_process_date = '2021-12-22 00:00:00'   --the date that want to reload
            where meta_file_name = 'HELIX_INCIDENT_RELOAD' -- identify the object that want to reload""",
            "dt",
        )
        load_incidents(project, "--reload", "--where", "%20and%20Status=%22Closed%22", "--run")
    assert (query_row_counts(project), {status for *_, status in query_fact(project)}) == ([5, 5], {"Closed"})
    assert (query_watermark(project, HOURLY), query_watermark(project, RELOAD)) == (
        None,
        START_TIME + 9 * HOUR,
    )


def test_changed_condition_restarts_at_the_stored_watermark(project, form):
    set_watermark(project, RELOAD, START_TIME + 2 * HOUR)
    set_watermark(project, HOURLY, START_TIME + 9 * HOUR)
    for status in "Colsed", "Closed":
        assert "has caught up" in load_incidents(project, "--reload", "--where", f'Status="{status}"').stdout
    assert query_row_counts(project) == [0, 4]


def test_rejected_password_is_not_retried_on_status_500(project, helix):
    helix.inject_fault("/login", build_error_response(500, "Authentication failed", 623), times=9)
    assert "Check OCEAN_HELIX_USER" in load_incidents(project, exit_code=1).stderr
    assert len(helix.requests) == 1


def test_ticket_text_round_trips_unchanged(project, form):
    texts = ["Accès refusé", "AccÃ¨s refusÃ©", 'a "b", c;\td', "=1+1", "one\rtwo\nthree", "😀"]
    form.tickets = [(f"INC{n}", START_TIME + n, None, "New", None, text, "") for n, text in enumerate(texts)]
    load_incidents(project, "--run")
    assert project.query_rows("SELECT summary FROM DM.FACT_helix_incident ORDER BY id", "dt") == list(
        zip(texts)
    )


def test_or_in_the_condition_does_not_widen_the_time_range(project, form):
    load_incidents(
        project, "--reload", "--since", "2024-03-01 18:00", "--where", 'Status="Closed" OR Status="New"'
    )
    assert query_row_counts(project) == [2]


@pytest.mark.parametrize(
    "arguments", [("--since", "2024-01-01"), ("--reload", "--where", 'a="1") OR (a="2"')]
)
def test_invalid_reload_options_send_no_request(project, helix, arguments):
    load_incidents(project, *arguments, exit_code=2)
    assert not helix.requests


def test_unsorted_page_fails_the_run(project, helix, form):
    values = [{"Incident Number": n, "Last Modified Date": "2024-03-01T10:00:00.000+0000"} for n in "BA"]
    helix.inject_fault("/entry/", build_json_response({"entries": [{"values": entry} for entry in values]}))
    assert "entry A is out of order" in load_incidents(project, exit_code=1).stderr
    assert query_row_counts(project) == []


def test_unknown_field_fails_one_feed_and_wrong_password_fails_all(project, helix, form, monkeypatch):
    project.edit_file("config/feeds/helix_case_itsm.toml", '"Priority"', '"Priorty"')
    assert "Field does not exist on current form: Priorty" in project.run_loaders("helix", exit_code=1).stderr
    assert query_row_counts(project) == [10]
    helix.requests.clear()
    monkeypatch.setenv("OCEAN_HELIX_PASSWORD", f"{PASSWORD}2")
    assert PASSWORD not in project.run_loaders("helix", exit_code=1).output
    assert len(helix.requests) == 1


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10))
def test_random_edits_limits_and_runs_converge_to_the_source(project, helix, form, seed):
    rng, now = Random(seed), START_TIME + 9 * HOUR

    def edit_tickets():
        nonlocal now
        now += rng.choice([0, 0, 1, 400])
        modified_at = {number: time for number, time, _ in list_source_rows(form)}
        for number in rng.sample(range(25), 3):
            late = now - rng.choice([0, 0, 300])
            form.save_tickets(
                build_ticket(
                    number, max(late, modified_at.get(f"INC{number:03}", 0)), f"Status {rng.random()}"
                )
            )

    for _ in range(8):
        edit_tickets()
        helix.max_page_size = rng.randint(1, 5)
        helix.inject_fault("/entry/", edit_tickets, after=rng.randrange(3))
        bounds = "--limit", rng.randint(1, 4), "--nloop", rng.randint(1, 4)
        load_incidents(project, *bounds, "--as-of", format_timestamp(now), *["--run"] * (rng.random() < 0.2))
    helix.clear_faults()
    load_incidents(project, "--run")
    assert (query_fact(project), query_watermark(project, HOURLY)) == (
        list_source_rows(form),
        form.tickets[-1][1],
    )
