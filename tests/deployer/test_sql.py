import csv
import io

import pytest


def test_json_preserves_precision_and_uses_iso_8601(project):
    (row,) = project.query_records("""SELECT 9007199254740993 AS i,
        NUMERIC '12345678901234567890123456789.000000001' AS n,
        NUMERIC '100' AS round, 1.5 AS f, CAST('nan' AS FLOAT64) AS nan, TRUE AS b,
        NULL AS nothing, b'a' AS raw,
        DATE '2024-01-31' AS d, TIMESTAMP '2024-01-31 12:00:00+01' AS ts, TIME '01:02:03' AS t,
        [STRUCT(NUMERIC '0.10' AS x)] AS nested""")
    assert row == {
        "i": 9007199254740993,
        "n": "12345678901234567890123456789.000000001",
        "round": "100",
        "f": 1.5,
        "nan": "NaN",
        "b": True,
        "nothing": None,
        "raw": "YQ==",
        "d": "2024-01-31",
        "ts": "2024-01-31T11:00:00+00:00",
        "t": "01:02:03",
        "nested": [{"x": "0.1"}],
    }


def test_csv_escapes_formulas_but_not_numbers(project):
    cells = {
        "'=1+1'": "'=1+1",
        "' @SUM(A1)'": "' @SUM(A1)",
        "'-2+3'": "'-2+3",
        "'+33 1 23'": "'+33 1 23",
        r"'\t=1'": "'\t=1",
        "'-12.5'": "-12.5",
        "-3": "-3",
        "NUMERIC '-0.000000001'": "-0.000000001",
        "-1e-20": "-1e-20",
        r"'a\r=b'": "a\r'=b",
        "'a;=1+1;-5;-cmd|x'": "a;'=1+1;-5;'-cmd|x",
        r"'é,\"b\"\n'": 'é,"b"\n',
        "NULL": "",
    }
    output = project.run_deploy("sql", "--format", "csv", f"SELECT {', '.join(cells)}").stdout_bytes.decode()
    assert list(csv.reader(io.StringIO(output, newline="")))[1:] == [list(cells.values())]


def test_table_is_aligned_and_escapes_control_characters(project):
    script = r"SELECT * FROM UNNEST([STRUCT('日本' AS name, 5 AS n), ('\x1b\n', 100), (NULL, NULL)])"
    assert project.run_deploy("sql", script).stdout.splitlines() == [
        "name       n",
        "------  ----",
        "日本       5",
        r"\x1b\n   100",
        "NULL    NULL",
    ]


@pytest.mark.parametrize(
    ("output_format", "expected"), [("json", "[]\n"), ("csv", "n\n"), ("table", "n\n-\n")]
)
def test_empty_result_is_valid_in_each_format(project, output_format, expected):
    assert project.run_deploy("sql", "--format", output_format, "SELECT 1 AS n LIMIT 0").stdout == expected


def test_script_comes_from_an_argument_a_file_or_standard_input(project):
    script = "-- Which one?\r\nSELECT '${project}' AS p"
    file, options = project.write_file("q.sql", f"\ufeff{script}"), ("--domain", "board", "--format", "csv")
    for source in ([script], ["-f", file], ["-f", "-"], ["-"], []):
        assert project.run_deploy("sql", *source, *options, input=script).stdout == "p\nacme-board-local\n"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ([], 2, "There is no script"),
        (["SELECT 1", "-f", __file__], 2, "not both"),
        (["SELECT 1", "--domain", "shopp"], 2, "Did you mean shop?"),
        (["SELECT '${shopp}'"], 1, "<script>:1:9: unknown placeholder"),
        (["SELECT * FROM DM.nothing"], 1, "DM"),
    ],
)
def test_invalid_arguments_are_reported(project, arguments, exit_code, message):
    result = project.run_deploy("sql", *arguments, exit_code=exit_code)
    assert message in result.stderr
    assert not result.stdout
