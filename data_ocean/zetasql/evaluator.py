"""Computes an expression with ZetaSQL's reference implementation of GoogleSQL."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from data_ocean.googlesql.types import Type
from data_ocean.zetasql.language import build_analyzer_options, build_builtin_catalog, from_proto, to_proto
from data_ocean.zetasql.service import ZetaSqlError, messages, start_zetasql
from data_ocean.zetasql.values import from_message, to_message

MAX_PREPARED_EXPRESSIONS = 256
_INTERNAL_ERROR_MARKERS = (
    "Unsupported built-in function",
    "ZETASQL_RET_CHECK",
    "U_FILE_ACCESS_ERROR",
    "MakeValueAsStringSetter",
)


def is_internal_error(error: ZetaSqlError) -> bool:
    """Return whether `error` is a crash or limitation of ZetaSQL rather than an error in the expression."""
    return error.is_crash or any(marker in str(error) for marker in _INTERNAL_ERROR_MARKERS)


class PreparedExpression(NamedTuple):
    id: int
    type: Type


class Evaluator:
    """Evaluates expressions whose arguments are the parameters @p1, @p2 and so on. Not thread-safe."""

    def __init__(self, log_progress: Callable[[str], None] = lambda _: None) -> None:
        self._service = start_zetasql(log_progress)
        self._catalog_id: int | None = None
        self._prepared: dict[tuple[str, tuple[Type, ...]], PreparedExpression] = {}

    def prepare(self, expression: str, types: tuple[Type, ...] = ()) -> PreparedExpression:
        """Analyze `expression` with arguments of `types`. Raises ZetaSqlError if it is invalid."""
        if (expression, types) in self._prepared:
            return self._prepared[expression, types]
        if len(self._prepared) >= MAX_PREPARED_EXPRESSIONS:
            oldest = self._prepared.pop(next(iter(self._prepared)))
            self._call_service("Unprepare", prepared_expression_id=oldest.id)
        if self._catalog_id is None:
            self._catalog_id = self._call_service(
                "RegisterCatalog", simple_catalog=build_builtin_catalog()
            ).registered_id
        options = type(build_analyzer_options(False))()
        options.CopyFrom(build_analyzer_options(False))
        options.ClearField("parameter_mode")
        for position, data_type in enumerate(types, 1):
            options.query_parameters.add(name=f"p{position}", type=to_proto(data_type))
        state = self._call_service(
            "Prepare", sql=expression, options=options, registered_catalog_id=self._catalog_id
        )
        prepared = PreparedExpression(
            state.prepared.prepared_expression_id, from_proto(state.prepared.output_type)
        )
        self._prepared[expression, types] = prepared
        return prepared

    def evaluate(self, expression: str, types: tuple[Type, ...] = (), values: Sequence[Any] = ()) -> Any:
        """Return the value of `expression` for `values`. Raises ZetaSqlError if it is invalid or fails."""
        prepared = self.prepare(expression, types)
        arguments = [
            {"name": f"p{position}", "value": to_message(value, data_type)}
            for position, (value, data_type) in enumerate(zip(values, types, strict=True), 1)
        ]
        response = self._call_service("Evaluate", prepared_expression_id=prepared.id, params=arguments)
        return from_message(response.value, prepared.type)

    def _call_service(self, method: str, **fields: Any) -> Any:
        try:
            return self._service.call(method, getattr(messages, f"{method}Request")(**fields))
        except ZetaSqlError as error:
            if error.is_crash:
                self._catalog_id, self._prepared = None, {}
            raise
