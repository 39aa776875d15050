import operator
from datetime import date
from decimal import Decimal

import gspread
import pytest
import requests
from google.auth.credentials import Credentials

from sandbox.samples import energy
from sandbox.samples.oee import HEADER, TAB, generate_oee_tab
from sandbox.server import Response, disconnect
from sandbox.sheets import BAD_GATEWAY, DIVISION_BY_ZERO, LOADING, Cell, build_percent_cell

OEE_ROWS = "SELECT date, site, oee_ratio FROM DM.FACT_oee_main ORDER BY date, site"
DOMAINS = ("industrial", "sustainability", "robustify")
LEGACY_JOBS = {
    "F006_Gsheet_OEE_TO_BQ",
    "J008_Extraction_til_ODS_GSHEET_WAP_SOLID_FUELS",
    "J009_Extraction_til_ODS_GSHEET_CO2",
    "J011_Extraction_till_ODS_GSHEET_VENDOHM_FORWARDS",
    "J012_Extraction_till_ODS_GSHEET_VENDOHM_SPOT",
    "J013_Extraction_till_ODS_GSHEET_VENDOHM_METEO",
    "J015_Extraction_till_ODS_GSHEET_IRM_HUBS",
    "J016_Extraction_till_ODS_GSHEET_IRM_COUNTER_PARTIES",
    "J017_Extraction_till_ODS_GSHEET_IRM_SITES_HEDGES",
    "J002_ODS_TO_DM_DIM_METEO_INFO",
    "J003_ODS_TO_DM_DIM_ENERGY_PRICE_INFO",
    "J004_ODS_TO_DM_FACT_METEO_DATA",
    "J006_ODS_TO_DM_FACT_CO2_EMISSIONS",
    "J007_ODS_TO_DM_FACT_SOLID_FUEL_WAP",
    "J001_DM_TO_DM_FACT_ENERGY_PRICE_HOURLY",
}


@pytest.fixture
def oee(sheets):
    return sheets.write("sandbox-oee", TAB, generate_oee_tab(date(2024, 1, 1), 2))


def query_batches(project, domain=None):
    return project.query_rows("SELECT feed, row_count, scope FROM STG.V_batches ORDER BY landed_at", domain)


def test_all_nine_sheets_reach_their_tables_across_projects(project, sheets, oee):
    tables = {
        "FACT_solid_fuel_wap": [
            sheets.write("sandbox-solid-fuels", "WAP", energy.generate_solid_fuels(2024))
        ],
        "DIM_energy_price_info": [
            sheets.write("sandbox-vendohm", "Spot", energy.generate_spot_curves()),
            sheets.write("sandbox-vendohm", "Forwards", energy.generate_forward_curves()),
        ],
        "DIM_meteo_info": [sheets.write("sandbox-vendohm", "Meteo", energy.generate_weather_curves())],
        "DIM_irm_hubs": [sheets.write("sandbox-irm", "Hubs", energy.generate_hubs())],
        "DIM_irm_counter_parties": [
            sheets.write("sandbox-irm", "Counter parties", energy.generate_counter_parties())
        ],
        "DIM_irm_sites_hedges": [sheets.write("sandbox-irm", "Sites hedges", energy.generate_hedges())],
    }
    sheets.write("sandbox-co2", "CO2", energy.generate_emissions(2024))
    assert project.run_loaders("sheets", "--run").stderr == ""
    for table, tabs in tables.items():
        assert project.query_rows(f"SELECT COUNT(*) FROM DM.{table}") == [
            (sum(len(tab.rows) - 1 for tab in tabs),)
        ]
    assert project.query_rows("SELECT year, COUNT(*) FROM DM.FACT_co2_emissions GROUP BY year") == [
        (2024, 72)
    ]
    assert len(project.query_rows(OEE_ROWS)) == 8
    logs = (project.query_rows("SELECT job_name FROM STG.run_jobs", domain) for domain in DOMAINS)
    assert {name for log in logs for (name,) in log} >= LEGACY_JOBS
    # The year cell comes with its data, and tabs of one spreadsheet share the request for their titles.
    assert [request.path.count("/values/") for request in sheets.requests].count(1) == 9
    assert len(sheets.requests) == 9 + 5


