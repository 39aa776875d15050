from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from sandbox.samples.meteologica import TIME_HEADERS, generate_forecast

PREAMBLE = "Content name: France\nUnit: EUR/MWh\nTime zone: CET\nIssue date: 2024-10-26 13:33:00 UTC\n\n"
ROW = "2024-10-27 02:00,UTC+0200,2024-10-27 02:00,UTC+0100,71.25\n"
FILE = f"{PREAMBLE}{TIME_HEADERS},forecast\n{ROW}"
NORMALIZED_CELLS = [
    "2024-10-26 13:33:00+00:00",
    "2024-10-27 02:00:00+02:00",
    "forecast",
    "2024-10-27 02:00:00+01:00",
]


def test_each_time_uses_its_own_offset(project):
    project.land_file("meteologica_france", FILE)
    assert project.read_normalized_rows() == [["7", *NORMALIZED_CELLS, "71.25", "EUR/MWh", ""]]


def test_format_variants_load_the_same_row(project):
    forms = [
        FILE.replace("\n", "\r\n"),
        "Meteologica S.A.\nUpdate id: 42\n" + FILE,
        FILE.replace(",", ";").replace("71.25", "71,25").replace("2024-10-27", "27/10/2024"),
        FILE.replace("2024-10-27 02:00", "27 Oct 2024 2:00 AM"),
        FILE.replace("Unit: ", "Unit:,").replace("date: ", "date,").replace("UTC\n", "UTC,,,\n"),
        FILE.replace("2024-10-26 13:33:00 UTC", "26/10/2024 15:33 UTC+0200"),
        FILE.replace("UTC+0200", "+02:00").replace("UTC+0100", " utc+1"),
        FILE.replace(",forecast", ",perc10,Forecast").replace("71.25", "60,71.25"),
        f"{PREAMBLE}From (UTC),To (UTC),forecast\n2024-10-27,2024-10-27 01:00,71.25\n",
    ]
    project.run_loaders(
        "file",
        "meteologica_france",
        *(project.write_input(f"{n}.csv", f) for n, f in enumerate(forms)),
        "--run",
    )

    expected_times = [datetime(2024, 10, *time, tzinfo=UTC) for time in [(26, 13, 33), (27, 0), (27, 1)]]
    assert project.query_rows("""
        SELECT issued_at, period_start, period_end, value, unit
        FROM ODS.ODS_MET_0000_F001_F_H_meteologica_france
    """) == [(*expected_times, Decimal("71.25"), "EUR/MWh")] * len(forms)


def test_invalid_cells_and_missing_offsets_reject_their_rows(project):
    bad = [("71.25", "high"), ("UTC+0200", ""), ("UTC+0100", "CET"), ("10-27", "13-45"), (".", ",")]
    project.land_file("meteologica_france", FILE + "".join(ROW.replace(*change) for change in bad), "--run")

    assert project.query_column("SELECT price FROM DM.FACT_energy_price_forecast") == [Decimal("71.25")]
    reasons = dict(project.query_rows("SELECT line, reason FROM STG.rejected_rows"))
    assert sorted(reasons) == [8, 9, 10, 11, 12]
    assert "no usable offset" in reasons[9]
    assert "'CET'" in reasons[10]
    assert "has 6 cells" in reasons[12]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Issue date", "Made on", "no issue date after 'Issue date'"),
        (":00 UTC", ":00", "has no UTC offset"),
        ("UTC offset to (UTC+/-hhmm)", "Zone", "lacks 'UTC offset to"),
        (",forecast", ",ENS00", "has no column forecast"),
        (",forecast", ",forecast,Forecast", "two of its columns"),
    ],
)
def test_unknown_layout_fails_the_file(project, old, new, message):
    assert message in project.land_file("meteologica_france", FILE.replace(old, new), exit_code=1).stderr
    assert project.list_bucket_files() == []


@pytest.mark.parametrize(
    ("position", "line"),
    [("Made on", "Made on: {}"), ("4", "Whatever: {}"), ("4", "{}"), ("C4", "2020-01-01 00:00 UTC,x,{},y")],
)
def test_issue_date_position_is_configurable(project, position, line):
    issued = "2024-10-26 13:33:00 UTC"
    path = project.write_input("a.csv", FILE.replace(f"Issue date: {issued}", line.format(issued)))
    project.run_loaders("file", "meteologica_france", path, env={"OCEAN_METEOLOGICA_ISSUE_DATE": position})
    assert project.read_normalized_rows()[0][1:5] == NORMALIZED_CELLS


