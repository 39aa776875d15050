"""The state of a compilation, and the names that are visible to an expression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from data_ocean.catalog import QualifiedName, Table
from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import MAX_DEPTH, make_nesting_error
from data_ocean.googlesql.types import strip_type_parameters
from warehouse.embedded.compiler.contract import Binding, ColumnReference, NameResolver
from warehouse.embedded.compiler.limits import MAX_SQL_LENGTH, make_size_error
from warehouse.embedded.compiler.relations import FromClause, Relation, find_column_references
from warehouse.embedded.compiler.runtime import BINDING_DELIMITER
from warehouse.embedded.compiler.typed_sql import Value

RowOrderMode = Literal["ignore", "sort", "export"]


@dataclass
class CompiledExpression(tree.Node):
    """A node for a value that is already compiled, for use in a syntax tree that the compiler builds."""

    value: Value


@dataclass
class CompiledFromItem(tree.Node):
    """A node for a FROM item that is already compiled."""

    source: FromClause


@dataclass
class ExpandedColumn(tree.Node):
    """One of the columns that `*` expands to."""

    name: str
    value: Value


@dataclass
class SharedExpression(tree.Node):
    """The operand of `operand.*`, which is evaluated once for all of its fields."""

    operand: tree.Node
    is_filtered: bool  # Whether QUALIFY removes rows after the precomputed columns are evaluated.
    value: Value | None = field(default=None, compare=False)


class BranchTest(NamedTuple):
    """A condition for evaluating an operand of a conditional expression, such as `x` `IS NOT TRUE`."""

    build_operand: Callable[[], Value]  # Deferred, since few branches contain a subquery that needs it.
    predicate: str
    guards_table_reads: bool = True


@dataclass
class StatementState:
    """The mutable state that all scopes of one statement share.

    Expressions and queries nest in each other, so their compilers are passed in, not imported.
    """

    resolver: NameResolver
    compile_expression: Callable[[tree.Node, "QueryScope"], Value]
    compile_query: Callable[[tree.Query, "QueryScope"], Relation]
    remaining_terms: int
    runs: bool  # False if the statement is only validated.
    bindings: list[Binding] = field(default_factory=list)
    last_table_id: int = 0  # Ids increase, so the tables of an outer query have lower ones.
    table_read_count: int = 0  # References to stored tables so far.
    volatile_call_count: int = 0
    fallible_call_count: int = 0  # Expressions with `Trait.FALLIBLE` so far.
    fallible_columns: set[tuple[int, str]] = field(default_factory=set)  # See `Relation`.
    calls_javascript: bool = False
    constant_calls: dict[str, Value] = field(default_factory=dict)  # Folded results by call signature.
    depth: int = 0
    lambda_depth: int = 0  # The deepest nesting of DuckDB lambdas in the functions inlined so far.
    filter_nodes: list[tree.Node] = field(default_factory=list)  # Conditions and aliased SELECT items.
    tables_requiring_filter: list[Table] = field(default_factory=list)
    unknown_columns: set[str] = field(default_factory=set)  # See `StoredTable`.
    column_references: list[ColumnReference] | None = None  # None unless a static check records them.

    def enter_node(self, term_count: int) -> None:
        """Count a node against the limits on depth and size. Pair each call with `leave_node`."""
        self.depth += 1
        self.remaining_terms -= term_count
        if self.depth > MAX_DEPTH:
            raise make_nesting_error()
        if self.remaining_terms < 0:
            raise make_size_error()

    def leave_node(self, sql: str = "") -> None:
        self.depth -= 1
        if len(sql) > MAX_SQL_LENGTH:
            raise make_size_error()

    def allocate_alias(self) -> str:
        self.last_table_id += 1
        return f"t{self.last_table_id}"

    def add_binding(self, binding: Binding) -> Value:
        """Register `binding` and return its placeholder."""
        binding = binding._replace(type=strip_type_parameters(binding.type))
        if binding not in self.bindings:
            self.bindings.append(binding)
        placeholder = f"{BINDING_DELIMITER}{self.bindings.index(binding)}{BINDING_DELIMITER}"
        # Parentheses make the SQL nontrivial, so that no template repeats a value that can be long.
        is_composite = binding.type.element or binding.type.fields
        return Value(f"({placeholder})" if is_composite else placeholder, binding.type)


@dataclass
class Grouping:
    """The derived table that computes the keys and aggregates of a SELECT, which reads only its columns."""

    alias: str
    keys: list[tuple[tree.Node, Value]] | None  # None accepts any column, for type inference.
    columns: dict[str, str] = field(default_factory=dict)  # Column names by SQL.
    anchor_alias: str | None = None  # See `aggregation._anchor_to_current_query`.

    def add_column(self, sql: str) -> str:
        """Compute `sql` in the derived table, and return a reference to the column."""
        return f"{self.alias}.{self.columns.setdefault(sql, f'c{len(self.columns)}')}"

    def find_key(self, value: Value) -> Value | None:
        """Return the column for `value` if it is a grouping key."""
        if self.keys is None:
            return value
        if any(key.sql == value.sql for _, key in self.keys):
            return Value(self.add_column(value.sql), value.type)
        return None


@dataclass(frozen=True)
class QueryScope:
    """The context of an expression: visible names, and the constructs that its clause allows."""

    statement: StatementState
    parent: "QueryScope | None" = None  # The scope of the expression that contains this subquery.
    from_clause: FromClause = field(default_factory=FromClause)
    table_ids: range = range(0)  # The ids of the tables in `from_clause`.
    select_aliases: Sequence[tuple[str, tree.Node]] = ()  # Visible in HAVING, QUALIFY and ORDER BY.
    arguments: Mapping[str, Value] = field(default_factory=dict)  # Of the function being inlined.
    with_variables: Mapping[str, Value] = field(default_factory=dict)
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    owners: tuple[QualifiedName, ...] = ()  # The views and functions being inlined, innermost last.
    view_depth: int = 0  # The number of views in `owners`.
    clause: str = "this expression"  # The name of the clause, for error messages.
    grouping: Grouping | None = None  # None where aggregate functions are not allowed.
    aggregate_filter: str | None = None  # In the body of an aggregate function, the WHERE of its call.
    windows: Mapping[str, tree.Window] | None = None  # None where window functions are not allowed.
    precomputed: dict[str, str] = field(default_factory=dict)  # SQL by column name: see `precompute_value`.
    window_sort_keys: list[str] = field(default_factory=list)  # Of the SELECT's last window that has keys.
    precomputes_calls: bool = False  # Whether each window function and volatile call is precomputed.
    branch_tests: tuple[BranchTest, ...] = ()  # All pass in this branch of a conditional expression.
    inlines_function: bool = False  # Whether this is in an argument or the body of a SQL function.
    is_unreachable: bool = False  # Whether one of `branch_tests` is known to fail.
    row_condition: str = ""  # Where this SQL is not TRUE, the result of the query is not used.
    row_order: RowOrderMode = "ignore"  # See the module `row_order`.
    pipe_input: FromClause | None = None

    @property
    def owner(self) -> QualifiedName | None:
        return self.owners[-1] if self.owners else None

    @property
    def folds_constants(self) -> bool:
        return self.inlines_function and self.statement.runs and not self.is_unreachable

    def compile_expression(self, node: tree.Node) -> Value:
        return self.statement.compile_expression(node, self)

    def compile_query(self, node: tree.Query) -> Relation:
        return self.statement.compile_query(node, self)

    def enter_subquery(self) -> "QueryScope":
        """Return the scope of a subquery in an expression of this scope."""
        return QueryScope(
            self.statement,
            self,
            arguments=self.arguments,
            ctes=self.ctes,
            owners=self.owners,
            view_depth=self.view_depth,
            inlines_function=self.inlines_function,
            is_unreachable=self.is_unreachable,
        )

    def enter_clause(self, clause: str) -> "QueryScope":
        """Return a scope with the same names, for a `clause` that allows no aggregate or window function."""
        return derive_scope(self, clause=clause, grouping=None, windows=None, branch_tests=())

    def iter_ancestors(self) -> Iterator["QueryScope"]:
        """Yield this scope and then those of the enclosing queries."""
        scope: QueryScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def precompute_value(self, value: Value) -> Value:
        """Return a column that holds `value`. The SELECT must call `add_precomputed_columns`."""
        column = next((name for name, sql in self.precomputed.items() if sql == value.sql), None)
        if column is None or value.is_volatile:
            column = f"w{self.statement.allocate_alias()}_"
            self.precomputed[column] = value.sql
        return Value(column, value.type)

    def precompute_call(self, call: Value) -> Value:
        """Precompute a window function or volatile call if `precomputes_calls` and the clause allow it."""
        return self.precompute_value(call) if self.precomputes_calls and self.windows is not None else call

    def add_precomputed_columns(self, from_sql: str, table_ids: set[int], consumer_sql: str) -> str:
        """Wrap `from_sql` (` FROM ... WHERE ...`) in derived tables that have the precomputed columns.

        Each of `table_ids` becomes a STRUCT column named after its alias, so that the column references in
        `consumer_sql` remain valid.
        """
        if not self.precomputed:
            return from_sql
        levels: list[dict[str, str]] = [{}]
        for name, sql in self.precomputed.items():
            if any(dependency in sql for dependency in levels[-1]):
                levels.append({})
            levels[-1][name] = sql
        outer_sql = " ".join([consumer_sql, *(sql for level in levels[1:] for sql in level.values())])
        fields_by_table: dict[str, dict[str, str]] = {}
        for table_id, column in find_column_references(outer_sql):
            if table_id in table_ids:
                fields_by_table.setdefault(f"t{table_id}", {})[column] = f"{column} := t{table_id}.{column}"
        inherited = [
            f"struct_pack({', '.join(fields.values())}) AS {alias}"
            for alias, fields in fields_by_table.items()
        ]
        for level in levels:
            select_list = ", ".join([*inherited, *(f"{sql} AS {name}" for name, sql in level.items())])
            from_sql, inherited = f" FROM (SELECT {select_list}{from_sql})", ["*"]
        return from_sql


if TYPE_CHECKING:
    from dataclasses import replace

    derive_scope = replace
else:

    def derive_scope(scope, **changes):
        """Return `scope` with `changes`. Equivalent to `dataclasses.replace`, which is ten times slower."""
        derived = object.__new__(QueryScope)
        derived.__dict__.update(scope.__dict__, **changes)
        return derived
