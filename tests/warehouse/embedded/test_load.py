import gzip
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from data_ocean.catalog import QualifiedName
from data_ocean.errors import UnsupportedError, WarehouseError
from tests.warehouse.embedded.support import query_column

NEWLINES, JAGGED = "allow_quoted_newlines = true", "allow_jagged_rows = true"


def load_csv(engine, content, options="", target="OVERWRITE d.s (a STRING, b STRING)", name="in/f.csv"):
    engine.get_bucket("main").put(name, content, replace=True)
    all_options = ", ".join(filter(None, ["format = 'CSV'", f"uris = ['gs://b/{name}']", options]))
    return engine.query(f"LOAD DATA {target} FROM FILES ({all_options}); SELECT * FROM d.s").rows


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        (b'a,\n"",b\n', "", [("a", None), ("", "b")]),
        (b'"x,""y""", z \r\n1,2', "", [('x,"y"', " z "), ("1", "2")]),
        (b"a,b\n", "skip_leading_rows = 1", []),
        (b"", "skip_leading_rows = 1", []),
        (b"title\na,b\n1,2\n", "skip_leading_rows = 2", [("1", "2")]),
        (b"#1,NULL\n\\,'\n", "", [("#1", "NULL"), ("\\", "'")]),
        (b'"1\r\n2",3\n', NEWLINES, [("1\r\n2", "3")]),
        (b'h,h\n"1\r2","3\n"\n', f"{NEWLINES}, skip_leading_rows = 1", [("1\r2", "3\n")]),
        (b'"1\n2"\n3,4\n', f"{NEWLINES}, {JAGGED}", [("1\n2", None), ("3", "4")]),
        (b"1\0,2\n", "preserve_ascii_control_characters = true", [("1\0", "2")]),
        (b"\\N,\n", r"null_marker = '\\N'", [(None, "")]),
        (b'"1\t2\n', r"field_delimiter = '\t', quote = ''", [('"1', "2")]),
        (b"1,2\r\n3,4\n", "", [("1", "2"), ("3", "4")]),
        (b'1,2\n"a\r\nb",4\r\n', "allow_quoted_newlines = TRUE", [("1", "2"), ("a\r\nb", "4")]),
        (b"\xe9,2\n", "encoding = 'ISO-8859-1'", [("é", "2")]),
        pytest.param(
            b'"' + b"a,b,\n" * 99_999 + b'",2', NEWLINES, [("a,b,\n" * 99_999, "2")], id="many lines"
        ),
        pytest.param(
            b"1,2\n" + b"x" * 40_000_000 + b",2", "", [("1", "2"), ("x" * 40_000_000, "2")], id="long cell"
        ),
    ],
)
def test_csv_parsing_matches_bigquery(engine, content, options, rows):
    assert load_csv(engine, content, options) == rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"1,2\n3\n", "", "gs://b/in/f.csv, line 2"),
        (b"1,2\n3,4,\n", "", "gs://b/in/f.csv: Too many values"),
        (b'1, "2"\n', "", "middle of a value"),
        (b"1,2\r\n3,4\n5\n", "", "mixed line endings and an invalid row"),
        (b"1,2\n3,4,5\n", JAGGED, "Too many values"),
        (b'1,"2\n', NEWLINES, "quote"),
        (b'"1"x,2\n', "", "quote"),
        (b'"1\n2",3\n', "", "allow_quoted_newlines"),
        (b"1\0,2\n", "", "ASCII 0"),
    ],
)
def test_invalid_file_fails_the_load_atomically(engine, content, options, message):
    load_csv(engine, b"kept\n", target="INTO d.s (old STRING)")
    with pytest.raises(WarehouseError, match=message) as caught:
        load_csv(engine, content, options)
    assert type(caught.value) is not UnsupportedError
    assert engine.query("SELECT * FROM d.s").to_records() == [{"old": "kept"}]


@pytest.mark.parametrize(
    "content", [b"not gzip", gzip.compress(b"1,2\n" * 9999, mtime=0)[:-20]], ids=["not_gzip", "truncated"]
)
def test_corrupt_gzip_raises_a_catchable_error(engine, content):
    engine.get_bucket("main").put("f.gz", content)
    statement = "LOAD DATA INTO d.s (a STRING, b STRING) FROM FILES (format = 'CSV', uris = ['gs://b/f.gz'])"
    assert engine.query(f"BEGIN {statement}; EXCEPTION WHEN ERROR THEN SELECT 1; END").rows == [(1,)]


