"""`deploy lsp` in a subprocess, driven by pytest-lsp's client."""

import random

import pytest
from lsprotocol import types

from tests.deployer.check.annotated_project import MARKER
from tests.deployer.lsp.conftest import find_position
from tests.support.project import ENVIRONMENTS

pytestmark = pytest.mark.asyncio

PROCEDURE = "sql/procedures/shop/DM/p.sql"
CUSTOMERS, VIEW = "sql/tables/shop/DM/customers.sql", "sql/views/shop/DM/V_customers.sql"


def build_procedure(body):
    return f"CREATE PROCEDURE `${{shop}}.DM.p`(p_day DATE)\nBEGIN\n{body}\nEND;\n"


async def test_diagnostics_follow_unsaved_edits_in_every_branch(editor):
    for body, expected in {
        "IF TRUE THEN SELECT 1; ELSE SELECT '😀' FROM `${shop}.DM.orders` WHERE §amout > 0; END IF;": (
            "Unrecognized name: amout. Did you mean amount?"
        ),
        "SELECT 1;\r\nEXCEPTION WHEN ERROR THEN\r\nCALL §DM.taly(p_day);": "Did you mean DM.tally?",
        "SELECT §'unclosed;": "Unclosed string literal",
        "SELECT 1 FROM `§${shopp}.DM.orders`;": "unknown placeholder",
        "BEGIN TRANSACTION; §DROP TABLE DM.orders; COMMIT;": "runs inside",
    }.items():
        text = build_procedure(body)
        [diagnostic] = await editor.edit_buffer(PROCEDURE, text)
        assert expected in diagnostic.message
        assert diagnostic.range.start == find_position(text)
        assert diagnostic.severity == types.DiagnosticSeverity.Error
    [diagnostic] = await editor.edit_buffer(PROCEDURE, build_procedure("EXECUTE IMMEDIATE 'SELECT 1';"))
    assert diagnostic.severity == types.DiagnosticSeverity.Hint
    assert await editor.edit_buffer(PROCEDURE, build_procedure("SELECT amount FROM DM.orders;")) == []


async def test_edit_of_table_reaches_open_and_then_closed_dependents(project, editor):
    original, error = (project.root / CUSTOMERS).read_text(), "Unrecognized name: name."
    await editor.edit_buffer(PROCEDURE, build_procedure("SELECT name FROM DM.customers;"))
    await editor.edit_buffer(CUSTOMERS, original.replace("name STRING", "x STRING"))
    await editor.wait_for_messages(PROCEDURE, [error])
    assert editor.list_diagnostics(VIEW) == []

    editor.close_buffer(CUSTOMERS)  # This discards the edit.
    await editor.wait_for_messages(PROCEDURE, [])

    await editor.edit_buffer(CUSTOMERS, original.replace("name STRING", "x STRING"))
    editor.save_buffer(CUSTOMERS)
    await editor.wait_for_messages(VIEW, [error])
    await editor.edit_buffer(CUSTOMERS, original)
    editor.save_buffer(CUSTOMERS)
    await editor.wait_for_messages(VIEW, [])


async def test_unsaved_type_change_propagates_through_closed_view(project, editor):
    original = (project.root / CUSTOMERS).read_text()
    text = build_procedure("SELECT UPPER(label) FROM DM.V_customers;")
    assert await editor.edit_buffer(PROCEDURE, text) == []
    await editor.edit_buffer(CUSTOMERS, original.replace("name STRING", "name DATE"))
    [diagnostic] = await editor.edit_buffer(PROCEDURE, text)
    assert "UPPER for argument types: DATE" in diagnostic.message


