"""The accepted differences between the embedded engine and ZetaSQL's evaluator, each with its reason."""

import re

# These functions depend on the platform's math library or on the order of summation.
_INEXACT_FUNCTIONS = (
    r"\b(A?(SIN|COS|TAN)H?|ATAN2|(COT|CSC|SEC)H?|EXP|LN|LOG\d*"
    r"|POW(ER)?|CBRT|STDDEV\w*|\w*VAR\w*|CORR|AVG|SUM|PERCENTILE_CONT)\("
)

# Each reason maps to a regular expression for the SQL and one for the description of both results.
KNOWN_DIFFERENCES = {
    # Defects of ZetaSQL and of its WebAssembly build.
    "Its C library lacks these format elements.": (r"FORMAT_.*%[klP]|PARSE_.*%[Fnt]", "actual value"),
    "Its C library, unlike glibc, zero-pads years before 1000.": (r"FORMAT_.*%[FCcG].*'0", "actual value"),
    "It truncates a %s argument at a NUL.": (r"FORMAT\(.*%[-\d.]*s.*\\u0000", "actual value"),
    "It corrupts grouped digits that have a precision.": (r"FORMAT\(.*%\S*'\S*\.\d+[di]", "expected .*\0"),
    "It decodes an escaped surrogate pair as two invalid characters.": (r"JSON.*ud83d", "actual value"),
    "It truncates a date or time field to 32 bits.": (
        r"(DATE|TIME)\(.*\d{10}",
        "actual (value None|error (Input calc|.*INT32))",
    ),
    "Its PERCENTILE_DISC lacks RANGE.": (r"PERCENTILE_DISC.*RANGE<", "Unsupported argument type"),
    "It computes AVG as a running float mean.": (r"AVG\(.*(inf|922337203685477580)", "actual value"),
    "It types an untyped NULL as FLOAT, which BigQuery lacks, or as JSON.": (
        r"\bNULL\b",
        "None (FLOAT|JSON)$",
    ),
    "It has an overload STRING(DATE), which BigQuery lacks.": (r"\bSTRING\(\('", "literal .* to type DATE"),
    # Differences of the embedded engine. In none of them do both engines return a non-NULL value.
    "With a NULL argument or SAFE, only one engine reports an invalid pattern, path, date part or count.": (
        r"NULL|SAFE|LAX_",
        "(?=.*value None).*(capturing group|JSONPath|INT32|date part|Interval field|int64 overflow"
        r"|Overflow in multiplication|missing \))",
    ),
    "A constant that decides AND, OR or || hides an error in the other operand.": (
        r"AND \(FALSE\)|OR \(TRUE\)|SAFE.*\) \|\| \(",
        "actual value (None|False|True) expected error",
    ),
    "The engine infers a type for some untyped literals that ZetaSQL rejects.": (
        r"NULL\[|NULL [&|^]|[&|^+] \(?NULL|(UNNEST|RANGE_BUCKET|ARRAY_CONCAT).*NULL"
        r"|_(TRUNC|BUCKET|DIFF)\(\(['\"]",
        "expected error .*(literal NULL|must be an array"
        "|two integer/BYTES|No matching signature|of type NULL)",
    ),
}


def get_tolerance(sql):
    """Return the relative tolerance for FLOAT64 results of `sql`."""
    return 1e-13 if re.search(_INEXACT_FUNCTIONS, sql) else 0.0


def is_known_difference(sql, actual, expected):
    results = (
        f"actual {actual.status} {actual.value} expected {expected.status} {expected.value} {expected.type}"
    )
    return any(
        re.search(sql_pattern, sql) and re.search(results_pattern, results, re.DOTALL)
        for sql_pattern, results_pattern in KNOWN_DIFFERENCES.values()
    )
