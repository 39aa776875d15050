"""The GoogleSQL literals from which expressions are generated, biased toward edge cases."""

import json
from itertools import combinations


def quote_strings(*texts):
    return [json.dumps(text, ensure_ascii=False) for text in texts]


def _split_words(text):
    return text.split()


def make_literals(type_name, texts):
    return [f"{type_name} '{text}'" for text in texts.split("|")]


def _make_range_literals(bound_type, *bounds):
    pairs = combinations(["UNBOUNDED", *bounds, "UNBOUNDED"], 2)
    return [f"RANGE<{bound_type}> '[{start}, {end})'" for start, end in pairs]


DATETIMES = (
    "2024-02-29 13:45:30.123456|1970-01-01 00:00:00|1969-12-31 23:59:59.5"
    "|0001-01-01 00:00:00|9999-12-31 23:59:59.999999|2024-03-31 02:30:00"
    "|2024-03-31 01:00:00|2024-10-27 02:30:00|2024-10-27 00:30:00"
    "|2024-10-27 01:30:00|2024-11-03 01:30:00|2024-03-10 02:30:00"
    "|2021-01-03 12:00:00.120|2018-11-04 00:30:00|2020-12-31 23:00:00"
    "|2023-01-31 00:00:01|1582-10-10 05:06:07|1883-01-01 12:00:00"
    "|2100-07-01 00:00:00|0099-05-06 07:08:09|2011-12-30 10:00:00"
    "|2025-12-29 09:05:00.000100"
)
DECIMALS = (
    "0|1|-1|0.5|-0.5|1.5|2.5|-2.5|3|7|0.1|10|100|0.000000001|-0.000000001|123.456|-987.654321"
    "|0.333333333"
    "|1234567.891234567|999999.9999995|9007199254740993|9223372036854775807.5|12345678901234567890.123456789"
    "|99999999999999999999999999999.999999999|-99999999999999999999999999999.999999999|1.005|250"
    "|0.000000005"
)
BIG_DECIMALS = f"{DECIMALS}|5e38|-1e-38|0.49999999999999999999999|0.00000000049999"
INTERVALS = "0-0 0 0:0:0|0-0 1 0:0:0|0-0 0 24:0:0|0-1 0 0:0:0|-1-2 30 -4:5:6.78|0-0 -3 0:0:0.000001"
JSON_TEXTS = [
    '{"a": 1, "b": {"c": [1, "x", null, {"a": true}]}, "d": null}', '[1, 2.50, "three", [4], {"a": 5}]',
    "[]", '{"b": 1, "a": "é\\n\\"\\u001f\\u00e9/"}', '{"a": [1, 2], "a b": 3, "a.b": 4}',
    '{"a": 1.0, "b": 1e3}', "{}", '{"a": 1, "a": 2}', '{"a": ["x", null, 1.10, true]}', "null", "true", "10",
    "-0.0", "1.5", "10.0", '"10"', '"text"', "1e100", "9007199254740993", "18446744073709551615",
    '{"a": {"b": 0.00001, "a": -0}}', "[[], [null]]", ' { "a" : "<\\u2028>\\\\u" } ',
    '{"a": "null", "b": "\\ud83d\\ude00"}', '{"B": 1, "é": 2, "aa": 3, "a": ""}',
]  # fmt: skip

