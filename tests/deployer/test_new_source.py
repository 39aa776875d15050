"""From a sample to rows in ODS, with no edit in between."""

import tomllib
from datetime import datetime

import pytest
import xlsxwriter

from tests.support.project import ENVIRONMENTS, ProjectFixture

# A header, its cells, and the column's name, type and values in ODS.
IRREGULAR_COLUMNS = [
    ("Order ID", ["1001", "1002"], "order_id", "STRING", ["1001", "1002"]),
    ("Store", ["12", "007"], "store", "STRING", ["12", "007"]),
    ("Card", ["12345678901234567890", "5"], "card", "STRING", ["12345678901234567890", "5"]),
    ("Select", ['"a ""x"""', '"b;\nc"'], "select_", "STRING", ['a "x"', "b;\nc"]),
    ("Créé le", ["01/31/2024", "02/01/2024"], "cree_le", "DATE", ["2024-01-31", "2024-02-01"]),
    ("Amount", ["1.234,50", "1,234"], "amount", "NUMERIC", ["1234.5", "1.234"]),
    ("Amount", ["3", "4"], "amount_2", "NUMERIC", ["3", "4"]),
    ("OEE", ["1", ""], "oee", "INT64", [1, None]),
    ("OEE %", ["85%", "90,5%"], "oee_pct", "NUMERIC", ["0.85", "0.905"]),
    ("%", ["0,123456789012", "1"], "pct", "FLOAT64", [0.123456789012, 1]),
    (
        "seenAt",
        ["2024-01-31 10:00", "2024-02-01"],
        "seen_at",
        "DATETIME",
        ["2024-01-31T10:00:00", "2024-02-01T00:00:00"],
    ),
    ("At", ["2024-01-31T10:00:00+02:00", ""], "at_", "TIMESTAMP", ["2024-01-31T08:00:00+00:00", None]),
    ("Time", ["14:30", "9h05"], "time", "TIME", ["14:30:00", "09:05:00"]),
    ("Paid?", ["yes", "no"], "paid", "BOOL", [True, False]),
    ("Country", ["NO", "NO"], "country", "STRING", ["NO", "NO"]),
    ("meta_run_id", ["null", "${x}"], "column_meta_run_id", "STRING", ["null", "${x}"]),
    ("2024", ["1", "n/a"], "column_2024", "STRING", ["1", "n/a"]),
    ("日本", ["", ""], "column_r", "STRING", [None, None]),
    ("Version", ["1.2.10", "1.3.11"], "version", "STRING", ["1.2.10", "1.3.11"]),
    ("it's ${env}`\\", ["a", "b"], "its_usd_env", "STRING", ["a", "b"]),
]


@pytest.fixture
def project(project):
    """The shop project, with the `common` files that `deploy init --empty` writes."""
    (project.root / "config/environments.toml").unlink()
    project.run_deploy("init", "--empty", project.root)
    project.write_file("config/environments.toml", ENVIRONMENTS)
    return project


def run_new_source(project, content, *options, name="orders", domain="shop", exit_code=0):
    sample = project.write_file("sample.csv", content)
    return project.run_deploy(
        "new-source", name, "--domain", domain, "--from", sample, *options, exit_code=exit_code
    )


def apply_and_load(project, sample):
    project.run_deploy("apply")
    assert project.run_loaders("file", "orders", sample, "--run").stderr == ""
    return project.query_records("SELECT * FROM ODS.ODS_orders ORDER BY meta_source_line")


def parse_column_types(output):
    return dict(line.split()[:2] for line in output.partition("\n\n")[0].splitlines()[1:])


def read_project_files(project):
    paths = (
        path for directory in ("sql", "config", "tests") for path in (project.root / directory).rglob("*")
    )
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_irregular_csv_produces_working_project(project, tmp_path):
    project.run_deploy("init", "--empty", tmp_path / "new")
    new_project = ProjectFixture(tmp_path / "new")
    rows = zip(*([header, *cells] for header, cells, *_ in IRREGULAR_COLUMNS), strict=True)
    output = run_new_source(
        new_project, "Export;;\n\n" + "\n".join(map(";".join, rows)), domain="sales"
    ).stdout
    assert parse_column_types(output) == {name: kind for _, _, name, kind, _ in IRREGULAR_COLUMNS}
    loaded = apply_and_load(new_project, new_project.root / "sample.csv")
    assert {name: [row[name] for row in loaded] for name in parse_column_types(output)} == {
        name: values for _, _, name, _, values in IRREGULAR_COLUMNS
    }
    assert "1 passed" in new_project.run_deploy("test").stdout
    new_project.run_deploy("format", "--check", new_project.root / "sql/tables/sales")


