"""AST nodes of queries, DML and expressions. `script` and `ddl` have the nodes of the other statements."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from data_ocean.googlesql.types import Type


@dataclass
class Node:
    """Positions are offsets in the parsed text, and are ignored when nodes are compared.

    Errors are reported at `start`: the node's first token, or its own part of a postfix construct such as a
    field access or a join. `span` is the slice that the node covers. It is None for a node that has no text
    of its own, such as the implicit ELSE NULL of a CASE.
    """

    start: int = field(compare=False)
    span: slice | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass
class Literal(Node):
    type: Type
    value: Any


@dataclass
class Path(Node):
    names: tuple[str, ...]


@dataclass
class Parameter(Node):
    """`@name` or `@@name`."""

    text: str


@dataclass
class FieldAccess(Node):
    base: Node
    key: str | int


@dataclass
class Operator(Node):
    name: str
    operands: list[Node]


class OrderItem(NamedTuple):
    key: Node
    descending: bool
    nulls_first: bool


class FrameBound(NamedTuple):
    offset: Node | None
    kind: str  # CURRENT ROW, or [UNBOUNDED] PRECEDING or FOLLOWING.


class Window(NamedTuple):
    base: str | None
    partition: list[Node]
    order: list[OrderItem]
    frame: tuple[str, FrameBound, FrameBound] | None


@dataclass
class Call(Node):
    path: tuple[str, ...]
    arguments: list[Node]
    distinct: bool = False
    nulls: str | None = None  # IGNORE or RESPECT.
    having: tuple[str, Node] | None = None  # MAX or MIN.
    order: list[OrderItem] = field(default_factory=list)
    limit: Node | None = None
    over: Window | None = None
    named: dict[str, Node] = field(default_factory=dict)  # By lowercase name.
    where: Node | None = None  # A filter on the aggregate's input rows.
    group_by: list[Node] = field(default_factory=list)  # The keys of a multi-level aggregate.
    group_filter: Node | None = None  # The HAVING clause that follows `group_by`.


@dataclass
class Cast(Node):
    operand: Node
    type: Type
    safe: bool = False
    format: list[Node] = field(default_factory=list)  # The format string and an optional time zone.


@dataclass
class Interval(Node):
    count: Node
    part: str
    last_part: str | None


class SelectItem(NamedTuple):
    expression: Node
    alias: str | None


@dataclass
class Array(Node):
    elements: list[Node]
    type: Type | None


@dataclass
class Struct(Node):
    fields: list[SelectItem]
    type: Type | None


@dataclass
class WithExpression(Node):
    """One variable of a WITH expression."""

    name: str
    value: Node
    body: Node


@dataclass
class Star(Node):
    base: Node | None
    excepted: list[str]
    replaced: list[SelectItem]


class GroupBy(NamedTuple):
    """`sets` holds indexes into `keys` for ROLLUP, CUBE and GROUPING SETS. GROUP BY ALL has `keys` None."""

    keys: list[Node] | None
    sets: list[list[int]] | None = None


@dataclass
class Select(Node):
    items: list[SelectItem]
    distinct: bool = False
    select_as: str | None = None  # STRUCT or VALUE.
    source: Node | None = None
    where: Node | None = None
    group_by: GroupBy | None = None
    having: Node | None = None
    qualify: Node | None = None
    windows: dict[str, Window] = field(default_factory=dict)


@dataclass
class Query(Node):
    body: Node
    order: list[OrderItem] = field(default_factory=list)
    limit: Node | None = None
    offset: Node | None = None
    ctes: list[tuple[str, "Query"]] = field(default_factory=list)
    recursive: bool = False


class ByName(NamedTuple):
    """BY NAME or CORRESPONDING: the mode (STRICT, INNER, LEFT or FULL) and the optional column list."""

    mode: str
    names: list[str]


@dataclass
class SetOperation(Node):
    operator: str
    by_name: ByName | None
    operands: list[Node]


@dataclass
class Pipe(Node):
    """`source |> step`. `step` is the equivalent clause of the standard syntax, over a `PipeInput`."""

    source: Node
    operator: str
    step: Any


@dataclass
class PipeInput(Node):
    """The input table of a pipe operator."""


@dataclass
class FromQuery(Node):
    """A query that is only a FROM clause."""

    source: Node


@dataclass
class Subquery(Node):
    kind: str  # SCALAR, ARRAY, EXISTS, IN, or TABLE for the argument of a table function.
    query: Query
    operand: Node | None = None  # The left side of IN.


@dataclass
class TableReference(Node):
    """An item of a FROM clause. `relation` is a table's Path, a table function's Call or a Query."""

    relation: Node
    alias: str | None


@dataclass
class Unnest(Node):
    array: Node
    alias: str | None
    offset: str | None


@dataclass
class Pivot(Node):
    source: Node
    aggregates: list[SelectItem]
    key: Node
    values: list[SelectItem]
    alias: str | None


@dataclass
class Unpivot(Node):
    source: Node
    include_nulls: bool
    values: list[str]
    label: str
    groups: list[tuple[list[str], Node | None]]
    alias: str | None


@dataclass
class Join(Node):
    kind: str
    left: Node
    right: Node
    on: Node | None
    using: list[str]


@dataclass
class DmlStatement(Node):
    """An INSERT, UPDATE, DELETE or TRUNCATE, alone or as a clause of MERGE. None stands for DEFAULT."""

    verb: str
    target: TableReference
    where: Node | None = None
    columns: list[str] | None = None
    rows: list[list[Node | None]] = field(default_factory=list)
    assignments: list[tuple[Path, Node | None]] = field(default_factory=list)
    source: Node | None = None


@dataclass
class Merge(Node):
    target: TableReference
    source: Node
    on: Node
    clauses: list[tuple[str, DmlStatement]]


_CONTAINER_TYPES = frozenset((list, tuple, SelectItem, OrderItem, Window, FrameBound, GroupBy))
_LEAF_TYPES = frozenset((str, int, bool, type(None)))


def walk(root: object, *, subqueries: bool = False) -> Iterator[Node]:
    """Yield the nodes in `root`, a node or a container. Queries are skipped unless `subqueries` is set."""
    stack = [root]
    while stack:
        value = stack.pop()
        if type(value) in _LEAF_TYPES:
            continue
        if isinstance(value, Node):
            if subqueries or not isinstance(value, Query):
                yield value
                stack += vars(value).values()
        elif isinstance(value, dict):
            stack += value.values()
        elif type(value) in _CONTAINER_TYPES:
            stack += value  # type: ignore[arg-type]


def split_conjuncts(node: Node) -> list[Node]:
    """Return the operands of nested ANDs, or `[node]` if it is no AND."""
    if isinstance(node, Operator) and node.name == "AND":
        return [conjunct for operand in node.operands for conjunct in split_conjuncts(operand)]
    return [node]