def test_ensemble_members_are_extracted_from_longer_headers(project):
    text = FILE.replace(",forecast", ",Price ens00 (EUR),ENS 01,average,ECMWF ENS RUN").replace(
        "71.25", "1,,3,00z"
    )
    assert "'ECMWF ENS RUN'" in project.land_file("meteologica_spain_ens", text).stderr
    assert [(row[3], row[5]) for row in project.read_normalized_rows()] == [
        ("ENS00", "1"),
        ("ENS01", ""),
        ("Average", "3"),
    ]


def test_file_with_table_columns_loads_only_the_feed_series(project):
    row = "2024-10-26 13:33:00,2024-10-27 00:00:00,{},2024-10-27 01:00:00,5,EUR/MWh\n"
    text = (
        "issued_at,period_start,series,period_end,value,unit\n" + row.format("Forecast") + row.format("ENS00")
    )
    project.land_file("meteologica_france", text, "--run")

    assert project.query_rows("SELECT period_start, price FROM DM.FACT_energy_price_forecast") == [
        (datetime(2024, 10, 27, tzinfo=UTC), 5)
    ]
    assert project.query_rows("SELECT line, reason FROM STG.rejected_rows") == [
        (3, "series 'ENS00' is none of forecast")
    ]


def configure_france(project, options="", columns="", file_format=""):
    path = "config/feeds/meteologica_france.toml"
    text = (project.root / path).read_text()
    project.write_file(path, f"{text}{options}\n[options.columns]\n{columns}\n[format]\n{file_format}\n")


def query_forecast(project):
    """Return the day and time of each row's issue, start and end in UTC, and its price."""
    rows = project.query_rows(
        "SELECT issued_at, period_start, period_end, price FROM DM.FACT_energy_price_forecast ORDER BY 2"
    )
    return [(*(f"{time:%d %H:%M}" for time in times), str(price.normalize())) for *times, price in rows]


ISSUE = "Issue date: 2024-01-08 06:00:00 UTC\nUnit: EUR/MWh\n\n"
PARIS = 'time_zone = "Europe/Paris"'
UTC_ROWS = "From (UTC),To (UTC),forecast\n2024-01-09 00:00,2024-01-09 01:00,71.25\n"


@pytest.mark.parametrize(
    ("text", "settings", "hint"),
    [
        (ISSUE + UTC_ROWS.replace("forecast", "DayAhead"), {}, None),
        (
            ISSUE + UTC_ROWS.replace("forecast", "Base"),
            {"columns": 'value = "Base"'},
            "options.columns.value",
        ),
        (
            ISSUE + "From (UTC),forecast\n2024-01-09 00:00,71.25\n",
            {"options": "period_minutes = 60"},
            "period_minutes",
        ),
        (ISSUE.replace(":00 UTC", "") + UTC_ROWS, {"options": 'issue_time_zone = "UTC"'}, "issue_time_zone"),
        (
            ISSUE + "Start,End,DayAhead\n2024-01-09 01:00,2024-01-09 02:00,71.25\n",
            {"options": PARIS},
            "options.time_zone",
        ),
        (UTC_ROWS, {"options": 'issue_date = "file name"\nissue_time_zone = "UTC"'}, "options.issue_date"),
        (
            "Meteologica;France\nForecast issued;08/01/2024 07:00\n\nDate;Hour;Price\n09/01/2024;2;71,25\n",
            {
                "options": f'{PARIS}\nissue_date = "Forecast issued"',
                "columns": 'period_start = "Date"\nhour = "Hour"\nvalue = "Price"',
                "file_format": 'date_order = "DMY"',
            },
            "[options.columns]",
        ),
    ],
    ids=[
        "DayAhead",
        "value column",
        "start only",
        "local issue",
        "local times",
        "file name",
        "date and hour",
    ],
)
def test_layout_variant_loads_with_the_option_that_its_error_names(project, text, settings, hint):
    name = "France_202401080600.csv"
    if hint:
        assert hint in project.land_file("meteologica_france", text, name=name, exit_code=1).stderr
    configure_france(project, **settings)
    project.land_file("meteologica_france", text, "--run", name=name)
    assert query_forecast(project) == [("08 06:00", "09 00:00", "09 01:00", "71.25")]