BY_TYPE = {
    "BOOL": ["TRUE", "FALSE"],
    "INT64": [
        *_split_words("0 1 1 2 2 3 4 5 -1 -1 -2 -3 7 10 12 13 25 31 60 63 64 97 255 -40 2024 100000"),
        "1700000000",
        *map(str, (2**31, -(2**31) - 1, 2**53 + 1, 2**63 - 1, -(2**63))),
    ],
    "FLOAT64": [
        *_split_words("0.0 1.0 -1.0 0.5 -0.5 1.5 2.5 -2.5 2.0 10.0 0.1 1.005 2.675 123.456 -987.654321 1e-7"),
        *_split_words("123456789012345678.0 0.49999999999999994 0.30000000000000004 9.223372036854775807e18"),
        *_split_words("0.0001 1e15 1e16 1e29 1e308 -1e308 5e-324 1000000.0 0.0000000005 710.0"),
        *(f"CAST('{word}' AS FLOAT64)" for word in ("nan", "inf", "-inf", "-0.0")),
    ],
    "NUMERIC": make_literals("NUMERIC", DECIMALS),
    "BIGNUMERIC": make_literals("BIGNUMERIC", BIG_DECIMALS),
    "STRING": quote_strings(
        "", " ", "a", "a", "b", "ab", "abc", "abcabc", "aaa", "Hello, World", "hello wORLD-x_y'z",
        "  pad\t\n", ",", "a,b,,c", "é", "e\u0301", "Straße", "ΟΔΟΣ Σ", "İı", "ǆǅ", "日本語", "😀a👨‍👩‍👧",
        "\xa0x\u2003", "\u200bx\x1f", "ﬁ", "a\0b", "%", "a_c", "a%", "\\", "a\\%", "it's \"q\"", "123",
        "line\nbreak", "YWJj", "YQ", "YQ=", "6162f", "$1",
    ),
    "BYTES": [
        "b''", "b'a'", "b'b'", "b'abc'", "b'Ab ab'", "b'a%'", r"b'\x00'", r"b'\xff\xfe'", r"b'\xc3\xa9'",
        r"b'\\\''", r"b'\x7f\x00\x00\x01'", r"b'a\xe2\x82'", r"b'\xed\xa0\x80'",
    ],
    "DATE": make_literals("DATE", "|".join(text[:10] for text in DATETIMES.split("|"))),
    "TIME": make_literals("TIME", "|".join(text[11:] for text in DATETIMES.split("|"))),
    "DATETIME": make_literals("DATETIME", DATETIMES),
    "TIMESTAMP": make_literals("TIMESTAMP", DATETIMES),
    "INTERVAL": [f"CAST('{text}' AS INTERVAL)" for text in INTERVALS.split("|")],
    "RANGE<DATE>": _make_range_literals("DATE", "0099-05-06", "2024-02-29", "2024-03-31"),
    **{
        f"RANGE<{name}>": _make_range_literals(
            name, "1970-01-01", "2024-02-29 13:45:30", "2024-02-29 13:45:30.123456", "2024-02-29 13:45:30.5"
        )
        for name in ("DATETIME", "TIMESTAMP")
    },
    "JSON": [f"PARSE_JSON({text})" for text in quote_strings(*JSON_TEXTS)],
}  # fmt: skip

