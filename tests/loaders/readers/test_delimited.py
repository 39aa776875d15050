"""Delimited text: dialects, quoting, footers and rejected rows."""

import csv
import gzip
from io import StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loaders import limits
from loaders.normalized_csv import write_normalized_csv
from loaders.readers import compression
from loaders.readers.options import ReadOptions
from loaders.readers.table import open_file_grids
from tests.loaders.readers.support import SALES, SALES_HEADER, build_workbook, read_content, read_error

SALES_ROWS = [["007", "2024-01-31", "12.5", "Crème à 5 €", ""], ["008", "2024-02-01", "3", "", ""]]
SALES_VARIANTS = {
    "utf-8": SALES,
    "utf-8 with a BOM": SALES.encode("utf-8-sig"),
    "utf-16": SALES.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{SALES}".encode("utf-16-be"),
    "windows": SALES.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
    "decomposed accents": SALES.replace("è", "e\u0300"),
    "CR line endings": SALES.replace("\n", "\r"),
    "padded to Excel's last column": SALES.replace("\n", "," * 16_380 + "\n"),
    "final Ctrl-Z": SALES + "\x1a",
    "pipes": SALES.replace(",", "|"),
    "no final line break": SALES.rstrip(),
    "ragged": SALES.replace("3,\n", "3\n").replace("€", "€,,"),
    "padded": SALES.replace("\n", ",,\n"),
    "title rows": 'sep=,\n"Sales; all stores;\nby day;;;;;;;;;;;;"\n\n' + SALES,
    "title in brackets": "[Sales]\n" + SALES,
    "empty rows": SALES.replace("\n", "\n\n,,,\n \n"),
    "header aliases": SALES.replace(SALES_HEADER, 'STORE ,"journee",Amount:,No-te\n'),
    "reordered": "note,amount,sold_on,store_id\nCrème à 5 €,12.5,2024-01-31,007\n,3,2024-02-01,008\n",
    "spaces around quotes": SALES.replace("12.5", ' "12.5"').replace("008", '"008" '),
    "gzip": gzip.compress(SALES.encode()),
    "gzip of two exports": b"".join(
        gzip.compress((SALES_HEADER + row).encode()) for row in SALES.splitlines(True)[1:]
    ),
}
PARTS_CSV = "code,label,amount\nA1,bolt,1\nA2,nut,2\n"
PARTS_ROWS = [["A1", "bolt", "1"], ["A2", "nut", "2"]]
CELLS = st.text("a%dé", max_size=3) | st.text('ab é€上,;"\r\n', max_size=5).map(str.lstrip)


def test_every_dialect_gives_the_same_normalized_rows(project):
    paths = [project.write_input(name, content) for name, content in SALES_VARIANTS.items()]
    [warning] = project.run_loaders("file", "sales", *paths).stderr.splitlines()
    assert warning.startswith("Warning: sales: windows: is not UTF-8")
    actual = {}
    for name, uri in project.query_rows("SELECT source_name, uri FROM STG.batches"):
        lines = (project.bucket.directory / uri.split("/", 3)[3]).read_text(encoding="utf-8").splitlines()
        actual[name] = [[cell.strip() for cell in row[2:]] for row in csv.reader(lines[1:])]
    assert actual == dict.fromkeys(SALES_VARIANTS, SALES_ROWS)


def test_special_cells_reach_ods_with_their_source_line_numbers(project):
    rows = '1,2024-01-31,1,"two\r\nlines, ""quoted"""\n\n2,2024-01-31,12,5,comma\n3,2024-01-31,3,a\0b\n'
    content = f'Title\n{SALES_HEADER}{rows}4,2024-01-31,4,"5" pipe\n5,2024-01-31,5,5" pipe\n'
    result = project.land_file("sales", content, "--run")

    assert project.query_rows("SELECT meta_source_line, note FROM ODS.ODS_sales ORDER BY store_id") == [
        (3, 'two\r\nlines, "quoted"'),
        (7, "a b"),
        (9, '5" pipe'),
    ]
    reasons = dict(project.query_rows("SELECT line, reason FROM STG.rejected_rows"))
    assert reasons[6].endswith("needs quotes: 2,2024-01-31,12,5,comma")
    assert "after a closing quote" in reasons[8]
    assert "line 7 contains a NUL" in result.stderr


