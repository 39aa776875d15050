import re

import pytest

from data_ocean.googlesql.formatter import format_sql
from tests.support import ROOT

PROCEDURE = """-- Says what it does.
CREATE OR REPLACE PROCEDURE `${shop}.DM.p`(p_day DATE, OUT p_rows INT64)
BEGIN
  DECLARE v_n INT64 DEFAULT 0;

  BEGIN TRANSACTION;
  ${take_lock}
  IF v_n > 0
  THEN
    -- Why.
    DELETE FROM ${table} WHERE day < p_day - INTERVAL 1 DAY;
  ELSEIF EXISTS (
    SELECT 1 FROM t
  ) THEN
    SET v_n = CASE
      WHEN v_n IS NULL THEN COUNT(*)
      ELSE IF(TRUE, 1, 2)
    END;
  ELSE
    FOR v_row IN (SELECT 1) DO
      CALL DM.q([1, 2]);  -- And so on.
    END FOR;
  END IF;
  MERGE t USING s ON FALSE
  WHEN NOT MATCHED THEN
    INSERT (a) VALUES (SAFE_CAST(b AS DATE));
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  RAISE USING MESSAGE = @@error.message;
END;
"""


def test_case_indentation_and_spacing_are_normalized():
    unformatted = re.sub(r"(?<![.])\b[A-Z][A-Z_64]+\b(?![.])", lambda word: word[0].lower(), PROCEDURE)
    unformatted = re.sub(r"(?m)^ +", lambda indent: "\t" * (len(indent[0]) // 2), unformatted)
    unformatted = (
        unformatted.replace(", ", " ,").replace("(", "( ").replace("\n\n", "\n\n\n").replace("\n", " \r\n")
    )
    assert format_sql(f"\n\n{unformatted.rstrip()}") == PROCEDURE


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT date, time, bytes AS string, t.order, values, update, x date FROM my-new-one.DM.view AS t",
        "CREATE TABLE IF NOT EXISTS data(date DATE, string STRING, options JSON)",
        "INSERT INTO data(load) SELECT DM.parse(a) FROM error",
        "UPDATE data SET message = 'select  a ,b' WHERE `from` = 1",
        "CREATE TEMP FUNCTION twice(p_x INT64) AS (p_x * 2);\nSELECT twice(1)",
        "SELECT '''one  \n\n\n\t select''', /* two ,\n     three */ 1",
        "SELECT lock_${owner}, ${count}(1)",
        "-- Only a comment.",
    ],
)
def test_identifiers_strings_and_comments_are_unchanged(sql):
    assert format_sql(sql) == f"{sql}\n"


def test_formatting_changes_only_whitespace_and_is_idempotent():
    for path in (ROOT / "sql/procedures").rglob("*.sql"):
        flat = re.sub(r"(?m)^ +", "", path.read_text())
        formatted = format_sql(flat)
        assert "".join(formatted.upper().split()) == "".join(flat.upper().split()), path
        assert format_sql(formatted) == formatted, path


def test_command_reports_problems_that_it_cannot_fix(project):
    unformatted = project.write_view("a", "select  1 AS n")
    project.write_view("b", "SELECT " + "1 + " * 40 + "1 AS n")
    project.write_view("c", "SELECT 'open")
    assert (
        "a.sql:2:1: The file is not formatted" in project.run_deploy("format", "--check", exit_code=1).stdout
    )
    assert "select  1" in unformatted.read_text()
    output = project.run_deploy("format", exit_code=1).stdout
    assert (
        "b.sql:2:121: The line exceeds 120" in output and "c.sql:2:8: Syntax error: Unclosed string" in output
    )
    assert "SELECT 1 AS n" in unformatted.read_text()
    assert "1 SQL file is formatted" in project.run_deploy("format", "--check", unformatted).stdout
