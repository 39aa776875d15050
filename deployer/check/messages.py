"""Rewrites the analyzers' error messages as single lines that use the names in the user's file."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from data_ocean.errors import find_closest_match
from deployer.check.analysis import AnalysisResult, Symbol

_UNRESOLVED_NAME = re.compile(
    r"(?:Unrecognized name:|Function not found:|Field name(?= \S+ does not exist)"
    r"|Name(?= \S+ not found inside)|Column(?= \S+ (?:is not present|in USING|in SELECT \*))) `?(\w+)"
)
_OBJECT_NOT_FOUND = re.compile(r"(Table|Function|Table-valued function) not found: ([^;\s]+)")
_COERCION_ERROR = re.compile(r"Query column 1 has type (.*) which cannot be coerced to target type (.*)")
_BIGQUERY_ONLY_FUNCTION = re.compile(
    r"""(?:SAFE\.)?(?:(?:ML|AI|BQ|OBJ|KLL_QUANTILES|VECTOR_INDEX)\.\w+ | ST_\w+ | DLP_\w+ | APPENDS
    | BAG_OF_WORDS | CHANGES | EXTERNAL_OBJECT_TRANSFORM | EXTERNAL_QUERY | GAP_FILL | RANGE_SESSIONIZE
    | AGG | FPE_\w+ | GRAPH_EXPAND | REGEXP_EXTRACT_GROUPS | SECURE_CONTEXT | ZSTD_\w+
    | SEARCH | TEXT_ANALYZE | TF_IDF | VECTOR_SEARCH)""",
    re.VERBOSE | re.IGNORECASE,
)
_MAX_SIGNATURES = 3
QUERY_PARAMETER_ERROR = "A view or routine cannot use a query parameter"


class TranslatedError(NamedTuple):
    message: str
    hint: str = ""
    correction: str = ""  # The name that probably should replace the unresolved one.


def is_bigquery_only_function(path: tuple[str, ...]) -> bool:
    """Return whether `path` names a function that BigQuery has and ZetaSQL does not."""
    return bool(_BIGQUERY_ONLY_FUNCTION.fullmatch(".".join(path)))


def parse_zetasql_error(error: str) -> AnalysisResult:
    """Extract the structured fields from the text of an error of ZetaSQL."""
    if coercion := _COERCION_ERROR.fullmatch(error):
        return AnalysisResult(error=error, type_mismatch=(coercion[1], coercion[2]))
    if error.startswith("Parameters are not supported"):
        return AnalysisResult(error=QUERY_PARAMETER_ERROR)
    message, _, suggestion = _join_lines(error).partition("; Did you mean ")
    name, missing = _UNRESOLVED_NAME.match(error), _OBJECT_NOT_FOUND.search(error)
    return AnalysisResult(
        error=message,
        unresolved_name=name[1] if name else "",
        suggestion=suggestion.rstrip("?"),
        missing_object=missing
        and (missing[1].lower().replace("-valued", ""), tuple(missing[2].replace("`", "").split("."))),
    )


def translate_error(
    result: AnalysisResult,
    source_names: Mapping[Symbol, str],
    visible_names: Collection[str],
    value_description: str,
) -> TranslatedError:
    """Translate the error of `result` for the user.

    `source_names` has each symbol's name in the file, `visible_names` are the candidates for a spelling
    suggestion, and `value_description` is the subject of a type mismatch, such as "A condition".
    """
    if result.type_mismatch:
        actual, expected = (name.replace("`", "") for name in result.type_mismatch)
        return TranslatedError(f"{value_description} must be {expected}, but this is {actual}.")
    message = _restore_source_names(result.error, source_names)
    message = re.sub(r"\b(?:BigQuery|UDF):|^Invalid function \w+; ", "", message).rstrip(".") + "."
    if result.error == QUERY_PARAMETER_ERROR:
        return TranslatedError(message, "Use an argument or a variable, without @.")
    if message.endswith("must have a WHERE clause."):
        return TranslatedError(message, "Write WHERE TRUE to match every row.")
    unresolved_name, suggestion = result.unresolved_name, result.suggestion
    if unresolved_name and not suggestion and not result.missing_object:
        candidates = [name for name in visible_names if name.lower() != unresolved_name.lower()]
        suggestion = find_closest_match(unresolved_name, candidates) or ""
    hint = f"Did you mean {_restore_source_names(suggestion, source_names)}?" if suggestion else ""
    return TranslatedError(message, hint, suggestion if unresolved_name else "")


def _restore_source_names(error: str, source_names: Mapping[Symbol, str]) -> str:
    for symbol, source_name in source_names.items():
        name = re.escape(symbol.name)
        catalog_name = rf"`?{symbol.key}`?\.`?{name}\b`?|\b(?:UDF|Templated_SQL_Function):{name}\b"
        error = re.sub(catalog_name, source_name, error, flags=re.IGNORECASE)
    return error


def _join_lines(error: str) -> str:
    """Return `error` on one line. A list of function signatures is cut to _MAX_SIGNATURES."""
    first_line, *lines = (line.strip() for line in error.split("\n"))
    signatures = [line.removeprefix("Signature: ") for line in lines if line.startswith("Signature: ")]
    if not signatures:
        return " ".join([first_line, *lines])
    argument_types = next(
        (line.partition(": ")[2] for line in lines if line.startswith("Argument types")), ""
    )
    arguments = f" with arguments ({argument_types})" if argument_types else ""
    suffix = " and more" if len(signatures) > _MAX_SIGNATURES else ""
    return f"{first_line}{arguments}. Supported signatures: {'; '.join(signatures[:_MAX_SIGNATURES])}{suffix}"
