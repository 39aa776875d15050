from decimal import Decimal

import pytest

from loaders.sources.bw import parse_month
from sandbox.samples.business import DELIVERY_HEADER, generate_extractions
from sandbox.server import Response, build_json_response
from sandbox.xtract import PASSWORD, Extraction
from tests.integration.business.helpers import count_batches, query_logged_errors, read_bucket_objects

EXTRACTION = "TALEND_LOCAL_QVBW_QRY_MVSDSO57_0002"
CURRENT = "ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002"


@pytest.fixture
def months(xtract):
    """The rows in BW, by month."""
    rows = {month: build_items(month, 4) for month in ("202401", "202402")}
    xtract.extractions[EXTRACTION] = Extraction(DELIVERY_HEADER, lambda month: rows.get(month, []))
    return rows


def build_items(month, count):
    return [(month, f"{month}{n}", "000010", "Silica", "FR10", "0000004711", "1", "KG") for n in range(count)]


def load_deliveries(project, *arguments, first="202401", last="202402", exit_code=0):
    return project.run_loaders(
        "bw", "bw_deliveries", "--from", first, "--to", last, *arguments, exit_code=exit_code
    )


def count_items_by_month(project):
    return dict(
        project.query_rows(f"SELECT calmonth, COUNT(*) FROM {CURRENT} GROUP BY calmonth", "marketing")
    )


def list_requested_runs(xtract):
    runs = [request for request in xtract.requests if request.path.startswith("/run/")]
    return [
        (run.path.split("/")[2][13:15], run.query["YYYYMM_Start"], run.query["YYYYMM_End"]) for run in runs
    ]


def test_default_months_use_the_environment_time_zone(project, xtract):
    xtract.extractions = generate_extractions("LOCAL", 3, 2)
    project.run_loaders("bw", "--as-of", "2023-12-31T23:30Z")
    assert list_requested_runs(xtract) == [
        ("QV", "202312", "202312"),
        ("QV", "202401", "202401"),
        ("DI", "202312", "202312"),
    ]
    assert {name.rpartition("/")[0] for name in read_bucket_objects(project, "marketing")} == {
        EXTRACTION,
        f"{EXTRACTION}/Archive",
    }


def test_long_reload_requests_one_month_at_a_time(project, xtract):
    xtract.extractions = generate_extractions("LOCAL", 3, 0)
    load_deliveries(project, "--run", first="202307", last="202402")
    assert count_items_by_month(project) == {
        str(month): 3 for month in (*range(202307, 202313), 202401, 202402)
    }
    load_deliveries(project, first="202307", last="202402")
    assert count_batches(project, "marketing") == 8


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("disconnect", "returned no complete response"),
        ("short body", "counted 8 rows, but 4 arrived"),
        ("error text", "ended as FinishedErrors. System.OutOfMemoryException"),
        ("truncated last row", "is truncated inside a row"),
    ],
)
def test_response_truncated_after_status_200_replaces_nothing(project, xtract, months, fault, message):
    load_deliveries(project)
    # The first half of the new response equals the previous batch.
    months.update({"202401": build_items("202401", 8), "202402": build_items("202402", 5)})
    xtract.stream_faults["202401"] = fault
    assert message in load_deliveries(project, "--run", exit_code=1).stderr
    assert count_items_by_month(project) == {"202401": 4, "202402": 5}
    assert len(read_bucket_objects(project, "marketing")) == 3 * 2
    [logged] = query_logged_errors(project, "marketing")
    assert message in logged


def test_short_first_response_stores_nothing(project, xtract, months):
    xtract.stream_faults["202401"] = "short body"
    load_deliveries(project, last="202401", exit_code=1)
    assert read_bucket_objects(project, "marketing") == {}


def test_empty_past_month_is_held_and_affects_only_itself(project, months):
    load_deliveries(project)
    del months["202402"]
    result = load_deliveries(project, "--run", first="202312", exit_code=1)
    assert count_items_by_month(project) == {"202401": 4, "202402": 4}
    [(held,)] = project.query_rows("SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'", "marketing")
    project.run_deploy("release", held)
    assert count_items_by_month(project) == {"202401": 4}
    assert result.stderr.count("BW has no rows for this month") == 2
    months["202402"] = build_items("202402", 4)
    load_deliveries(project, "--run")
    assert count_items_by_month(project) == {"202401": 4, "202402": 4}


