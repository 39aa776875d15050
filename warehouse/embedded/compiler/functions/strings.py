"""STRING and BYTES functions."""

from typing import Any

from data_ocean.googlesql.types import BOOL, JSON, RANGE_BOUND_TYPES, STRING, Type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    Overloads,
    get_constant_or_fall_back,
    make_placeholders,
    require_constant,
)
from warehouse.embedded.compiler.python_calls import build_python_call
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_list_transform,
    build_unsupported_sql,
    fill_template,
    get_struct_fields,
    make_constant,
)
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError, build_zetasql_fallback

_WHITESPACE = r"[\t-\r\x{85}\pZ]+"
_MAX_OUTPUT_BYTES = 1 << 20
_JSON_SCOPES = ("JSON_VALUES", "JSON_KEYS", "JSON_KEYS_AND_VALUES")


def split_characters(sql: str) -> str:
    return f"regexp_extract_all({sql}, '(?s).')"


def join_strings(array: str) -> str:
    return f"array_to_string({array}, '')"


def add_bytes_overloads(overloads: Overloads) -> Overloads:
    """Return `overloads` plus a BYTES version of each signature, which ZetaSQL evaluates."""
    bytes_signatures = (text.replace("STRING", "BYTES").replace("='", "=b'") for text in overloads)
    return overloads | dict.fromkeys(bytes_signatures, ZETASQL)


def _compile_concat(*values: Value) -> Value | str:
    if values[0].type == STRING and all(isinstance(value.constant, str) for value in values):
        return make_constant("".join(value.constant for value in values), STRING)
    return " || ".join(make_placeholders(values))


def _compile_concat_with_casts(*values: Value) -> Value:
    """Concatenate numbers, dates and other scalars, which BigQuery casts to STRING."""
    if any(
        value.type.name in ("BYTES", "ARRAY", "STRUCT", "JSON") or value.type in RANGE_BOUND_TYPES
        for value in values
    ):
        types = ", ".join(str(value.type) for value in values)
        raise InvalidQueryError(f"No matching signature for CONCAT for argument types: {types}")
    return Value(f"({' || '.join(cast_value(value, STRING).sql for value in values)})", STRING)


def _make_prefix_suffix_overloads(function: str) -> Overloads:
    """Return the overloads of LEFT or RIGHT."""
    template = f"{function}($1, {_clamp_position('$2')})"

    def compile_call(_: Value, length: Value) -> str:
        if isinstance(length.constant, int) and length.constant >= 0:
            return template
        error = build_error_sql("The length cannot be negative")
        return build_guarded_sql(template, unless="$2 < 0 AND $1 IS NOT NULL", then=error)

    return add_bytes_overloads({"STRING, INT64 -> STRING": compile_call})


def _clamp_position(sql: str) -> str:
    """Return SQL that limits a position or length to 32 bits, as DuckDB requires."""
    return f"CASE WHEN {sql} > 2000000000 THEN 2000000000 ELSE {sql} END"


def _compile_substr(_: Value, start: Value, length: Value | None = None) -> str:
    first = f"CASE WHEN $2 = 0 OR $2 < -length($1) THEN 1 ELSE {_clamp_position('$2')} END"
    first = "$2" if start.is_between(1, 1 << 30) else first
    if length is None:
        return f"substr($1, {first})"
    if length.is_between(0, 1 << 30):
        return f"substr($1, {first}, $3)"
    length_error = build_error_sql("Third argument in SUBSTR() cannot be negative")
    return build_guarded_sql(
        f"substr($1, {first}, {_clamp_position('$3')})",
        unless="$3 < 0 AND $1 || $2 IS NOT NULL",
        then=length_error,
    )


def _make_trim_overloads(function: str, pattern: str) -> Overloads:
    # Fast path: skip the regular expression if the first and last characters are visible ASCII.
    is_trimmed = "$1 >= '!' AND $1 < '~' AND ($1)[-1] BETWEEN '!' AND '~'"
    trimmed = f"regexp_replace($1, '{pattern}', '', 'g')"
    return {
        "STRING -> STRING": f"CASE WHEN {is_trimmed} THEN $1 ELSE {trimmed} END",
        **add_bytes_overloads({"STRING, STRING -> STRING": f"{function}($1, $2)"}),
    }


def _make_pad_overloads(function: str) -> Overloads:
    is_invalid = f"($2 < 0 OR $2 > {_MAX_OUTPUT_BYTES} OR $3 = '') AND $1 || $2 || $3 IS NOT NULL"
    error = build_error_sql(
        f"{function.upper()} needs a length from 0 to {_MAX_OUTPUT_BYTES} and a non-empty pattern"
    )
    return add_bytes_overloads(
        {
            "STRING, INT64, STRING=' ' -> STRING": build_guarded_sql(
                f"{function}($1, $2::INTEGER, $3)", unless=is_invalid, then=error
            )
        }
    )