ZONES = quote_strings(
    "UTC", "Europe/Paris", "Europe/Paris", "America/New_York", "America/Sao_Paulo", "Asia/Kolkata",
    "Pacific/Apia", "Australia/Lord_Howe", "Asia/Kathmandu", "Etc/GMT+5", "+05:30", "-8", "+0200", "UTC+2",
    "-00:30", "+14:00", "+15", "+14:30", "CET", "EST", "PST", "europe/paris", "utc", "Mars/Olympus", "", "Z",
    "US/Pacific", "GMT", "NZ",
)  # fmt: skip
PATTERNS = quote_strings(
    "a", "a*", "", "b*?", ".", "^", "$", "^a", "c$", "(a)(b)", "a(b)?", "(b|c)+", r"\w+", r"\s*", r"\b",
    "(?i)HELLO", r"\pL", "[^a]", "(", "a|", "(?:a)(.)", "(?P<n>.)b", r"\d+", "(?m)^.", "x*", "(x*)", "[(]",
    "\\",
)  # fmt: skip
PATHS = quote_strings(
    "$", "$.a", "$.a", "$.b", "$.b.c", "$.b.c[1]", "$.b.c[3].a", "$[0]", "$[1]", "$[9]", "$.a[0]", "$.d",
    '$."a b"', "$['a.b']", "$.a b", "$.missing", "a", "$.*", "$..a", "$[-1]", "$.", "$.a.b", "$.0", "$[a]",
    "",
)  # fmt: skip
TIME_FORMATS = quote_strings(
    *(f"%{letter}" for letter in "AaBbCcDdeFGgHhIJjklMmnPpQRrSsTtUuVWwXxYyZz%"),
    "%Ez", "%E3S", "%E*S", "%E0S", "%E9S", "%E4Y", "%Y-%m-%d", "%Y%m%d", "%d/%m/%y", "%F %T",
    "%FT%H:%M:%E*S%Ez", "%b %e, %Y", "%I:%M %p", "%H%M%S", "%Y-%j", "%G-W%V-%u", "%F %T %Z", "%F %T%z",
    "%A %d %B %Y", "%-d", "plain", "", "%", "%Y %Y", "%y%m", "%d.%m.%Y %H:%M", "%p %H", "%H %I", "%Y-%m",
    "%F %E3S",
)  # fmt: skip
# Valid and invalid inputs for casts and parsing functions.
NUMBER_TEXTS = quote_strings(
    "0", "-0", "12", "+12", " 12 ", "\t-7\n", "1.0", "1.", ".5", "-.5", ".", "1e3", "1E-3", "1.5e+2", "1e",
    "e1", "1_000", "1,000", "0x1F", "-0x1f", "0x", "0b1", "007", "", " ", "-", "+", "- 1", "+-1", "--1",
    "1 2", "nan", "-inf", "Infinity", "+inf", "infinit", "nan(1)", "9223372036854775807",
    "9223372036854775808", "-9223372036854775808", "0.0000000005", "0.00000000049", "-1.9999999995", "1e28",
    "1e29", "1e-10", "5e-10", "1e400", "1e-400", "0e999", "true", "FALSE", " true", "yes",
    "99999999999999999999999999999.9999999995", "0x8000000000000000", "-0x8000000000000000", "１２", "1\xa0",
    "1f", "0.1234567890123456789012345678901234567890123", "12-", "1d", "0x1p3",
    "00000000000000000000000000000000000000001",
)  # fmt: skip
TIME_TEXTS = quote_strings(
    "2024-02-29", "2023-02-29", "2024-1-5", "2024/01/05", "20240105", "24-01-05", "0001-01-01", "0000-01-01",
    "10000-01-01", "02024-01-05", " 2024-01-05", "2024-01-05 ", "2024-01-05 10:20:30", "2024-01-05T10:20:30",
    "2024-01-05t1:2:3", "2024-01-05 10:20", "2024-01-05 10", "2024-01-05 24:00:00", "2024-01-05 23:59:60",
    "2024-01-05 23:59:60.5", "2024-01-05 10:20:30.123456", "2024-01-05 10:20:30.1234567",
    "2024-01-05 10:20:30.", "2024-01-05 10:20:30Z", "2024-01-05T10:20:30.000z", "2024-01-05 10:20:30+02",
    "2024-01-05 10:20:30-0230", "2024-01-05 10:20:30+02:00", "2024-01-05 10:20:30 +02:00",
    "2024-01-05 10:20:30+2", "2024-01-05 10:20:30+15", "2024-01-05 10:20:30 UTC", "2024-01-05 10:20:30UTC",
    "2024-10-27 02:30:00 Europe/Paris", "2024-03-31 02:30:00 Europe/Paris", "2024-01-05 UTC",
    "2024-01-05+02", "2024-01-05Z", "2024-01-05 10:20:30 PST", "2024-01-05  1:20:30", "2024-01-05 10:20:3 ",
    "2024-01-05T", "9999-12-31 23:59:59-01", "0001-01-01 00:00:00+01", "10:20:30", "1:2:3.5", "10:20",
    "24:00:00", "23:59:60", "epoch", "infinity", "", "2024-01-05 10:20:30 Z", "2024-01- 5", "2024-13-01",
    "2024-02-30 10:00:00Z", "2024-01-05 10:20:30 ", "2024-01-05 10:20:30  UTC", "2024-01-05 1:2:3.45",
    "2024-01-05 10:20:1Z", "2024-01-05 1:2:3+01", "999-01-05",
)  # fmt: skip
PARTS = [
    "MICROSECOND",
    "MILLISECOND",
    "SECOND",
    "MINUTE",
    "HOUR",
    "DAY",
    "WEEK",
    "WEEK(MONDAY)",
    "WEEK(SATURDAY)",
    "ISOWEEK",
    "MONTH",
    "QUARTER",
    "YEAR",
    "ISOYEAR",
    "DAYOFWEEK",
    "DAYOFYEAR",
]
RANGE_TEXTS = quote_strings(
    "[2024-01-01, 2024-02-01)", "[2024-01-01 10:00:00.5, NULL)", "[unbounded, 2024-01-01)", "", "[, )",
    "[2024-02-01, 2024-01-01)", "[2024-01-01,2024-02-01)", "[2024-01-01, 2024-02-01]",
)  # fmt: skip
URLS = quote_strings(
    "", "http://abc.xyz", "//user:password@a.b:80/path?query", "https://[::1]:80", "http://例子.卷筒纸.中国",
    " www.Example.Co.UK ", "mailto:?to=", "foo.us.com", "com", "a..example.com", ".example.com",
    "example.com.", "a.b.ck", "www.ck", "127.0.0.1",
)  # fmt: skip
