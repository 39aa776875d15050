import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_ocean.errors import SqlError
from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.parser import parse_ddl, parse_script
from data_ocean.googlesql.tokens import tokenize, unquote_literal

SAMPLES = [
    """DECLARE a, b ARRAY<STRUCT<n INT64, NUMERIC(5, 2)>> DEFAULT []; SET (a, b) = (b, a);
    l: FOR r IN (SELECT 1) DO IF r.end THEN BREAK l; ELSEIF TRUE THEN CALL p-1.d.p(1, 'x'); END IF; END FOR l;
    BEGIN REPEAT ASSERT a AS 'x'; UNTIL b END REPEAT; EXCEPTION WHEN ERROR THEN RAISE; END;
    CASE a WHEN 1 THEN EXECUTE IMMEDIATE '''x''' INTO a USING 1 AS b; END CASE; /* c */ COMMIT""",
    """CREATE OR REPLACE TABLE `p.d.t` (a DATE NOT NULL OPTIONS (description = 'x\\n'),
    b STRING(3) DEFAULT 'x', PRIMARY KEY (a) NOT ENFORCED)
    PARTITION BY DATE_TRUNC(a, MONTH) CLUSTER BY b OPTIONS (labels = [('a', "b")])""",
    "CREATE PROCEDURE d.p(OUT a INT64) OPTIONS (strict_mode = FALSE) BEGIN SELECT ';'; END;",
    "CREATE TEMP FUNCTION f(a ANY TYPE) RETURNS INT64 AS (a + 1)",
    "ALTER TABLE d.t ADD COLUMN a INT64, RENAME COLUMN b TO c, ALTER COLUMN a SET DATA TYPE NUMERIC",
    "LOAD DATA OVERWRITE d.t (a STRING) FROM FILES (format = 'CSV', uris = ['gs://b/f'])",
]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT ';', \";\", `;`, r'\\';', b\"\\\";\"",
        "SELECT '''a';\n'' ;''', \"\"\"\";\"\"\"",
        "SELECT 1 -- it's;\n + 2 # \";\n /* `; */ - -3 / 4",
        "CREATE PROCEDURE d.p() BEGIN IF a THEN SELECT 1; END IF; END",
        "IF CASE WHEN t.then THEN t.end END THEN SELECT 1; END IF",
    ],
)
def test_semicolon_in_literal_comment_or_block_does_not_end_statement(statement):
    first, second = parse_script(f"-- Before.\n  {statement} /* after */;\r\nSELECT 2")
    assert (first.source.text, first.source.line, first.source.column) == (statement, 2, 3)
    assert (second.source.text, second.source.line) == ("SELECT 2", statement.count("\n") + 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT 1;\nSELECT 'a", r"Unclosed string literal at \[2:8\]"),
        ("SELECT '''a'", "Unclosed string literal"),
        ("SELECT 1 /* a", r"Unclosed comment at \[1:10\]"),
        ("SELECT `a\n`", "Unclosed identifier"),
        ("SELEC 1", 'Expected a statement but got "SELEC"'),
        ("SELECT 1;;", "Expected a statement"),
        ("SELECT 1; DECLARE a INT64", r"only at the start of a block or script at \[1:11\]"),
        ("IF TRUE THEN DECLARE a INT64; END IF", "only at the start"),
        ("DECLARE a INT64; BEGIN DECLARE A STRING; END", "Variable 'A' redeclaration"),
        ("DECLARE a INT64; FOR a IN (SELECT 1) DO END FOR", "redeclaration"),
        ("DECLARE a INTEGR", "Type not found: INTEGR. Did you mean INTEGER"),
        ("DECLARE select INT64", "Expected a name"),
        ("BREAK", "only allowed inside of a loop"),
        ("a: BEGIN CONTINUE a; END", "label a not found"),
        ("a: LOOP a: LOOP END LOOP; END LOOP", "already exists"),
        ("a: LOOP END LOOP b", "Mismatched end label"),
        ("RAISE", "outside of a handler"),
        ("WHILE a DO END LOOP", "Expected keyword WHILE"),
        ("BEGIN SELECT 1;", "Expected keyword END but got end of script"),
        ("SET a = (1", r'Expected "\)"'),
        ("ASSERT a AS 'it''s'", "A quote inside a string"),
        ("ASSERT a AS '\\q'", "Illegal escape"),
        pytest.param("BEGIN " * 9999, "nested more than 50 deep", id="deep blocks"),
        pytest.param(
            "CREATE PROCEDURE d.p() BEGIN " * 9999, "nested more than 50 deep", id="deep procedures"
        ),
        pytest.param("DECLARE a " + "STRUCT<" * 9999, "nested more than 30 deep", id="deep type"),
        pytest.param("SELECT 1;" * 120_000, "too large", id="long script"),
    ],
)
def test_invalid_script_raises_sql_error(text, message):
    with pytest.raises(SqlError, match=message):
        parse_script(text)


def test_commas_inside_an_expression_do_not_end_it():
    arguments = ["ARRAY<STRUCT<a INT64, b ARRAY<DATE>>>[(1, [])]", "t.range < 1", "b > 2", "STRUCT<>()"]
    [call] = parse_script(f"CALL d.p({', '.join(arguments)})")
    assert [argument.text for argument in call.arguments] == arguments


def test_fifty_blocks_may_nest():
    assert len(parse_script("BEGIN " * 50 + "END; " * 50)) == 1


@given(st.text())
def test_quoted_string_round_trips(text):
    [token] = tokenize(quote_string(text))
    assert unquote_literal(token.text) == text


def test_fuzzed_input_is_parsed_or_raises_error_with_valid_position():
    rng = random.Random(1)
    tokenized_samples = [[token.text for token in tokenize(sample)] for sample in SAMPLES]
    noise = (
        [token_text for sample in tokenized_samples for token_text in sample]
        + list("'\"`\\\n\0é²#$")
        + ["/*", "'''", "``", "1e"]
    )
    outcomes = set()
    for _ in range(4000):
        tokens = list(rng.choice(tokenized_samples))
        for _ in range(rng.randrange(3)):
            start = rng.randrange(len(tokens) + 1)
            tokens[start : start + rng.choice([0, 1, 1, 99])] = rng.sample(noise, rng.randrange(3))
        text = " ".join(tokens)
        for parse in (parse_script, lambda text: parse_ddl(text, "p")):
            try:
                parse(text)
                outcomes.add("parsed")
            except SqlError as error:
                assert 1 <= error.column <= len(text.split("\n")[error.line - 1]) + 1
                outcomes.add("rejected")
    assert outcomes == {"parsed", "rejected"}