def test_line_endings_may_differ_between_files_and_errors_name_the_file(engine):
    bucket = engine.get_bucket("main")
    script = (
        "LOAD DATA OVERWRITE d.s (a STRING, b STRING) "
        f"FROM FILES (format = 'CSV', uris = ['gs://b/*'], {NEWLINES}); SELECT a FROM d.s"
    )
    for name, content in [("1", b'"a\r\n",1'), ("2", b""), ("3", b"\xef\xbb\xbfb,1\n")]:
        bucket.put(name, content)
    assert query_column(engine, script) == ["a\r\n", "b"]
    bucket.put("1", b"a,1\r\n", replace=True)
    assert query_column(engine, script) == ["a", "b"]
    bucket.put("4", b"c,1\nd\n")
    with pytest.raises(WarehouseError, match="gs://b/4, line 2"):
        engine.query(script)


def test_load_converts_fields_to_column_types(engine):
    target = "INTO d.s (n INT64 NOT NULL, m NUMERIC, b BOOL, d DATE, t TIMESTAMP)"
    timestamp = datetime(2024, 1, 2, 3, 4, tzinfo=UTC)
    assert load_csv(engine, b'1,1.5,Y,2024-01-02,2024/01/02 03:04\n2,"",,,\n', target=target) == [
        (1, Decimal("1.5"), True, date(2024, 1, 2), timestamp),
        (2, None, None, None, None),
    ]
    for invalid_content in (b"1.5,,,,\n", b",,,,\n"):
        with pytest.raises(WarehouseError, match=r"Error while reading data for p\.d\.s"):
            load_csv(engine, invalid_content, target=target)


def test_into_appends_and_overwrite_replaces_the_schema(engine):
    engine.query(
        "CREATE TABLE d.s (a STRING OPTIONS (description = 'A'), b STRING) OPTIONS (description = 'S')"
    )
    load_csv(engine, b"1,2\n", target="INTO d.s")
    assert load_csv(engine, b"3\n", target="INTO d.s (B STRING)") == [("1", "2"), (None, "3")]
    with pytest.raises(WarehouseError, match="does not match"):
        load_csv(engine, b"3\n", target="INTO d.s (b INT64)")
    assert load_csv(engine, b"4\n", target="OVERWRITE d.s (a STRING)") == [("4",)]
    table = engine.read_table(QualifiedName("p", "d", "s"))
    assert (table.description, table.columns[0].description) == ("S", "")


def test_uris_support_wildcards_gzip_and_glob_characters(engine):
    bucket = engine.get_bucket("main")
    for n, name in enumerate(["x/1.csv", "x/y/2.csv", "x/3.txt", "c0=9/[4]?.csv", "c0=9/4a.csv"]):
        bucket.put(name, f"n\n{n}\n".encode())
    bucket.put("5.csv.gz", gzip.compress(b"n\n5\n"))
    uris = "['gs://b/x/*.csv', 'gs://b/c0=9/[4]?.csv', 'gs://b/5.csv.gz']"
    script = (
        "LOAD DATA INTO TEMP TABLE s (n INT64) FROM FILES (format = 'csv', skip_leading_rows = 1, "
        f"uris = {uris})"
    )
    assert engine.query(f"{script}; SELECT n FROM s ORDER BY n").rows == [(0,), (1,), (3,), (5,)]


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("gs://b/gone.csv", "Not found: URI"),
        ("gs://b/gone/*", "Not found: URI"),
        ("gs://b/a//f.csv", "Invalid object name"),
        ("gs://b/../../warehouse.duckdb", "Invalid object name"),
        ("gs://../warehouse.duckdb", "Invalid bucket name"),
        ("f.csv", "must be gs://"),
    ],
)
def test_uri_must_name_an_object(engine, uri, message):
    with pytest.raises(WarehouseError, match=message):
        engine.query(f"LOAD DATA INTO d.t FROM FILES (format = 'CSV', uris = ['{uri}'])")


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [("", "INTO d.s", "autodetection"), ("max_bad_records = 1", "INTO d.t", "max_bad_records")],
)
def test_unsupported_loads_are_named(engine, options, target, message):
    with pytest.raises(UnsupportedError, match=message):
        load_csv(engine, b"1\n", options, target)


def test_invalid_utf8_is_unsupported(engine):
    with pytest.raises(UnsupportedError, match=r"bytes that are not UTF-8 \(gs://b/in/f.csv, line 1"):
        load_csv(engine, b"\xff,2\n")