def test_unformatted_values_are_loaded(project, sheets):
    rows = [
        ["Month", "Site", "Fuel", "Price", "Currency", "Unit"],
        [Cell(45323, "2/1/2024"), "007", "coal", Cell(1.234, "1,23 €")],
        ["01/03/2024", 42, "coal", build_percent_cell(0.875)],
        [date(2024, 4, 1), "x", "coal", "12,5"],
    ]
    sheets.write("sandbox-solid-fuels", "WAP", rows)
    project.run_loaders("sheets", "wap_solid_fuels", "--run")
    assert project.query_rows("SELECT month, site, price FROM DM.FACT_solid_fuel_wap ORDER BY month") == [
        (date(2024, 2, 1), "007", Decimal("1.234")),
        (date(2024, 3, 1), "42", Decimal("0.875")),
        (date(2024, 4, 1), "x", Decimal("12.5")),
    ]


def test_equal_snapshot_is_skipped_but_a_b_a_loads_all_three(project, oee):
    first = oee.rows[3][6]
    for product, title in [(first, "Monday"), (first, "Tuesday"), ("Other", ""), (first, "")]:
        oee.rows[3][6], oee.rows[0][1], oee.rows[4][0] = product, title, title
        project.run_loaders("sheets", "oee")
    assert query_batches(project) == [("oee", 8, None)] * 3


def test_error_cell_is_rejected_with_the_sheet_row_number(project, oee):
    oee.rows[5][HEADER.index("OEE %")] = DIVISION_BY_ZERO
    oee.rows.insert(4, [])
    assert "#DIV/0!" in project.run_loaders("sheets", "oee", "--run").stderr
    assert project.query_rows("SELECT source_name, line, `column` FROM STG.rejected_rows") == [
        (TAB, 7, "oee_ratio")
    ]
    assert len(project.query_rows(OEE_ROWS)) == 7


def test_inserted_column_warns_and_shifts_no_value(project, oee):
    project.run_loaders("sheets", "oee")
    oee.insert_column(5, ["", "", "Shift", "night", "day"])
    assert "no column for 'Shift'" in project.run_loaders("sheets", "oee", "--run").stderr
    rows = project.query_rows("SELECT * FROM ODS.ODS_FIL_0000_F001_F_H_oee")
    assert (len(rows), len({row[:25] for row in rows})) == (16, 8)


def test_cells_outside_the_declared_columns_are_ignored(project, oee):
    oee.insert_column(27, ["", "", "Site", "a pivot table"])
    oee.rows += [["a note"], [*[""] * 27, "total"]]
    assert project.run_loaders("sheets", "oee").stderr == ""
    assert query_batches(project) == [("oee", 8, None)]


def test_missing_column_fails_only_its_sheet(project, sheets, oee):
    oee.rows[2][HEADER.index("Target %")] = "Goal"
    sheets.write("sandbox-irm", "Hubs", energy.generate_hubs())
    assert "lacks 'Target %'" in project.run_loaders("sheets", "oee", "irm_hubs", exit_code=1).stderr
    assert query_batches(project) == [("irm_hubs", 3, None)]


def test_renamed_tab_is_reported_and_resolved_by_gid(project, sheets, oee, monkeypatch):
    oee.title = "OEE 'final'"
    sheets.write("sandbox-oee", "Notes", [["x"]])
    error = project.run_loaders("sheets", "oee", exit_code=1).stderr
    assert "no tab 'OEE (WIP)'" in error and "\"OEE 'final'\" (gid=0)" in error
    monkeypatch.setenv(
        "OCEAN_SHEETS_OEE_ID", "https://docs.google.com/spreadsheets/d/sandbox-oee/edit?gid=0#gid=0"
    )
    assert "reads the tab \"OEE 'final'\"" in project.run_loaders("sheets", "oee").stderr
    assert query_batches(project) == [("oee", 8, None)]


