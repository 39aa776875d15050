"""Templates that delegate a value to ZetaSQL, Google's reference implementation. Exact, but slow."""

from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.python_calls import build_callback


class NoTemplateError(Exception):
    """Raised by a function's implementation to delegate the call to ZetaSQL."""


def build_zetasql_fallback(expression: str, result_type: Type, *types: Type) -> str:
    """Return a template that evaluates the GoogleSQL `expression`, whose placeholders have `types`."""
    return build_callback("zetasql", expression.replace("$", "@p"), result_type, *types)
