from scripts.generate_supported_sql import COMMAND, OUTPUT_PATH, render_page


def test_supported_sql_page_is_up_to_date():
    is_current = OUTPUT_PATH.read_text("utf-8") == render_page()
    assert is_current, f"docs/supported-sql.md is out of date. Run: {COMMAND}"