def test_emptied_sheet_is_held_with_or_without_its_header(project, oee):
    for rows_left in (11, 3, 0):
        del oee.rows[rows_left:]
        project.run_loaders("sheets", "oee")
    assert "deploy release" in project.run_deploy("run", "PL_INDUS_OEE", exit_code=1).stderr
    assert project.query_rows("SELECT COUNTIF(state = 'HELD') FROM STG.V_batches") == [(2,)]
    assert len(project.query_rows(OEE_ROWS)) == 8


def test_released_emissions_snapshot_reaches_the_other_project(project, sheets):
    sheets.write("sandbox-co2", "CO2", energy.generate_emissions(2024, 12))
    project.run_loaders("sheets", "co2_emissions")
    sheets.write("sandbox-co2", "CO2", energy.generate_emissions(2024, 1))
    project.run_loaders("sheets", "co2_emissions", "--run", exit_code=1)
    assert project.query_rows("SELECT COUNT(*) FROM DM.FACT_co2_emissions") == [(72,)]
    [(held,)] = project.query_rows(
        "SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'", "sustainability"
    )
    project.run_deploy("release", held)
    project.run_deploy("run", "PL_INDUS_CO2")
    assert project.query_rows("SELECT COUNT(*) FROM DM.FACT_co2_emissions") == [(6,)]


def test_changed_year_cell_creates_a_new_snapshot(project, sheets):
    tab = sheets.write("sandbox-co2", "CO2", energy.generate_emissions(2024, 1))
    for year in (2024, " 2024", 2025):
        tab.rows[0][1] = year
        project.run_loaders("sheets", "co2_emissions")
    tab.rows[0] = ["Year"]
    assert (
        "cell B1 must contain the year" in project.run_loaders("sheets", "co2_emissions", exit_code=1).stderr
    )
    assert [scope for *_, scope in query_batches(project, "sustainability")] == ["2024", "2025"]


def test_local_file_with_a_year_column_must_have_one_year(project):
    text = "year,month,site,scope,emissions_t\n2024,1,A,1,5\n"
    project.run_loaders("file", "co2_emissions", project.write_input("one.csv", text))
    two = project.write_input("two.csv", f"{text}2025,1,A,1,5\n")
    assert "has 2024, 2025" in project.run_loaders("file", "co2_emissions", two, exit_code=1).stderr
    assert query_batches(project, "sustainability") == [("co2_emissions", 1, "2024")]


def test_retries_exceed_a_quota_minute(project, sheets, oee, http_retry_delays):
    sheets.quota = 1
    project.run_loaders("sheets", "oee")
    assert sum(http_retry_delays) >= 60
    assert len(query_batches(project)) == 1


def test_exhausted_quota_aborts_all_feeds_after_bounded_retries(project, sheets, http_retry_delays):
    sheets.quota = 0
    assert "429: Quota exceeded" in project.run_loaders("sheets", exit_code=1).stderr
    assert 60 < sum(http_retry_delays) < 120


@pytest.mark.parametrize("fault", [BAD_GATEWAY, disconnect])
def test_transient_error_is_retried(project, sheets, oee, fault):
    sheets.inject_fault("/values/", fault, times=2)
    project.run_loaders("sheets", "oee")
    assert len(query_batches(project)) == 1


@pytest.mark.parametrize(
    ("inject_error", "message"),
    [
        (
            lambda sheets: sheets.unshared_ids.add("sandbox-oee"),
            "403: The caller does not have permission. Share",
        ),
        (lambda sheets: sheets.spreadsheets.clear(), "404: Requested entity was not found. Check"),
        (lambda sheets: sheets.inject_fault("", BAD_GATEWAY, times=99), "returned HTTP 502. Rerun later"),
        (lambda sheets: sheets.inject_fault("", Response(200, "<html>")), "not JSON"),
    ],
)
def test_api_error_is_explained_and_logged(project, sheets, oee, inject_error, message):
    inject_error(sheets)
    assert message in project.run_loaders("sheets", "oee", exit_code=1).stderr
    assert project.query_rows("SELECT meta_step, meta_status FROM STG.log_tables") == [
        ("Source to Bucket", "ERROR")
    ]


