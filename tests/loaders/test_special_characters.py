"""Names, cells and options that look like code, must stay text in SQL, the bucket and the terminal."""

import csv
import json
import re
import sys
from io import BytesIO, StringIO, TextIOWrapper

import pytest
from click.testing import CliRunner

from data_ocean.cli.output import print_rows
from deployer.cli import main as deploy

SPECIAL_TEXTS = [
    "it's \"so\" '''",
    "`a`; DROP TABLE STG.batches; --",
    "${industrial} $(id) @batches {0}",
    "..",
    "two\nlines",
    "%s %d 100%",
    "*?[a]",
    "\x1b]0;title\x07\x9b2J\u202e",
    "back\\slash\\",
    "=1+1",
]
CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def run_deploy_with_color(project, *arguments):
    variables = {"OCEAN_HOME": str(project.warehouse.environment.home)}
    return CliRunner().invoke(deploy, ["-C", str(project.root), *arguments], env=variables, color=True)


def test_special_names_and_cells_are_stored_unchanged_and_printed_escaped(project):
    paths = []
    for special_text in SPECIAL_TEXTS:
        rows = [
            ["store_id", "sold_on", "amount", "note", special_text],
            [1, "2024-01-31", -5, special_text],
            [2, "2024-01-31", special_text],
        ]
        csv.writer(content := StringIO()).writerows(rows)
        paths.append(project.write_input(f"{special_text}.csv", content.getvalue()))
    invalid_paths = [
        project.write_input(f"{special_text}.txt", f"store_id,{special_text}")
        for special_text in SPECIAL_TEXTS
    ]

    result = project.run_loaders("file", "sales", *paths, *invalid_paths, "--run", exit_code=1)

    assert project.query_rows("""
        SELECT batches.source_name, note, rejected.value
        FROM STG.batches AS batches
        INNER JOIN ODS.ODS_sales ON meta_batch_id = batch_id
        INNER JOIN STG.rejected_rows AS rejected USING (batch_id)
        ORDER BY landed_at
    """) == [(f"{special_text}.csv", special_text, special_text) for special_text in SPECIAL_TEXTS]
    names = [path.relative_to(project.bucket.directory).as_posix() for path in project.list_bucket_files()]
    assert len(names) == 2 * len(SPECIAL_TEXTS)
    assert all(re.fullmatch(r"sales/(Archive/)?[\w=.-]+", name) and ".." not in name for name in names)
    assert sum(line.startswith("Error: sales: ") for line in result.stderr.splitlines()) == len(SPECIAL_TEXTS)
    assert "Error: sales: two\\nlines.txt: " in result.stderr
    assert not CONTROL_CHARACTER.search(result.output)

    escaped_sequence = r"\x1b]0;title\x07\x9b2J"
    for arguments in ("logs",), ("logs", "--rejects", "sales", "--all"), ("status",):
        output = run_deploy_with_color(project, *arguments).output
        assert escaped_sequence in output, output
        assert not CONTROL_CHARACTER.search(re.sub(r"\x1b\[\d+(;\d+)*m", "", output))
    exported = run_deploy_with_color(project, "logs", "--rejects", "sales", "--all", "--format", "csv").stdout
    cells = {cell for row in csv.reader(StringIO(exported)) for cell in row}
    assert {"'=1+1", "'=1+1.csv", *SPECIAL_TEXTS[:-1]} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_control_characters_in_options_and_errors_are_escaped(project):
    special_text = "\x1b]0;title\x07"
    errors = [
        project.run_loaders("file", special_text, project.temp_directory, exit_code=2).stderr,
        project.run_loaders(
            "file", "sales", project.temp_directory, "--as-of", special_text, exit_code=2
        ).stderr,
        run_deploy_with_color(
            project, "sql", r"RAISE USING MESSAGE = '\x1b]0;title\x07'", "--domain", "industrial"
        ).stderr,
    ]
    assert all("\\x1b]0;title\\x07" in text for text in errors)


def test_header_alias_is_not_interpreted_as_sql(project):
    project.edit_file("config/feeds/sales.toml", '"Store"', json.dumps(SPECIAL_TEXTS[1] + SPECIAL_TEXTS[2]))
    project.apply_changes()
    project.land_file(
        "sales", f"{SPECIAL_TEXTS[1] + SPECIAL_TEXTS[2]},sold_on,amount,note\n7,2024-01-31,1,\n", "--run"
    )
    assert project.query_column("SELECT store_id FROM ODS.ODS_sales") == ["7"]


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_every_output_format_escapes_control_characters(capsys, monkeypatch, output_format):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_rows(["a"], [[special_text] for special_text in SPECIAL_TEXTS], output_format)
    output = capsys.readouterr().out
    assert re.search(r"\\(x1b|u001b)]0;title", output)
    assert not CONTROL_CHARACTER.search(re.sub(r"\x1b\[\dm", "", output))


def test_csv_is_utf_8_under_an_ascii_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", TextIOWrapper(buffer := BytesIO(), "ascii"))
    print_rows(["site"], [["Göteborg"]], "csv")
    assert buffer.getvalue().decode() == "site\nGöteborg\n"


def test_crontab_variable_cannot_add_a_line(project, tmp_path):
    variables = {"OCEAN_HOME": f"{tmp_path}/a\n* * * * * true"}
    result = CliRunner().invoke(deploy, ["-C", str(project.root), "render", "--crontab"], env=variables)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Invalid crontab value OCEAN_HOME" in result.stderr