def test_unquoted_decimal_comma_is_rejected_under_a_padded_header():
    assert list(read_content("code,label,amount,\nA1,x,12,5,\nA2,x,12,5\n").errors) == [2, 3]


def test_unquoted_comma_is_rejected_before_an_empty_last_cell(project):
    rows = "1,2024-01-31,12,5,\nAcme, Inc,2024-01-31,3,\n3,2024-01-31,12.5,x,\n4, 2024-01-31, 7, y,\n"
    project.land_file("sales", SALES_HEADER + rows)
    assert ["needs quotes" in row[-1] for row in project.read_normalized_rows()] == [True, True, False, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (gzip.compress(b"", mtime=0), "is empty"),
        (gzip.compress(SALES.encode(), mtime=0)[:-6], "truncated or corrupt gzip"),
        (SALES.replace("amount", "amout"), "row 1 lacks 'amount'. Its other columns are 'amout'."),
        (SALES.replace("note", "note,Store"), "both map to store_id"),
        (SALES.replace("Crème", '"Crème'), "line 2 opens a quote"),
        (SALES.replace("Crème", '"Crème') + '9,2024-02-01,3,"x"\n', "line 2 opens a quote"),
        (SALES + "009,2024-02-01,12", "is truncated: line 4"),
        (SALES.encode("utf-16-le"), "without a byte order mark"),
        (build_workbook([["a"]])[:200], "is not a readable workbook"),
        (build_workbook(*[[SALES_HEADER.split(",")]] * 2), "'Tab 1', 'Tab 2' each have this header"),
        (SALES.encode() + b"9,2024-01-31,1,x\n" * 9000 + b"9,,,\xe9\n", "line 9004 is not valid utf-8"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_unreadable_file_fails_by_name_and_stores_nothing(project, content, message):
    error = project.land_file("sales", content, exit_code=1).stderr
    assert error.startswith("Error: sales: export.csv: ")
    assert message in error
    assert project.list_bucket_files() == []


def test_size_limit_applies_to_decompressed_content(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(PARTS_CSV) - 1)
    assert "decompressed content is over the limit" in read_error(gzip.compress(PARTS_CSV.encode())).message


@pytest.mark.parametrize("cell", ['="000417"', '"=""000417"""'])
def test_text_formula_loads_as_its_text(cell):
    content = f'code\tlabel\tamount\r\n{cell}\t="a"&"b"\t1\r\n'.encode("utf-16")
    assert read_content(content).rows == [["000417", '="a"&"b"', "1"]]


@pytest.mark.parametrize(
    "footer",
    [
        "(2 rows)\n",
        "(2 rows)",
        "(2 rows),,\n",
        "\n(2 rows affected)\n",
        "2 rows selected.\n",
        "Row count: 2\n",
    ],
)
@pytest.mark.parametrize("columns", ["code label amount", "amount label code"])
def test_row_count_footer_is_skipped(footer, columns):
    result = read_content(PARTS_CSV + footer, dict.fromkeys(columns.split(), "STRING"))
    assert (result.line_numbers, result.errors) == ([2, 3], {})


def test_concatenated_client_outputs_lose_their_rules_and_footers():
    output = PARTS_CSV.replace("amount\n", "amount\n----,-----,------\n") + "\n(2 rows affected)\n"
    assert read_content(output * 2).rows == PARTS_ROWS * 2


def test_footer_that_contradicts_the_row_count_fails_the_file():
    assert read_error(PARTS_CSV + "(3 rows)\n").message == (
        "the footer on line 4 reports 3 rows, but there are 2 above it."
    )


@pytest.mark.parametrize(
    ("row", "expected_errors"),
    [
        ("Total,,3", {4: "a totals row"}),
        ("GRAND TOTAL:,,3", {4: "a totals row"}),
        ("Total,gas,3", {}),
        ("Total,,", {}),
        ("TotalEnergies,,3", {}),
    ],
)
def test_totals_row_is_rejected_but_a_company_named_total_loads(row, expected_errors):
    result = read_content(f"{PARTS_CSV}{row}\n")
    assert (result.line_numbers, result.errors) == ([2, 3, 4], expected_errors)


def test_footer_text_in_a_data_row_is_kept():
    assert read_content("code,label,amount\n(2 rows),x,1\n").rows == [["(2 rows)", "x", "1"]]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("middle_rows", ["", "A2|nut|2\n"])
def test_stray_quotes_that_join_rows_fail_the_file(delimiter, middle_rows):
    content = f'code|label|amount\nA1|"Jumbo hose|1\n{middle_rows}A3|pipe 3"|3\n'.replace("|", delimiter)
    assert "line 2 opens a quote" in (message := read_error(content).message)
    assert "looks like whole rows" in message


@pytest.mark.parametrize("label", ["12, rue Neuve\nLyon, France", "size,3\nred,blue", "two\nlines"])
def test_multiline_cell_with_delimiters_is_not_mistaken_for_rows(label):
    assert read_content(f'code,label,amount\nA1,"{label}",1\n').rows == [["A1", label, "1"]]


def test_verbatim_file_is_read_without_heuristics_or_escapes():
    content = 'code,label,amount\nA1,"x,1\nA2,y",10.50\n"=""7""",C:\\new,11.50\nA4,z,1'
    assert read_content(content, is_verbatim=True, escape="\\").rows == [
        ["A1", "x,1\nA2,y", "10.50"],
        ['="7"', "C:\\new", "11.50"],
        ["A4", "z", "1"],
    ]


def test_escape_character_quotes_the_next_character():
    rows = ['A1\t"Plant \\"North\\""\t1', 'A2\t"A\\\\B"\t2', "A3\tA\\\\B\t3", 'A4\t""\t4', "A5\tC:\\temp\t5"]
    result = read_content("\n".join(["code\tlabel\tamount", *rows, ""]), escape="\\")
    assert [label for _, label, _ in result.rows[:4]] == ['Plant "North"', "A\\B", "A\\B", ""]
    assert list(result.errors) == [6]


def test_backslash_quoting_without_the_setting_is_rejected_with_its_name():
    assert "set format.escape" in read_content('code,label,amount\nA1,"Plant \\"North\\"",1\n').errors[2]


def test_masked_feed_flags_every_row_that_may_be_misaligned():
    rows = [
        "A1,ok,1",
        "A2,short",
        "A3,long,3,",
        "A4,Leave, request",
        'A5,"Leave, request",5',
        "A6, spaced, 6",
    ]
    content = "\n".join(["code,label,amount", *rows, ""])
    assert read_content(content, options={"mask": ["label"]}).misaligned_lines == {3, 4, 5}


@given(
    cells=st.lists(st.lists(CELLS, min_size=3, max_size=3)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    delimiter=st.sampled_from(",;"),
    chunk_bytes=st.integers(16, 64),
)
@settings(max_examples=150)
def test_any_table_round_trips_at_any_chunk_size(cells, encoding, delimiter, chunk_bytes):
    writer, expected = csv.writer(source := StringIO(), delimiter=delimiter), []
    writer.writerow("kxyz")
    for row in ([str(key), *values] for key, values in enumerate(cells)):
        expected.append(["id", str(len(source.getvalue().splitlines()) + 1), *row, ""])
        writer.writerow(row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compression, "CHUNK_BYTES", chunk_bytes)
        options = ReadOptions(pytest.fail, delimiter=delimiter)
        with (
            open_file_grids(source.getvalue().encode(encoding), options) as (grid, *_),
            write_normalized_csv("id", "header", grid.iter_blocks(1, list("kxyz"))) as (content, row_count),
        ):
            actual = list(csv.reader(StringIO(content.decode(), newline="")))[1:]
    assert (row_count, actual) == (len(cells), expected)


@pytest.mark.parametrize("fence", ["```", "```\n", "~~~\r\n"])
def test_markdown_code_fence_is_skipped(fence):
    result = read_content(f"```csv\n{PARTS_CSV}{fence}")
    assert (result.rows, result.errors) == (PARTS_ROWS, {})
    assert read_content(f"code\nA1\n{fence}", {"code": "STRING"}).rows == [["A1"]]
