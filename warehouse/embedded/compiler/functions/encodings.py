"""Code points, binary-to-text encodings and hash functions."""

from collections.abc import Callable

from data_ocean.googlesql.types import BYTES, STRING
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    Overloads,
)
from warehouse.embedded.compiler.functions.strings import join_strings, split_characters
from warehouse.embedded.compiler.typed_sql import (
    build_error_sql,
    build_guarded_sql,
    build_list_transform,
    fill_template,
)
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback

_BASE32_ALPHABET = "'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'"


def _split_bytes(sql: str) -> str:
    return build_list_transform(
        f"regexp_extract_all(hex({sql}), '..')", lambda pair: f"('0x' || {pair})::BIGINT"
    )


def _build_invalid_code_point_test(code: str) -> str:
    return f"{code} NOT BETWEEN 0 AND 1114111 OR {code} BETWEEN 55296 AND 57343"


def _guard_code_points(is_invalid: str, template: str) -> str:
    """Return `template` with an error for an element `code` for which `is_invalid` is true.

    A NULL element makes the result NULL.
    """
    invalid_codes = f"list_filter($1, lambda code: {is_invalid})"
    sql = build_guarded_sql(
        template,
        unless=f"len({invalid_codes}) > 0",
        then=build_error_sql("Invalid code point ", f"{invalid_codes}[1]"),
    )
    return f"CASE WHEN list_count($1) = len($1) THEN {sql} END"


def _map_bit_groups(bits: str, size: str, convert: Callable[[str], str]) -> str:
    return join_strings(build_list_transform(f"regexp_extract_all({bits}, '.{{{size}}}')", convert))


def _make_hash_overloads(function: str) -> Overloads:
    return {"STRING|BYTES -> BYTES": f"unhex({function}($1))"}


def _encode_base32_digit(bits: str) -> str:
    return f"{_BASE32_ALPHABET}[('0b' || {bits})::BIGINT + 1]"


def _decode_base32_digit(character: str) -> str:
    return f"lpad(bin(strpos({_BASE32_ALPHABET}, {character}) - 1), 5, '0')"


_BYTES_AS_BITS = join_strings(
    build_list_transform(_split_bytes("$1"), lambda code: f"lpad(bin({code}), 8, '0')")
)
_TO_BASE32 = fill_template(
    "$1 || repeat('=', (8 - length($1) % 8) % 8)",
    _map_bit_groups(f"{_BYTES_AS_BITS} || '0000'", "5", _encode_base32_digit),
)
_BASE32_AS_BITS = join_strings(
    build_list_transform(split_characters("rtrim(upper($1), '=')"), _decode_base32_digit)
)
_BASE32_AS_HEX = _map_bit_groups(
    _BASE32_AS_BITS, "8", lambda bits: f"printf('%02x', ('0b' || {bits})::BIGINT)"
)
_FROM_BASE32 = build_guarded_sql(
    f"unhex({_BASE32_AS_HEX})",
    unless="NOT regexp_full_match($1, '[A-Za-z2-7]*=*')",
    then=build_error_sql("Failed to decode invalid base32 string"),
)
_FROM_BASE64 = fill_template(
    "from_base64($1 || repeat('=', CASE WHEN contains($1, '=') THEN 0 ELSE (4 - length($1) % 4) % 4 END))",
    r"regexp_replace($1, '\s', '', 'g')",
)
_BYTE_VALUES_TO_HEX = join_strings(build_list_transform("$1", lambda code: f"printf('%02x', {code})"))
_REPLACE_INVALID_UTF8 = build_zetasql_fallback("SAFE_CONVERT_BYTES_TO_STRING($1)", STRING, BYTES)
_DECODE_UTF8 = f"coalesce(TRY(decode($1)), CASE WHEN $1 IS NOT NULL THEN {_REPLACE_INVALID_UTF8} END)"

FUNCTIONS: FunctionTable = {
    "ASCII": {
        "STRING -> INT64": build_guarded_sql(
            "ascii($1)::BIGINT",
            unless="ascii($1) > 127",
            then=build_error_sql("First character is not ASCII"),
        ),
        "BYTES -> INT64": "('0x0' || left(hex($1), 2))::BIGINT",
    },
    "UNICODE": {"STRING -> INT64": "ascii($1)::BIGINT"},
    "CHR": {
        "INT64 -> STRING": build_guarded_sql(
            "chr($1::INTEGER)",
            unless=_build_invalid_code_point_test("$1"),
            then=build_error_sql("Invalid codepoint ", "$1"),
        )
    },
    "TO_CODE_POINTS": {
        "STRING -> ARRAY<INT64>": build_list_transform(
            split_characters("$1"), lambda character: f"ord({character})::BIGINT"
        ),
        "BYTES -> ARRAY<INT64>": _split_bytes("$1"),
    },
    "CODE_POINTS_TO_STRING": {
        "ARRAY<INT64> -> STRING": _guard_code_points(
            _build_invalid_code_point_test("code"),
            join_strings(build_list_transform("$1", lambda code: f"chr({code}::INTEGER)")),
        )
    },
    "CODE_POINTS_TO_BYTES": {
        "ARRAY<INT64> -> BYTES": _guard_code_points(
            "code NOT BETWEEN 0 AND 255", f"unhex({_BYTE_VALUES_TO_HEX})"
        )
    },
    "SAFE_CONVERT_BYTES_TO_STRING": {"BYTES -> STRING": _DECODE_UTF8},
    "TO_HEX": {"BYTES -> STRING": "lower(hex($1))"},
    "FROM_HEX": {
        "STRING -> BYTES": build_guarded_sql(
            "unhex($1)",
            unless="regexp_matches($1, '[^[:xdigit:]]')",
            then=build_error_sql("Invalid hex string: ", "$1"),
        )
    },
    "TO_BASE64": {"BYTES -> STRING": "to_base64($1)"},
    "FROM_BASE64": {"STRING -> BYTES": _FROM_BASE64},
    "TO_BASE32": {"BYTES -> STRING": _TO_BASE32},
    "FROM_BASE32": {"STRING -> BYTES": _FROM_BASE32},
    "MD5": _make_hash_overloads("md5"),
    "SHA1": _make_hash_overloads("sha1"),
    "SHA256": _make_hash_overloads("sha256"),
    "SHA512": {"STRING|BYTES -> BYTES": ZETASQL},
    "FARM_FINGERPRINT": {"STRING|BYTES -> INT64": ZETASQL},
    "GENERATE_UUID": {"-> STRING": "uuid()::VARCHAR"},
}
