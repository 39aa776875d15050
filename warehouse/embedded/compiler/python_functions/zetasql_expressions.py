"""Evaluates a GoogleSQL expression with ZetaSQL's reference implementation."""

import atexit
import re
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import Type

if TYPE_CHECKING:
    from data_ocean.zetasql.evaluator import Evaluator


@cache
def _get_evaluator() -> "Evaluator":
    from data_ocean.zetasql.evaluator import Evaluator

    atexit.register(_get_evaluator.cache_clear)  # wasmtime cannot free it during interpreter shutdown.
    return Evaluator(lambda message: print(message, file=sys.stderr))


def evaluate_expression(expression: str, types: tuple[Type, ...], values: Sequence[Any]) -> Any:
    """Return the value of `expression`, whose parameters @p1, @p2, ... have `types` and `values`.

    Raises UnsupportedError if ZetaSQL cannot evaluate it. For one thread at a time.
    """
    # This build of ZetaSQL lacks Unicode's compatibility tables.
    if match := re.fullmatch(r"NORMALIZE(_AND_CASEFOLD)?\(@p1, (NFK[CD])\)", expression):
        text = values[0] and normalize("NFKC" if match[2] == "NFKC" else "NFKD", values[0])
        return text.casefold() if text and match[1] else text

    from data_ocean.zetasql.evaluator import is_internal_error
    from data_ocean.zetasql.service import ZetaSqlError

    is_prepared = False
    try:
        _get_evaluator().prepare(expression, types)
        is_prepared = True
        return _get_evaluator().evaluate(expression, types, values)
    except ZetaSqlError as error:
        if is_prepared and not is_internal_error(error):
            raise WarehouseError(str(error)) from None
        raise UnsupportedError.for_feature(f"{expression} ({error})") from None