def _make_case_mapping_overloads(function: str) -> Overloads:
    """Return the overloads of UPPER or LOWER.

    DuckDB maps each character to one character, so the template first handles multi-character mappings and
    the final sigma.
    """
    if function == "upper":
        unsupported_letters = (
            r"[\x{149}\x{1F0}\x{390}\x{3B0}\x{587}\x{1E96}-\x{1E9A}\x{1F50}-\x{1FFC}\x{FB03}-\x{FB17}]"
        )
        prepared = "replace(replace(replace(replace($1, 'ß', 'SS'), 'ﬀ', 'FF'), 'ﬁ', 'FI'), 'ﬂ', 'FL')"
        prepared = build_guarded_sql(
            prepared,
            unless=f"regexp_matches($1, '{unsupported_letters}')",
            then=build_unsupported_sql("UPPER of rare ligatures"),
        )
    else:
        final_sigma = r"'([\p{Lu}\p{Ll}][\pM''.]*)Σ([\pM''.]*(?:[^\p{Lu}\p{Ll}\pM''.]|$))', '\1ς\2', 'g'"
        prepared = f"regexp_replace(replace($1, 'İ', 'i\u0307'), {final_sigma})"
    return add_bytes_overloads(
        {"STRING -> STRING": f"{function}(CASE WHEN strlen($1) = length($1) THEN $1 ELSE {prepared} END)"}
    )


def _compile_translate(_: Value, source: Value, __: Value) -> str:
    if isinstance(source.constant, str) and len(set(source.constant)) == len(source.constant):
        return "translate($1, $2, $3)"
    has_duplicate = f"list_unique({split_characters('$2')}) < length($2) AND $1 || $3 IS NOT NULL"
    return build_guarded_sql(
        "translate($1, $2, $3)",
        unless=has_duplicate,
        then=build_error_sql("Duplicate character in TRANSLATE source"),
    )


def _compile_instr(_: Value, __: Value, start: Value, occurrence: Value) -> str:
    if (start.constant, occurrence.constant) == (1, 1):
        return "strpos($1, $2)"
    positions = """CASE WHEN $3 > 0 THEN range(least($3, length($1) + 2), length($1) + 2)
        ELSE range(greatest(length($1) + $3 + 1 + ($2 = '')::INT, 0), 0, -1) END"""
    result = f"coalesce(list_filter({positions}, lambda pos: substr($1, pos, length($2)) = $2)[$4], 0)"
    error = build_error_sql("INSTR needs a position other than 0 and a positive occurrence")
    result = build_guarded_sql(result, unless="$3 = 0 OR $4 < 1", then=error)
    return f"CASE WHEN $1 || $2 || $3 || $4 IS NOT NULL THEN {result} END"


def _validate_normalization_form(form: Value) -> Any:
    if form.constant not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise InvalidQueryError(f"Argument is not a valid NORMALIZE mode: {form.constant}")
    return form.constant


def _compile_normalize(value: Value, form: Value) -> Value | str:
    from unicodedata import normalize

    if _validate_normalization_form(form) == "NFC":
        return "nfc_normalize($1)"
    return make_constant(
        get_constant_or_fall_back(value) and normalize(form.constant, value.constant), STRING
    )


def _compile_normalize_and_casefold(_: Value, form: Value) -> str:
    _validate_normalization_form(form)
    raise NoTemplateError


def _compile_contains_substr(value: Value, search_value: Value, json_scope: Value) -> str:
    from unicodedata import normalize

    if require_constant(search_value, "a search value of CONTAINS_SUBSTR") is None:
        raise InvalidQueryError("CONTAINS_SUBSTR cannot search for NULL")
    if require_constant(json_scope, "a json_scope") not in _JSON_SCOPES:
        raise InvalidQueryError(f"The json_scope of CONTAINS_SUBSTR must be one of {', '.join(_JSON_SCOPES)}")
    search_sql = quote_duckdb_string(normalize("NFKC", search_value.constant).casefold())
    if value.type == STRING and isinstance(value.constant, str):
        return f"contains({quote_duckdb_string(normalize('NFKC', value.constant).casefold())}, {search_sql})"
    return _build_recursive_search("$1", value.type, search_sql)


def _build_recursive_search(sql: str, data_type: Type, search_sql: str) -> str:
    """Return SQL that searches each field and element of `sql`.

    It is NULL if none matches and one is NULL.
    """
    if element_type := data_type.element:
        results = build_list_transform(
            sql, lambda element: _build_recursive_search(element, element_type, search_sql)
        )
        return fill_template(
            "CASE WHEN list_bool_or($1) THEN TRUE WHEN list_count($1) = len($1) THEN FALSE END", results
        )
    if data_type.fields:
        fields = [value for _, value in get_struct_fields(Value(sql, data_type))]
        return (
            f"({' OR '.join(_build_recursive_search(field.sql, field.type, search_sql) for field in fields)})"
        )
    if data_type == JSON:  # $3 is the json_scope.
        return fill_template(
            build_python_call("search.search_json", BOOL, JSON, STRING, STRING), sql, search_sql, "$3"
        )
    if data_type.name == "BYTES":
        raise make_unsupported_error(f"CONTAINS_SUBSTR on {data_type}")
    folded = build_guarded_sql(
        "lower($1)",
        unless="strlen($1) > length($1)",
        then=build_zetasql_fallback("NORMALIZE_AND_CASEFOLD($1, NFKC)", STRING, STRING),
    )
    return f"contains({fill_template(folded, cast_value(Value(sql, data_type), STRING).sql)}, {search_sql})"