def test_empty_current_month_does_not_warn(project, months):
    assert load_deliveries(project, "--as-of", "2024-03-01T05:00+01:00", last="202403").stderr == ""


def test_sap_values_are_normalized_and_totals_are_rejected(project, months):
    months["202401"] = [
        ("01.2024", "0080000001", "000010", "Not assigned", "FR10", "#", "12.50-", "KG"),
        ("01.2024", "0080000001", "000020", "Total", "FR10", "0000004711", "1,234.5", "KG"),
        ("01.2024", "0080000001", "000020", "Total", "Result", "", "1,234.5", "KG"),
        ("01.2024", "0080000001", "Résultat", "", "", "", "1,222", "KG"),
        ("01.2024", "0080000002", "000010", "Silica", "FR10", "", "X", "*"),
        ("Overall Result", "", "", "", "", "", "*", ""),
    ]
    load_deliveries(project, "--run", last="202401")
    assert project.query_rows(
        f"SELECT calmonth, delivery, gbu, ship_to, quantity FROM {CURRENT} ORDER BY 5", "marketing"
    ) == [
        ("202401", "0080000002", "Silica", None, None),
        ("202401", "0080000001", None, None, Decimal("-12.5")),
        ("202401", "0080000001", "Total", "0000004711", Decimal("1234.5")),
    ]
    rejected = project.query_rows("SELECT line, reason FROM STG.rejected_rows ORDER BY line", "marketing")
    assert rejected == [(4, "a totals row"), (5, "a totals row"), (7, "a totals row")]


@pytest.mark.parametrize(
    ("text", "month"),
    [
        *((text, "202410") for text in ("202410", " 10.2024", "2024-10", "OCT 2024", "2024-10-01 00:00:00")),
        ("1/2024", "202401"),
        *((text, None) for text in ("2024.1", "20241", "202413", "102024", "2024-10-15", "000000", "")),
    ],
)
def test_parse_month_accepts_sap_and_spreadsheet_formats(text, month):
    assert parse_month(text) == month


def test_escape_character_and_count_includes_header_settings(project, xtract, monkeypatch):
    row = r'202401,1,10,"Soda \"A\", B","C:\\",,1,KG'
    body = f"{','.join(DELIVERY_HEADER)}\r\n{row}\r\n"
    xtract.inject_fault("/run/", Response(200, body, headers={"X-XU-Timestamp": "2024-03-01_04:00:07.120"}))
    xtract.inject_fault("/status/", Response(200, "FinishedNoErrors"))
    xtract.inject_fault("/logs/", build_json_response({"rowCount": 2}))
    monkeypatch.setenv("OCEAN_XTRACT_ESCAPE_CHARACTER", "\\")
    monkeypatch.setenv("OCEAN_XTRACT_COUNT_INCLUDES_HEADER", "true")
    load_deliveries(project, "--run", last="202401")
    assert project.query_rows(f"SELECT gbu, plant FROM {CURRENT}", "marketing") == [('Soda "A", B', "C:\\")]
    assert body.encode() in read_bucket_objects(project, "marketing").values()


def test_rows_of_an_unrequested_month_fail_the_request(project, months):
    months["202401"] += months["202402"]
    assert "sent rows of 202402" in load_deliveries(project, last="202401", exit_code=1).stderr
    assert count_batches(project, "marketing") == 0


def test_run_is_cancelled_after_the_polling_timeout(project, xtract, months, http_retry_delays):
    xtract.polls_while_running = 1000
    assert "still running" in load_deliveries(project, last="202401", exit_code=1).stderr
    assert [run.state for run in xtract.runs.values()] == ["Cancelled"]
    assert sum(http_retry_delays) > 300


