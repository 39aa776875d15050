"""Each kind of feed, in each common file variant, through `loaders file --run` and `deploy sql`."""

import csv
import gzip
from collections import defaultdict
from datetime import date, datetime
from io import BytesIO, StringIO

import pytest
import xlsxwriter

from data_ocean.config.feeds import load_feed
from sandbox.samples.business import DELIVERY_HEADER
from sandbox.samples.energy import PRICE_HEADER
from sandbox.samples.meteologica import TIME_HEADERS
from sandbox.samples.oee import HEADER as OEE_HEADER

DAYS = date(2024, 2, 1), date(2024, 12, 1)
TIMES = datetime(2024, 1, 31, 14, 30), datetime(2024, 2, 1, 9, 5)
NAMES = "Göteborg – L’Œuf à 5 €", 'Saint-Fons, "Rhône";\nsud'
NUMBERS = 1234.5, -5.75
EXPECTED_DAYS, EXPECTED_NUMBERS = ["2024-02-01", "2024-12-01"], ["1234.5", "-5.75"]
EXPECTED_TIMES = ["2024-01-31T14:30:00+00:00", "2024-02-01T09:05:00+00:00"]
RECORDS = list(zip(DAYS, TIMES, NAMES, NUMBERS, strict=True))

# By feed: the title rows, the header, the data rows, and the expected values of some ODS columns.
SAMPLES = {
    "meteologica_france": (
        [["Unit: €/MWh"], ["Issue date: 2024-01-30 13:33:00 UTC"], []],
        [*TIME_HEADERS.split(","), "forecast"],
        [[time, "UTC+0000", time, "UTC-0100", number] for _, time, _, number in RECORDS],
        {"period_start": EXPECTED_TIMES, "value": EXPECTED_NUMBERS, "unit": ["€/MWh"] * 2},
    ),
    "co2_emissions": (
        [["Année", 2024], []],
        ["Month", "Site", "Scope", "Emissions (t)"],
        [[day.month, name, "Scope 1", number] for day, _, name, number in RECORDS],
        {"year": [2024] * 2, "month": [2, 12], "site": list(NAMES), "emissions_t": EXPECTED_NUMBERS},
    ),
    "oee": (
        [["", "OEE; all sites"], []],
        ["", *filter(None, OEE_HEADER)],
        [
            ["", day, "Soda", "S", "U1", "", "Ash", 1500, 1400, n, 0.85, 0.9, "t", name]
            for day, _, name, n in RECORDS
        ],
        {"date": EXPECTED_DAYS, "production_volume": EXPECTED_NUMBERS, "comment": list(NAMES)},
    ),
    "wap_solid_fuels": (
        [["Weighted average prices"], []],
        ["Month", "Site", "Fuel", "Price", "Currency", "Unit"],
        [[day, name, "Coke", number, "EUR", "t"] for day, _, name, number in RECORDS],
        {"month": EXPECTED_DAYS, "site": list(NAMES), "price": EXPECTED_NUMBERS},
    ),
    "energy_prices": (
        [],
        PRICE_HEADER,
        [["spot", "00101", time, number, "€", "MWh"] for _, time, _, number in RECORDS],
        {"curve_id": ["00101"] * 2, "period_start": EXPECTED_TIMES, "price": EXPECTED_NUMBERS},
    ),
    "bw_deliveries": (
        [],
        DELIVERY_HEADER,
        [
            ["202401", "0080001", f"0000{day:%m}", "Soda", "FR01", name, n, "KG"]
            for day, _, name, n in RECORDS
        ],
        {"delivery_item": ["000002", "000012"], "ship_to": list(NAMES), "quantity": EXPECTED_NUMBERS},
    ),
    "sfc_case": (
        [],
        ["Id", "Case Number", "Created Date", "Closed Date", "Status", "Type", "Reason", "Subject", "GBU"],
        [[f"500{day:%m}", "00001020", time, "", "New", "", "", name] for day, time, name, _ in RECORDS],
        {"case_number": ["00001020"] * 2, "created_date": EXPECTED_TIMES, "subject": list(NAMES)},
    ),
    "helix_incident": (
        [],
        [
            "Incident Number",
            "Last Modified Date",
            "Submit Date",
            "Status",
            "Priority",
            "Description",
            "Assigned Group",
        ],
        [[f"INC{day:%m}", time, time, "New", "Low", name, "Network"] for day, time, name, _ in RECORDS],
        {"id": ["INC02", "INC12"], "modified_at": EXPECTED_TIMES, "summary": list(NAMES)},
    ),
}
FAST_FEEDS = "meteologica_france", "co2_emissions", "oee"


def format_locale_value(cell, date_format="%Y-%m-%d", separators=("", ".")):
    if isinstance(cell, date):
        return cell.strftime(f"{date_format} %H:%M" if isinstance(cell, datetime) else date_format)
    if isinstance(cell, float):
        return f"{cell:,}".translate({ord(","): separators[0], ord("."): separators[1]})
    return cell


