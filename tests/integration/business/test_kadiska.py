import json
import time

import pytest

from loaders.spool import Spool
from loaders.watermarks import format_timestamp
from sandbox.kadiska import build_error_response
from tests.integration.business.helpers import count_batches, query_watermark, set_watermark

START_TIME = 1_709_287_200  # 2024-03-01 10:00 UTC
HOUR = 3600


def build_page_view(hour, site="Lyon", microseconds=1_000_000):
    return {
        "time": START_TIME + int(hour * HOUR),
        "site_name": site,
        "watcher_name": "Intranet",
        "pages": 1,
        "requests": 9,
        "lcp": microseconds,
    }


@pytest.fixture(autouse=True)
def add_page_views(project, kadiska, monkeypatch):
    monkeypatch.setenv("OCEAN_KADISKA_FIRST_HOURS", "4")
    kadiska.max_page_size = 2
    kadiska.events = [
        build_page_view(0),
        build_page_view(0.9, microseconds=2_500_000),
        build_page_view(0, None),
        build_page_view(0, "Milan"),
        build_page_view(1),
        build_page_view(2.1),
    ]


def load_hours(project, hour, *arguments, exit_code=0):
    return project.run_loaders(
        "kadiska", "--as-of", format_timestamp(START_TIME + int(hour * HOUR)), *arguments, exit_code=exit_code
    )


def query_page_counts(project):
    sql = "SELECT EXTRACT(HOUR FROM window_start) - 10, site, pages FROM DM.FACT_kadiska_rum ORDER BY 1, 2"
    return project.query_rows(sql, "dt")


def test_closed_hours_load_despite_page_limit_rate_limit_and_token_expiry(project, kadiska):
    kadiska.inject_fault("/query", build_error_response(429, "Too many requests"), after=2, times=6)
    kadiska.inject_fault("/query", kadiska.tokens.clear, after=9)
    load_hours(project, 2.5, "--run")
    assert query_page_counts(project) == [(0, None, 1), (0, "Lyon", 2), (0, "Milan", 1), (1, "Lyon", 1)]
    assert project.query_rows("SELECT MAX(page_load_ms) FROM DM.FACT_kadiska_rum", "dt") == [(1750.0,)]
    assert query_watermark(project, "KADISKA_RUM") == START_TIME + 2 * HOUR
    kadiska.requests.clear()
    load_hours(project, 2.9)
    assert count_batches(project, "dt") == 1
    hours = {json.loads(query.body)["begin"] // 1000 for query in kadiska.requests[1:]}
    assert hours == {START_TIME - HOUR, START_TIME, START_TIME + HOUR}


def test_reread_hour_is_replaced_even_if_empty(project, kadiska):
    load_hours(project, 2, "--run")
    kadiska.events = [build_page_view(0), build_page_view(0.5), build_page_view(0.6), build_page_view(2.1)]
    load_hours(project, 3, "--run")
    assert query_page_counts(project) == [(0, "Lyon", 3), (2, "Lyon", 1)]
    project.run_deploy("run", "PL_DT_KADISKA", "--reload")
    assert query_page_counts(project) == [(0, "Lyon", 3), (2, "Lyon", 1)]


def test_late_group_that_shifts_pages_is_loaded_once(project, kadiska):
    kadiska.inject_fault("/query", lambda: kadiska.events.append(build_page_view(0, "Brussels")), after=1)
    load_hours(project, 1, "--reload", "--since", format_timestamp(START_TIME), "--run")
    assert query_page_counts(project) == [(0, None, 1), (0, "Brussels", 1), (0, "Lyon", 2), (0, "Milan", 1)]


def test_bounded_reload_does_not_change_the_hourly_watermark(project):
    set_watermark(project, "KADISKA_RUM", START_TIME + 3 * HOUR)
    reload = "--reload", "--since", format_timestamp(START_TIME + 60), "--nloop", 2
    assert "Run it again" in load_hours(project, 3, *reload).stderr
    assert "has caught up" in load_hours(project, 3, *reload, "--run").stdout
    assert [hour for hour, *_ in query_page_counts(project)] == [0, 0, 0, 1, 2]
    assert (
        query_watermark(project, "KADISKA_RUM")
        == query_watermark(project, "KADISKA_RUM_RELOAD")
        == START_TIME + 3 * HOUR
    )


def test_null_and_empty_groups_are_merged_and_inclusive_end_counts_once(project, kadiska, monkeypatch):
    monkeypatch.setenv("OCEAN_KADISKA_END_IS_INCLUSIVE", "true")
    kadiska.is_end_inclusive, kadiska.max_page_size = True, 9
    kadiska.events = [
        build_page_view(0, None),
        build_page_view(0, "", 4_000_000),
        build_page_view(0, "", 4_000_000),
        build_page_view(1),
    ]
    load_hours(project, 2, "--run")
    assert query_page_counts(project) == [(0, None, 3), (1, "Lyon", 1)]
    assert project.query_rows("SELECT page_load_ms FROM DM.FACT_kadiska_rum WHERE site IS NULL", "dt") == [
        (3000.0,)
    ]


def test_slow_reload_does_not_override_a_later_hourly_read(project, kadiska, monkeypatch):
    now = int(time.time())
    kadiska.events = [{**build_page_view(0), "time": now - HOUR}]

    def run_hourly_load(*arguments, extract=Spool.build_extract, **options):
        monkeypatch.setattr(Spool, "build_extract", extract)
        kadiska.events *= 2
        project.run_loaders("kadiska")
        return extract(*arguments, **options)

    monkeypatch.setattr(Spool, "build_extract", run_hourly_load)
    project.run_loaders("kadiska", "--reload", "--since", format_timestamp(now - HOUR), "--run")
    assert [count for *_, count in query_page_counts(project)] == [2]


def test_error_body_with_status_200_fails_the_hour(project, kadiska):
    kadiska.inject_fault("/query", build_error_response(200, "Query timed out"), after=3)
    assert "returned HTTP 200: Query timed out" in load_hours(project, 2, exit_code=1).stderr
    assert count_batches(project, "dt") == 0


def test_hour_over_the_maximum_offset_fails(project, monkeypatch):
    monkeypatch.setattr("loaders.sources.kadiska_api.MAX_ROWS", 2)
    assert (
        "the hour from 2024-03-01T10:00:00Z: it has over 2 rows" in load_hours(project, 2, exit_code=1).stderr
    )


def test_mean_load_time_covers_only_page_views(project, kadiska):
    kadiska.events = [
        build_page_view(0, microseconds=2_000_000),
        build_page_view(0, microseconds=0) | {"pages": 0},
    ]
    load_hours(project, 1, "--run")
    assert project.query_rows("SELECT pages, page_load_ms FROM DM.FACT_kadiska_rum", "dt") == [(1, 2000.0)]


def test_sampled_response_fails_unless_allowed(project, kadiska):
    kadiska.forces_sampling = True
    assert "returned sampled values" in load_hours(project, 2, exit_code=1).stderr
    assert count_batches(project, "dt") == 0
    project.edit_file("config/feeds/kadiska_rum.toml", "[options]", "[options]\nallow_sampling = true")
    load_hours(project, 2)
    assert count_batches(project, "dt") == 1
