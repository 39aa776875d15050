"""JSONPath, in its standard and legacy syntax, and the extraction of fragments from JSON text."""

import re

from warehouse.embedded.compiler.errors import make_unsupported_error
from warehouse.embedded.compiler.folding import evaluate_constant
from warehouse.embedded.compiler.functions.signatures import InvalidArgumentError, get_constant_or_fall_back
from warehouse.embedded.compiler.runtime import BINDING_DELIMITER
from warehouse.embedded.compiler.typed_sql import Value, build_list_transform, fill_template
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError

STRING_PATTERN = r'"(?:[^"\\]|\\.)*"'
_NUMBER_SENTINEL = "\ufdd0"  # A noncharacter, which Unicode reserves for internal use.
_STANDARD_STEP = re.compile(r"""\.(?:"(?P<quoted>[^"\\]*)"|(?P<name>[\w:\- ]+))|\[(?P<index>\d+)\]""")
_LEGACY_STEP = re.compile(r"""\.(?P<name>[\w:\- ]+)|\[(?:'(?P<quoted>[^'"\\]*)'|(?P<index>\d+))\]""")


def compile_json_path(value: Value, *, legacy: bool = False) -> str:
    """Return the JSONPath `value` as a DuckDB path literal, or raise NoTemplateError if it has none."""
    value = evaluate_constant(value) or value
    if not value.is_constant and not value.sql.startswith(BINDING_DELIMITER):
        raise make_unsupported_error("a JSONPath that is neither a constant nor a variable")
    path = get_constant_or_fall_back(value)
    if path is None:
        return "NULL::VARCHAR"
    step_pattern = _LEGACY_STEP if legacy else _STANDARD_STEP
    if re.search(r"\.\d", path):  # In a JSON-formatted STRING, `.0` is also a subscript.
        raise NoTemplateError
    if step_pattern.sub("", path) != "$":
        if re.fullmatch(r"[\w.]*", path) or re.search(r"^[^'\"]*(\*|\.\.|@)", path):
            raise InvalidArgumentError(f"Invalid JSONPath: {path}")
        raise NoTemplateError
    return quote_duckdb_string(
        step_pattern.sub(
            lambda match: match[0] if match["index"] else f'."{match["name"] or match["quoted"]}"', path
        )
    )


def lowercase_unicode_escapes(sql: str) -> str:
    """Return SQL that lowercases the Unicode escapes in the JSON text `sql`, as BigQuery writes them."""
    tokens = r"regexp_extract_all($1, '(?s)\\u....|\\.|[^\\]+')"
    lowered = build_list_transform(
        tokens, lambda token: rf"CASE WHEN starts_with({token}, '\u') THEN lower({token}) ELSE {token} END"
    )
    return fill_template(
        rf"CASE WHEN contains($1, '\u') THEN array_to_string({lowered}, '') ELSE $1 END", sql
    )


def quote_json_numbers(json: str) -> str:
    """Return SQL that turns each number in `json` into a tagged string, so DuckDB does not reformat it."""
    string_or_number = rf"({STRING_PATTERN})|(-?\d[\d.eE+-]*)"
    tagged = rf"""regexp_replace({json}, '{string_or_number}', '\1"{_NUMBER_SENTINEL}\2"', 'g')"""
    return f"""replace({tagged}, '"{_NUMBER_SENTINEL}"', '')"""


def build_fragment_text(fragment: str) -> str:
    """Return SQL for the JSON text of `fragment`, extracted from the result of `quote_json_numbers`."""
    text = lowercase_unicode_escapes(f"{fragment}::VARCHAR")
    return rf"""regexp_replace({text}, '"{_NUMBER_SENTINEL}([^"]*)"', '\1', 'g')"""


def build_scalar_text(fragment: str) -> str:
    """Return SQL for the unquoted text of `fragment`, or NULL if it is an object or array."""
    is_scalar = f"json_type({fragment}) NOT IN ('OBJECT', 'ARRAY')"
    value = f"CASE WHEN {is_scalar} THEN json_extract_string({fragment}, '$') END"
    return f"replace({value}, '{_NUMBER_SENTINEL}', '')"


def build_member_access(json: str, key: str) -> str:
    """Return SQL for `json[key]`, which is NULL unless `json` is an object with that key."""
    pointer = f"'/' || replace(replace({key}, '~', '~0'), '/', '~1')"
    unless_array = rf"regexp_replace({json}, '(?s)^\[.*', 'null')"
    return build_fragment_text(f"json_extract({quote_json_numbers(unless_array)}, {pointer})")


def build_element_access(json: str, index: str) -> str:
    """Return SQL for `json[index]`, which is NULL unless `json` is an array with that index."""
    element = build_fragment_text(f"json_extract({quote_json_numbers(json)}, '$[' || {index} || ']')")
    return f"CASE WHEN {index} >= 0 THEN {element} END"