def build_csv(rows, *, prefix="", date_format="%Y-%m-%d", separators=("", "."), **dialect):
    csv.writer(file := StringIO(), **dialect).writerows(
        [format_locale_value(cell, date_format, separators) for cell in row] for row in rows
    )
    return prefix + file.getvalue()


def build_workbook(rows, **options):
    with xlsxwriter.Workbook(file := BytesIO(), {"default_date_format": "d/m/yy", **options}) as workbook:
        workbook.add_worksheet("Read me").write("A1", "Do not rename the columns.")
        tab = workbook.add_worksheet()
        for number, row in enumerate(rows):
            tab.write_row(number, 0, row)
    return file.getvalue()


def build_variants(title_rows, header, rows):
    table, french = (
        [*title_rows, header, *rows],
        {"date_format": "%d/%m/%Y", "separators": ("\xa0", ","), "delimiter": ";"},
    )
    padded = [[*row, *[""] * (len(header) - len(row))] for row in table]
    return {
        "ragged": build_csv(table, lineterminator="\n"),
        "Excel's CSV UTF-8": build_csv(padded).encode("utf-8-sig"),
        "French Excel's CSV": build_csv(padded, **french).encode("cp1252"),
        "Excel's Unicode text": build_csv(padded, delimiter="\t").encode("utf-16"),
        "German": build_csv(padded, date_format="%d.%m.%Y", separators=(".", ","), delimiter=";"),
        "British": build_csv(padded, date_format="%d %b %Y", separators=(",", ".")),
        "separator named": build_csv(table, prefix="sep=;\r\n", **french),
        "all quoted": build_csv(table, quoting=csv.QUOTE_ALL),
        "padded": build_csv([*row, "", ""] for row in padded),
        "empty rows": build_csv(
            [*title_rows, header, [], rows[0], [""] * len(header), [" "], rows[1], [], []]
        ),
        "header retyped": build_csv([*title_rows, [f" {name.upper()} " for name in header], *rows]),
        "columns reversed": build_csv(
            [*title_rows, *([*row[:1], *row[:0:-1]] for row in padded[len(title_rows) :])]
        ),
        "NUL": build_csv(padded).removesuffix("\r\n") + "\0\r\n",
        "gzip": gzip.compress(build_csv(padded, lineterminator="\n").encode()),
        "xlsx": build_workbook(table),
        "xlsx of an old Mac": build_workbook(table, date_1904=True),
        "xlsx of text": build_workbook(
            [[format_locale_value(cell, "%d/%m/%Y", (" ", ",")) for cell in row] for row in table]
        ),
    }


def query_ods_by_file(deployed_repository, feed, columns):
    """Return, by file, the values of `columns` in ODS."""
    feed, values_by_file = (
        load_feed(feed, deployed_repository.warehouse.environment),
        defaultdict(lambda: defaultdict(list)),
    )
    sql = f"""
        SELECT source_name, ods.* FROM ODS.{feed.table.name} AS ods
        INNER JOIN STG.batches ON batch_id = meta_batch_id ORDER BY meta_source_line
    """
    for record in deployed_repository.run_deploy_json("sql", sql, "--domain", feed.domain):
        for column in columns:
            values_by_file[record["source_name"]][column].append(record[column])
    return values_by_file


@pytest.mark.parametrize(
    "feed", [pytest.param(feed, marks=() if feed in FAST_FEEDS else pytest.mark.long) for feed in SAMPLES]
)
def test_every_variant_gives_the_same_rows(deployed_repository, feed):
    *sample, expected = SAMPLES[feed]
    files = build_variants(*sample)
    for name, content in files.items():
        (deployed_repository.temp_directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )

    stderr = deployed_repository.run_loaders(
        "file", feed, *(deployed_repository.temp_directory / name for name in files), "--run"
    ).stderr

    assert query_ods_by_file(deployed_repository, feed, expected) == dict.fromkeys(files, expected)
    warned_files = [
        line.split(": ")[2] for line in stderr.splitlines() if line.startswith(f"Warning: {feed}: ")
    ]
    assert warned_files == ["French Excel's CSV", "NUL"]
    assert stderr.count("Warning") == len(warned_files)


@pytest.mark.parametrize(
    ("rows", "fragments"),
    [
        (
            "01/02/2024;1\n2;01/31/2024;1",
            ["'01/02/2024' (line 2, sold_on)", "'01/31/2024' (line 3", "date_order"],
        ),
        (
            "2024-01-31;1.234\n2;2024-01-31;12,5",
            ["'1.234' (line 2, amount)", "'12,5' (line 3", 'decimal = "."'],
        ),
    ],
)
def test_file_that_contradicts_the_format_fails_with_value_cell_and_setting(project, rows, fragments):
    settings = '[format]\ndecimal = "."\ndate_order = "DMY"\n[headers]'
    project.edit_file("config/feeds/sales.toml", "[headers]", settings)
    project.apply_changes()
    stderr = project.land_file(
        "sales", f"store_id;sold_on;amount;note\n1;{rows}\n", "--run", exit_code=1
    ).stderr
    assert [fragment for fragment in fragments if fragment not in stderr] == []
    assert project.query_rows("SELECT store_id FROM ODS.ODS_sales") == []
