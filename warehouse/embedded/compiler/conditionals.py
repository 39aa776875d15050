"""Keeps an operand that a conditional expression does not evaluate from raising an error.

DuckDB evaluates only CASE lazily, and even there it runs the subqueries of every branch. So each operand is
compiled with the tests under which it is needed, and a subquery that can fail reads no rows elsewhere.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.functions.registry import OPERATORS
from warehouse.embedded.compiler.functions.signatures import compile_builtin_call
from warehouse.embedded.compiler.scope import BranchTest, QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import Trait, Value

# For each operator that stops at a deciding operand: the predicate of an operand that does not decide.
_CONTINUE_PREDICATES = {
    "IFNULL": "IS NULL",
    "COALESCE": "IS NULL",
    "AND": "IS NOT FALSE",
    "OR": "IS NOT TRUE",
}
_MAX_CONDITION_LENGTH = 20_000  # Nested conditions repeat each other, so their size can grow exponentially.
_MAX_GUARD_LENGTH = 2_000


def compile_operands(name: str, nodes: Sequence[tree.Node], scope: QueryScope) -> list[Value]:
    """Compile the operands of the function or operator `name`, each with its `branch_tests`."""
    if name in ("IF", "CASE", "CASE value"):
        return _compile_case_operands(nodes, scope, has_subject=name == "CASE value")
    if name not in _CONTINUE_PREDICATES:
        return [scope.compile_expression(node) for node in nodes]
    values: list[Value] = []
    tests: list[BranchTest] = []
    for node in nodes:
        values.append(_compile_branch(node, tests, scope))
        tests.append(make_short_circuit_test(name, values[-1]))
    return values


def make_short_circuit_test(name: str, operand: Value) -> BranchTest:
    """Return the test that `operand` does not decide the operator `name`.

    AND and OR do not guard a subquery over a table, which BigQuery plans as a join for all rows.
    """
    return BranchTest(
        lambda: operand, _CONTINUE_PREDICATES[name], guards_table_reads=name not in ("AND", "OR")
    )


def build_branch_condition(scope: QueryScope, *, reads_tables: bool = False) -> str:
    """Return SQL that is TRUE where the current expression is needed, or "" if that is not known."""
    branches = [f"WHEN ({scope.row_condition}) IS NOT TRUE THEN FALSE"] if scope.row_condition else []
    remaining_length = _MAX_CONDITION_LENGTH
    for test in scope.branch_tests:
        if reads_tables and not test.guards_table_reads:
            continue
        operand = test.build_operand()
        remaining_length -= len(operand.sql)
        if not operand.is_repeatable or remaining_length < 0:
            break  # The later tests can fail where this one does not pass.
        if not operand.is_constant or _is_known_to_fail(test):
            branches.append(f"WHEN NOT ({operand.sql} {test.predicate}) THEN FALSE")
    return f"CASE {' '.join(branches)} ELSE TRUE END" if branches else ""


def guard_later_operands(name: str, operands: Sequence[Value]) -> list[Value]:
    """Make each fallible operand of AND, OR or COALESCE depend on the preceding ones not deciding the result.

    DuckDB evaluates all operands of AND and OR, and moves a repeated operand out of COALESCE.
    """
    if name not in _CONTINUE_PREDICATES:
        return list(operands)
    guarded = []
    for index, operand in enumerate(operands):
        # In COALESCE, `tag_error_expressions` already protects the errors of `build_error_sql`.
        can_fail = operand.can_fail if name in ("AND", "OR") else Trait.FALLIBLE in operand.traits
        if index and can_fail and not operand.is_untyped:
            tests = [
                f"{earlier.sql} {_CONTINUE_PREDICATES[name]}"
                for earlier in operands[:index]
                if is_cheap_test(earlier)
            ]
            operand = guard_value(operand, tests)
        guarded.append(operand)
    return guarded


def is_cheap_test(value: Value) -> bool:
    """Return whether `value` can be evaluated a second time, as the guard of another value."""
    return (
        not (value.is_volatile or value.has_subquery or value.is_untyped)
        and len(value.sql) <= _MAX_GUARD_LENGTH
    )


def guard_value(value: Value, tests: Sequence[str]) -> Value:
    """Return `value` where all `tests` are TRUE, and NULL elsewhere. The tests are evaluated in order."""
    if not tests:
        return value
    branches = "".join(f"WHEN ({test}) IS NOT TRUE THEN NULL " for test in tests)
    return Value(f"CASE {branches}ELSE {value.sql} END", value.type, traits=value.traits)


def _compile_case_operands(
    nodes: Sequence[tree.Node], scope: QueryScope, *, has_subject: bool
) -> list[Value]:
    """`nodes` are the optional subject, alternating conditions and results, and the ELSE result."""
    values = [scope.compile_expression(node) for node in nodes[:has_subject]]
    failed_tests: list[BranchTest] = []
    for index in range(has_subject, len(nodes), 2):
        values.append(_compile_branch(nodes[index], failed_tests, scope))
        if index + 1 < len(nodes):
            build_condition: Callable[[], Value] = partial(
                _build_when_condition, values[0] if has_subject else None, values[-1]
            )
            build_condition = (
                cache(build_condition) if has_subject and scope.folds_constants else build_condition
            )
            values.append(
                _compile_branch(
                    nodes[index + 1], [*failed_tests, BranchTest(build_condition, "IS TRUE")], scope
                )
            )
            failed_tests.append(BranchTest(build_condition, "IS NOT TRUE"))
    return values


def _build_when_condition(subject: Value | None, operand: Value) -> Value:
    if subject is None:
        return operand
    return compile_builtin_call("operator CASE", OPERATORS["="], [subject, operand]).inherit_traits(
        [subject, operand]
    )


def _compile_branch(node: tree.Node, tests: Sequence[BranchTest], scope: QueryScope) -> Value:
    if tests and not isinstance(node, tree.Literal | tree.Path):
        is_unreachable = scope.is_unreachable or (
            scope.folds_constants and any(map(_is_known_to_fail, tests))
        )
        scope = derive_scope(scope, branch_tests=(*scope.branch_tests, *tests), is_unreachable=is_unreachable)
    return scope.compile_expression(node)


def _is_known_to_fail(test: BranchTest) -> bool:
    operand = test.build_operand()
    _, is_negated, keyword = test.predicate.removeprefix("IS ").rpartition("NOT ")
    expected = {"TRUE": True, "FALSE": False, "NULL": None}[keyword]
    return operand.is_constant and (operand.constant is expected) == bool(is_negated)