async def test_cycle_and_invalid_configuration_are_diagnostics(editor):
    await editor.edit_buffer("sql/views/shop/DM/a.sql", "CREATE VIEW DM.a AS SELECT id FROM DM.V_customers")
    diagnostics = await editor.edit_buffer(VIEW, "CREATE VIEW DM.V_customers AS SELECT id FROM DM.a")
    assert "Dependency cycle" in diagnostics[0].message

    file = "config/environments.toml"
    await editor.edit_buffer(file, f"{ENVIRONMENTS}\n[lint]\nprefix = true\n")
    editor.save_buffer(file)
    await editor.wait_for_messages(file, ["lint.prefix is not a setting. Did you mean prefixes?"])
    assert await editor.send_request(types.TEXT_DOCUMENT_HOVER, types.HoverParams, VIEW, "§") is None
    await editor.edit_buffer(file, ENVIRONMENTS)
    editor.save_buffer(file)
    await editor.wait_for_messages(file, [])


async def test_hover_shows_type_and_description(editor):
    for body, expected in {
        "SELECT 1 FROM `${shop}.DM.customers` AS c WHERE c.na§me = '';": (
            "```sql\nDM.customers.name STRING\n```\nLegal \\*name\\*."
        ),
        "SELECT §label FROM DM.V_customers;": "DM.V_customers.label STRING\n```\nLegal",
        "SELECT o.§id FROM DM.customers AS c, DM.orders AS o;": "DM.orders.id INT64",
        "UPDATE DM.customers SET §name = '' WHERE TRUE;": "DM.customers.name STRING",
        "WITH t AS (SELECT id / 2 AS name FROM DM.customers) SELECT §name FROM t;": "\nname FLOAT64",
        "SELECT address.§city FROM DM.customers;": "city STRING",
        "SELECT 1 FROM `${sh§op}.DM.customers`;": "<city STRING>\n)\n```\nOne row per customer.",
        "SELECT DM.tw§ice(1);": "FUNCTION DM.twice(p_n INT64) RETURNS INT64",
        "DECLARE v_n INT64; CALL DM.§tally(p_day, v_n);": "DM.tally(p_day DATE, OUT p_rows INT64)",
        "DECLARE v_days DEFAULT [p_day]; SELECT §v_days;": "v_days ARRAY<DATE>",
        "FOR v_row IN (SELECT id FROM DM.orders) DO SELECT v_row.§id; END FOR;": "id INT64",
        "CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT n FROM §t;": "TEMP TABLE t (\n  n INT64\n)",
        "§SELECT 1;": None,
    }.items():
        text = build_procedure(body)
        hover = await editor.send_request(types.TEXT_DOCUMENT_HOVER, types.HoverParams, PROCEDURE, text)
        assert expected in hover.contents.value if expected else hover is None, body


async def test_definition_locates_objects_columns_and_local_names(editor):
    for body, expected in {
        "SELECT 1 FROM DM.orders, `${shop}.DM.cust§omers`;": ("customers.sql", 1, "`${shop}.DM.customers`"),
        "SELECT §DM.twice(1);": ("twice.sql", 1, "`${shop}.DM.twice`"),
        "SELECT §name FROM DM.customers;": ("customers.sql", 3, "name"),
        "SELECT p_day§;": ("p.sql", 1, "p_day"),
        "BEGIN DECLARE v_x INT64; END;\nBEGIN DECLARE v_x BOOL;\nSELECT §V_X; END;": ("p.sql", 4, "v_x"),
        "CREATE TEMP TABLE staged (n INT64);\nSELECT n FROM _SESSION.§staged;": ("p.sql", 3, "staged"),
    }.items():
        location = await editor.send_request(
            types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams, PROCEDURE, build_procedure(body)
        )
        assert editor.describe_location(location) == expected, body


async def test_references_list_uses_in_project_and_in_scope(editor):
    async def find_references(body, include_declaration=False):
        context = types.ReferenceContext(include_declaration)
        locations = await editor.send_request(
            types.TEXT_DOCUMENT_REFERENCES,
            types.ReferenceParams,
            PROCEDURE,
            build_procedure(body),
            context=context,
        )
        return [editor.describe_location(location) for location in locations]

    assert await find_references("DELETE §DM.customers\nWHERE id IN (SELECT id FROM DM.customers);") == [
        ("p.sql", 3, "DM.customers"),
        ("p.sql", 4, "DM.customers"),
        ("V_customers.sql", 2, "`${shop}.DM.customers`"),
    ]
    body = (
        "BEGIN DECLARE v_x INT64;\nIF TRUE THEN\nSET §v_x = 1; END IF; -- v_x\nSELECT 'v_x' AS v_x; END;\n"
        "BEGIN DECLARE v_x BOOL; SELECT v_x; END;"
    )
    assert await find_references(body, include_declaration=True) == [("p.sql", 3, "v_x"), ("p.sql", 5, "v_x")]