def test_workbook_cell_types_and_key_are_used(project):
    with xlsxwriter.Workbook(sample := project.root / "sample.xlsx") as workbook:
        workbook.add_worksheet("Read me").write_column(0, 0, ["Notes", "None"])
        sheet, day = workbook.add_worksheet("Data"), workbook.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write_row(2, 1, ["Day", "Site", "kWh", "Meter no."])
        for row, cells in enumerate([["007", 1.234, 12], ["008", 2, 13]], 3):
            sheet.write_datetime(row, 1, datetime(2024, 2, row), day)
            sheet.write_row(row, 2, cells)
    options = ["--domain", "shop", "--from", sample, "--key", "day,Meter no.", "--snapshot"]
    assert "'Data' is read, not 'Read me'" in project.run_deploy("new-source", "orders", *options).stderr
    assert tomllib.loads((project.root / "config/feeds/orders.toml").read_text())["key"] == [
        "day",
        "meter_no",
    ]
    assert [list(row.values())[:4] for row in apply_and_load(project, sample)] == [
        ["2024-02-03", "007", "1.234", "12"],
        ["2024-02-04", "008", "2", "13"],
    ]


def test_value_near_end_of_large_file_affects_inference(project):
    rows = [f"{n},{n},01/{n % 12 + 1:02}/2024" for n in range(1, 20_000)]
    output = run_new_source(project, "\n".join(["site,units,day", *rows, "007,1.5,01/13/2024"])).stdout
    assert parse_column_types(output) == {"site": "STRING", "units": "NUMERIC", "day": "DATE"}
    assert 'date_order = "MDY"' in (project.root / "config/feeds/orders.toml").read_text()


def test_ambiguous_and_contradicting_values_are_reported(project):
    sample = 'day,a,b\n01/02/2024,"1,234","1,5"\n03/04/2024,2.5,3\n'
    error = run_new_source(project, sample, exit_code=1).stderr
    assert "'01/02/2024' in the column day is ambiguous" in error
    assert "`--date-order MDY`" in error
    result = run_new_source(project, sample, "--date-order", "MDY")
    assert parse_column_types(result.stdout) == {"day": "DATE", "a": "NUMERIC", "b": "STRING"}
    assert "'1,5' contradicts the decimal" in result.stdout


def test_format_without_evidence_is_not_declared_so_a_later_ambiguous_value_fails(project):
    run_new_source(project, "day,amount\n2024-01-31,5\n")
    assert "format" not in tomllib.loads((project.root / "config/feeds/orders.toml").read_text())
    project.run_deploy("apply")
    export = project.write_file("export.csv", "day,amount\n01/02/2024,5\n")
    assert "is ambiguous" in project.run_loaders("file", "orders", export, "--run", exit_code=1).stderr
    assert project.query_records("SELECT day FROM ODS.ODS_orders") == []


def test_ambiguous_number_requires_the_decimal_option(project):
    sample = 'a,b\n"1,234",1\n"2,345",2\n'
    assert "'1,234' in the column a is ambiguous" in run_new_source(project, sample, exit_code=1).stderr
    result = run_new_source(project, sample, "--decimal", ",")
    assert parse_column_types(result.stdout) == {"a": "NUMERIC", "b": "INT64"}


def test_bracketed_header_is_not_detected_as_json(project):
    run_new_source(project, "[Site],[Tons]\nDole,2\n")
    assert '"[Site]"' in (project.root / "config/feeds/orders.toml").read_text()


def test_nothing_is_written_on_error(project):
    run_new_source(project, "a,b\n1,2\n")
    project.write_file("tests/cases/shop/other.yaml", "# An existing file.")
    before = read_project_files(project)
    for content, options, message in [
        ("a,b\n1,2\n", {"name": "Orders"}, "named orders exists"),
        ("a,b\n1,2\n", {"name": "other"}, "other.yaml exists"),
        ("a,b\n", {"name": "x"}, "no row below its header"),
        ("1,2\n3,4\n", {"name": "x"}, "looks like a header"),
        ('[{"id": 1, "name": "a"},\n{"id": 2, "name": "b"}]', {"name": "x"}, "is a JSON, XML"),
        ('{\n  "id": 1,\n  "name": "a"\n}', {"name": "x"}, "is a JSON, XML"),
        ("<?xml version='1.0'?>\n<a>1</a>\n", {"name": "x"}, "is a JSON, XML"),
        ("a,b\n1,2\n", {"name": "x", "domain": "shpo", "exit_code": 2}, "Did you mean shop?"),
        ("a,b\n1,2\n", {"name": "../x", "exit_code": 2}, "letters, digits and underscores"),
    ]:
        assert message in run_new_source(project, content, **{"exit_code": 1, **options}).stderr
    assert (
        "needs the name"
        in run_new_source(project, "a\n1\n", "--table", "ods_orders", name="x", exit_code=1).stderr
    )
    assert read_project_files(project) == before