_DELIMITERS = ' [](){}/|\\<>!?@"^#$&~_,.:;*%+-'
_INITCAP = f"""CASE WHEN $2 IS NOT NULL THEN array_to_string(list_transform({split_characters("$1")},
    lambda letter, pos: CASE WHEN contains($2, letter) THEN letter
    WHEN pos = 1 OR contains($2, ($1)[pos - 1]) THEN upper(letter) ELSE lower(letter) END), '') END"""
_REPEAT = build_guarded_sql(
    "repeat($1, $2)",
    unless=f"$2 < 0 AND $1 IS NOT NULL OR strlen($1)::HUGEINT * $2 > {_MAX_OUTPUT_BYTES}",
    then=build_error_sql("REPEAT needs a non-negative count and a result of at most 1 MB"),
)
_LENGTH: Overloads = {"STRING -> INT64": "length($1)"}
_BYTE_LENGTH: Overloads = {
    "STRING -> INT64": "strlen($1)",
    "BYTES -> INT64": "octet_length($1)",
}
_SUBSTR = add_bytes_overloads(
    {"STRING, INT64 -> STRING": _compile_substr, "STRING, INT64, INT64 -> STRING": _compile_substr}
)

FUNCTIONS: FunctionTable = {
    "CONCAT": {
        "STRING... -> STRING": _compile_concat,
        "BYTES... -> BYTES": _compile_concat,
        "ANY... -> STRING": _compile_concat_with_casts,
    },
    "LENGTH": _BYTE_LENGTH | _LENGTH,
    "CHAR_LENGTH": _LENGTH,
    "CHARACTER_LENGTH": _LENGTH,
    "BYTE_LENGTH": _BYTE_LENGTH,
    "OCTET_LENGTH": _BYTE_LENGTH,
    "UPPER": _make_case_mapping_overloads("upper"),
    "LOWER": _make_case_mapping_overloads("lower"),
    "INITCAP": {
        "STRING -> STRING": build_guarded_sql(
            fill_template(_INITCAP, "$1", quote_duckdb_string(_DELIMITERS)),
            unless="NOT regexp_full_match($1, '[ -~]*')",
            then=build_zetasql_fallback("INITCAP($1)", STRING, STRING),
        ),
        "STRING, STRING -> STRING": ZETASQL,
    },
    "TRIM": _make_trim_overloads("trim", f"^{_WHITESPACE}|{_WHITESPACE}$"),
    "LTRIM": _make_trim_overloads("ltrim", f"^{_WHITESPACE}"),
    "RTRIM": _make_trim_overloads("rtrim", f"{_WHITESPACE}$"),
    "LPAD": _make_pad_overloads("lpad"),
    "RPAD": _make_pad_overloads("rpad"),
    "SUBSTR": _SUBSTR,
    "SUBSTRING": _SUBSTR,
    "LEFT": _make_prefix_suffix_overloads("left"),
    "RIGHT": _make_prefix_suffix_overloads("right"),
    "STARTS_WITH": add_bytes_overloads({"STRING, STRING -> BOOL": "starts_with($1, $2)"}),
    "ENDS_WITH": add_bytes_overloads({"STRING, STRING -> BOOL": "ends_with($1, $2)"}),
    "STRPOS": add_bytes_overloads({"STRING, STRING -> INT64": "strpos($1, $2)"}),
    "INSTR": add_bytes_overloads({"STRING, STRING, INT64=1, INT64=1 -> INT64": _compile_instr}),
    "CONTAINS_SUBSTR": {"ANY, STRING, json_scope => STRING='JSON_VALUES' -> BOOL": _compile_contains_substr},
    "REPLACE": add_bytes_overloads({"STRING, STRING, STRING -> STRING": "replace($1, $2, $3)"}),
    "TRANSLATE": add_bytes_overloads({"STRING, STRING, STRING -> STRING": _compile_translate}),
    "REPEAT": add_bytes_overloads({"STRING, INT64 -> STRING": _REPEAT}),
    "REVERSE": add_bytes_overloads(
        {"STRING -> STRING": join_strings(f"list_reverse({split_characters('$1')})")}
    ),
    "SPLIT": {
        "STRING -> ARRAY<STRING>": "string_split($1, ',')",
        **add_bytes_overloads(
            {"STRING, STRING -> ARRAY<STRING>": "CASE WHEN $2 IS NOT NULL THEN string_split($1, $2) END"}
        ),
    },
    "NORMALIZE": {"STRING, KEYWORD=NFC -> STRING": _compile_normalize},
    "NORMALIZE_AND_CASEFOLD": {"STRING, KEYWORD=NFC -> STRING": _compile_normalize_and_casefold},
    "SOUNDEX": {"STRING -> STRING": ZETASQL},
    "EDIT_DISTANCE": add_bytes_overloads({"STRING, STRING, max_distance => INT64 -> INT64": ZETASQL}),
}