async def test_completion_offers_names_in_incomplete_sql(editor):
    async def complete_line(body):
        """Return the line of the cursor as it is after accepting each item, by label."""
        text = build_procedure(body)
        items = await editor.send_request(
            types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams, PROCEDURE, text
        )
        line = text.replace(MARKER, "").split("\n")[find_position(text).line]
        edits = {item.label: item.text_edit for item in items}
        return {
            label: line[: edit.range.start.character] + edit.new_text + line[edit.range.end.character :]
            for label, edit in edits.items()
        }

    lines = await complete_line("SELECT c.§ FROM `${shop}.DM.customers` AS c, DM.orders;")
    assert list(lines) == ["id", "name", "address"]
    assert lines["name"].startswith("SELECT c.name FROM")
    assert list(await complete_line("SELECT c.address.ci§ FROM DM.customers c;")) == ["city"]
    assert list(await complete_line("SELECT s.§ FROM DM.since(p_day) s;")) == ["id"]
    lines = await complete_line("DECLARE v_n INT64; SELECT 1 FROM DM.V_orders WHERE to§;")
    assert set(lines) == {"id", "total", "v_n", "p_day", "DM.twice"}
    assert lines["total"].endswith("WHERE total;")
    assert await complete_line("CALL DM.§") == {
        "DM.tally": "CALL `${shop}.DM.tally`",
        "DM.p": "CALL `${shop}.DM.p`",
    }
    for partial_name in ("cust§", "`${shop}.DM.§`", "`${sh§"):
        lines = await complete_line(f"SELECT 1 FROM {partial_name};")
        assert lines["DM.customers"] == "SELECT 1 FROM `${shop}.DM.customers`;"
        assert "DM.twice" not in lines


async def test_formatting_matches_deploy_format(project, editor):
    await editor.edit_buffer(
        VIEW, "create view `${shop}.DM.V_customers` as\n   select id,name from DM.customers"
    )
    [edit] = await editor.format_buffer(VIEW)
    assert edit.range == types.Range(types.Position(0, 0), types.Position(1, 35))
    editor.save_buffer(VIEW)
    project.run_deploy("format", project.root / VIEW)
    assert edit.new_text == (project.root / VIEW).read_text()
    await editor.edit_buffer(VIEW, edit.new_text)
    assert list(await editor.format_buffer(VIEW)) == []


async def test_no_request_fails_on_randomly_damaged_text(editor):
    text = build_procedure(
        "DECLARE v_s STRUCT<a INT64> DEFAULT STRUCT(1);\n"
        "CREATE TEMP TABLE t AS SELECT c.* FROM `${shop}.DM.customers` c;\n"
        "FOR v_row IN (SELECT id FROM DM.since(p_day) AS s) DO\n"
        "  UPDATE DM.orders SET note = 'é' WHERE id = v_row.id + v_s.a;\n"
        "  CALL DM.tally(p_day, v_s);\nEND FOR;"
    )
    requests = (
        (types.TEXT_DOCUMENT_HOVER, types.HoverParams),
        (types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams),
        (types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams),
    )
    generator, result_count = random.Random(1), 0
    for _ in range(80):
        start = generator.randrange(len(text))
        damaged = text[:start] + text[start + generator.choice((0, 1, 5, 500)) :]
        cursor = generator.choice((start, generator.randrange(len(damaged) + 1)))
        for request in requests:
            marked = damaged[:cursor] + MARKER + damaged[cursor:]
            result_count += bool(await editor.send_request(*request, PROCEDURE, marked))
    assert result_count > 80