def test_requests_carry_the_credentials_token(project, sheets, oee, monkeypatch):
    class Fixed(Credentials):
        def refresh(self, request):
            self.token = "made-up"

    monkeypatch.setattr("loaders.sources.sheets_api.load_credentials", lambda url, scope: Fixed())
    project.run_loaders("sheets", "oee")
    assert [request.headers["Authorization"] for request in sheets.requests] == ["Bearer made-up"] * 2


def test_fake_server_supports_gspread_render_options_and_open_ranges(sheets):
    class Redirected(requests.Session):
        def request(self, method, url, **options):
            return super().request(
                method, sheets.url + url.removeprefix("https://sheets.googleapis.com"), **options
            )

    sheets.write(
        "k", "It's", [["x", date(2024, 1, 1), "", build_percent_cell(0.875), ""], [], ["y", 1.5], [""]]
    )
    tab = gspread.Client(None, session=Redirected()).open_by_key("k").worksheet("It's")
    assert tab.get("B1:Z") == [["01/01/2024", "", "88 %"], [], ["1,50"]]
    assert tab.batch_get(["A3", "B1:D1", "F9:Z"], value_render_option="UNFORMATTED_VALUE")[:2] == [
        [["y"]],
        [[45292, "", 0.875]],
    ]
    assert tab.get("F9:Z") == [[]]
    sheets.spreadsheets["k"][0].title = "Renamed"
    with pytest.raises(gspread.exceptions.APIError, match="Unable to parse range"):
        tab.get("A1")


def test_missing_oauth_scope_is_reported_once_for_all_feeds(project, sheets):
    sheets.has_sheets_scope = False
    [error] = project.run_loaders("sheets", exit_code=1).stderr.splitlines()
    assert "lack the OAuth scope spreadsheets.readonly" in error and "Share" not in error
    assert len(sheets.requests) == 1


def test_excel_file_in_drive_is_reported_as_such(project, sheets):
    sheets.office_file_ids.add("sandbox-oee")
    assert "an Excel file stored in Drive" in project.run_loaders("sheets", "oee", exit_code=1).stderr


@pytest.mark.parametrize(("row_index", "column"), [(4, "Product"), (4, "OEE %"), (2, "Date")])
def test_calculating_sheet_is_read_again(project, sheets, oee, row_index, column):
    row, index = oee.rows[row_index], HEADER.index(column)
    value, row[index] = row[index], LOADING
    sheets.inject_fault("/values/", lambda: operator.setitem(row, index, value), after=2)
    assert project.run_loaders("sheets", "oee", "--run").stderr == ""
    assert project.query_rows(
        "SELECT COUNT(oee_ratio), COUNTIF(product = 'Soda ash') FROM DM.FACT_oee_main"
    ) == [(8, 4)]


def test_sheet_that_keeps_calculating_fails_with_the_cell(project, oee, http_retry_delays):
    oee.rows[4][HEADER.index("Product")] = LOADING
    assert "cell G5 still shows `Loading...`" in project.run_loaders("sheets", "oee", exit_code=1).stderr
    assert (query_batches(project), sum(http_retry_delays)) == ([], 60)


def test_loading_cell_outside_the_table_is_ignored(project, oee, http_retry_delays):
    oee.rows[0][1] = oee.rows[4][0] = LOADING
    project.run_loaders("sheets", "oee")
    assert (query_batches(project), http_retry_delays) == ([("oee", 8, None)], [])


def test_future_year_fails_the_sheet_and_the_file_unless_allowed(project, sheets):
    sheets.write("sandbox-co2", "CO2", energy.generate_emissions(2199, 1))
    assert "year 2199 is in the future" in project.run_loaders("sheets", "co2_emissions", exit_code=1).stderr
    text = "year,month,site,scope,emissions_t\n2199,1,A,1,5\n"
    assert "year 2199 is in the future" in project.land_file("co2_emissions", text, exit_code=1).stderr
    assert query_batches(project, "sustainability") == []
    project.edit_file("config/feeds/co2_emissions.toml", "[options]", "[options]\nallow_future_year = true")
    project.land_file("co2_emissions", text)
    assert query_batches(project, "sustainability") == [("co2_emissions", 1, "2199")]