def test_value_column_can_be_mapped_under_headers(project):
    project.edit_file(
        "config/feeds/meteologica_france.toml", "[options]", '[headers]\nBase = "value"\n[options]'
    )
    project.run_deploy("plan")
    project.land_file("meteologica_france", ISSUE + UTC_ROWS.replace("forecast", "Base"), "--run")
    assert query_forecast(project) == [("08 06:00", "09 00:00", "09 01:00", "71.25")]


def test_feed_whose_rows_would_all_miss_dm_fails(project):
    project.edit_file("config/feeds/meteologica_france.toml", 'series = ["forecast"]', 'series = ["Base"]')
    result = project.land_file(
        "meteologica_france", ISSUE + UTC_ROWS.replace("forecast", "Base"), "--run", exit_code=1
    )
    assert "series = 'forecast'" in result.output


@pytest.mark.parametrize("day", [date(2024, 3, 31), date(2024, 10, 27), date(2024, 6, 1)])
@pytest.mark.parametrize("minutes", [15, 60])
def test_every_local_time_notation_gives_the_periods_of_the_vendor_layout(project, day, minutes):
    issued_at = datetime(2024, 1, 8, 6, tzinfo=UTC)
    file = generate_forecast("France", issued_at, days=1, minutes=minutes, first_day=day)
    rows = [line.split(",") for line in file.text.splitlines()[6:]]
    project.land_file("meteologica_france", file.text)
    expected = [
        [datetime.fromisoformat(row[index]) for index in (2, 4)] for row in project.read_normalized_rows()
    ]
    step = timedelta(minutes=minutes)
    for header, columns, format_row in [
        ("From,To", "", lambda number, row: f"{row[0]},{row[2]}"),
        ("From,To", "", lambda number, row: f"{row[0]},{datetime.fromisoformat(row[0]) + step}"),
        ("From", "", lambda number, row: row[0]),
        ("From,Time", 'hour = "Time"', lambda number, row: row[0].replace(" ", ",")),
        ("From,Period", 'hour = "Period"', lambda number, row: f"{day},{number}"),
    ]:
        for path in project.list_bucket_files():
            path.unlink()
        project.discard_edits()
        configure_france(project, f"{PARIS}\nperiod_minutes = {minutes}", columns)
        lines = "".join(f"{format_row(number, row)},1\n" for number, row in enumerate(rows, 1))
        project.land_file("meteologica_france", f"{ISSUE}{header},forecast\n{lines}")
        actual = [
            [datetime.fromisoformat(row[index]) for index in (2, 4)] for row in project.read_normalized_rows()
        ]
        assert actual == expected, header


def test_nonexistent_local_time_rejects_its_row_and_hour_zero_fails_the_file(project):
    configure_france(project, PARIS, 'hour = "Hour"')
    header = f"{ISSUE}From,Hour,forecast\n"
    project.land_file("meteologica_france", f"{header}2024-03-31,02:00,1\n2024-03-31,24,1\n2024-03-31,23,1\n")
    assert ["does not exist" in row[-1] for row in project.read_normalized_rows()] == [True, True, False]
    assert (
        "first_hour = 0"
        in project.land_file("meteologica_france", f"{header}2024-03-31,0,1\n", exit_code=1).stderr
    )


def test_ambiguous_issue_date_follows_the_other_dates_or_fails(project):
    text = FILE.replace("2024-10-26 13:33:00", "01/10/2024 13:33")
    assert "date_order" in project.land_file("meteologica_france", text, exit_code=1).stderr
    project.land_file("meteologica_france", text.replace("2024-10-27", "27/10/2024"), "--run")
    assert query_forecast(project) == [("01 13:33", "27 00:00", "27 01:00", "71.25")]


@pytest.mark.parametrize(
    "text",
    [
        FILE.replace("2024-10-26", "2204-10-26"),
        FILE.replace("2024-10-26 13:33:00 UTC", "26 Oct 2204 3:33 PM UTC+0200"),
        "issued_at,period_start,series,period_end,value,unit\n2204-10-26,2024-10-27,forecast,2024-10-28,5,\n",
    ],
    ids=["ISO", "month name", "table columns"],
)
def test_future_issue_date_fails_the_file(project, text):
    assert "is in the future" in project.land_file("meteologica_france", text, exit_code=1).stderr
    assert project.list_bucket_files() == []