@pytest.mark.parametrize(
    ("path", "response", "message"),
    [
        ("/run/", Response(500, "RFC logon failed"), "returned HTTP 500: RFC logon failed"),
        ("/run/", Response(404), f"has the extraction {EXTRACTION}"),
        ("/run/", Response(200, "<html>"), "no X-XU-Timestamp"),
        ("/logs/", Response(404), "cannot be verified"),
        ("/logs/", Response(200, "{}"), "has no rowCount"),
    ],
)
def test_unverifiable_run_is_not_landed(project, xtract, months, path, response, message):
    xtract.inject_fault(path, response, times=9)
    xtract.inject_fault("/", response, times=9 * (response.status == 404 and path == "/run/"))
    assert message in load_deliveries(project, last="202401", exit_code=1).stderr
    assert count_batches(project, "marketing") == 0


def test_wrong_password_is_not_retried_or_printed(project, xtract, months, monkeypatch):
    monkeypatch.setenv("OCEAN_XTRACT_PASSWORD", f"{PASSWORD}!")
    output = project.run_loaders("bw", exit_code=1).output
    assert "Check OCEAN_XTRACT_USER and OCEAN_XTRACT_PASSWORD" in output
    assert PASSWORD not in output
    assert len(xtract.requests) == 1


@pytest.mark.parametrize(
    "arguments",
    [("--from", "202401"), ("--from", "202413", "--to", "202501"), ("--from", "202402", "--to", "202401")],
)
def test_invalid_month_range_is_a_usage_error(project, xtract, arguments):
    assert "--from" in project.run_loaders("bw", *arguments, exit_code=2).stderr
    assert not xtract.requests


def query_quantities(project):
    return project.query_rows(f"SELECT DISTINCT quantity FROM {CURRENT}", "marketing")


def test_request_overrides_the_server_decimal_separator(project, xtract, months):
    xtract.decimal_separator = ","
    months["202401"] = [(*row[:6], "12.500", "KG") for row in months["202401"]]
    load_deliveries(project, "--run", last="202401")
    assert query_quantities(project) == [(Decimal("12.5"),)]


@pytest.mark.parametrize("version", [(6, 4), (6, 3), (5, 21)])
def test_reload_bypasses_the_result_cache_on_every_server_version(project, xtract, months, version):
    xtract.version, xtract.caches_results = version, True
    load_deliveries(project, last="202401")
    months["202401"] = [(*row[:6], "7", "KG") for row in months["202401"]]
    load_deliveries(project, "--run", last="202401")
    assert query_quantities(project) == [(7,)]


@pytest.mark.parametrize(
    ("version", "fault"),
    [((6, 3), "short body"), ((6, 2), "disconnect"), ((6, 2), "error text"), ((6, 2), "truncated last row")],
)
def test_truncated_response_of_an_old_server_is_not_landed(project, xtract, months, version, fault):
    xtract.version, xtract.stream_faults = version, {"202401": fault}
    load_deliveries(project, exit_code=1)
    assert project.query_rows("SELECT scope FROM STG.batches", "marketing") == [("202402",)]


def test_month_parameter_names_are_a_feed_option(project, xtract, months):
    extraction = xtract.extractions[EXTRACTION]
    xtract.extractions[EXTRACTION] = extraction._replace(month_parameters=("ZMONTH_LOW", "ZMONTH_HIGH"))
    assert "ZMONTH_LOW and ZMONTH_HIGH are mandatory" in load_deliveries(project, exit_code=1).stderr
    option = 'month_parameters = ["ZMONTH_LOW", "ZMONTH_HIGH"]'
    project.edit_file("config/feeds/bw_deliveries.toml", "[options]", f"[options]\n{option}")
    load_deliveries(project, "--run")
    assert count_items_by_month(project) == {"202401": 4, "202402": 4}


def test_echoed_authorization_header_is_redacted(project, xtract, months):
    xtract.inject_fault("/run/", lambda: Response(400, str(xtract.requests[-1].headers["Authorization"])))
    output = load_deliveries(project, "--debug", last="202401", exit_code=1).output
    [logged_error] = query_logged_errors(project, "marketing")
    assert logged_error.endswith("returned HTTP 400: Basic ***.")
    assert xtract.requests[-1].headers["Authorization"].split()[1] not in output
