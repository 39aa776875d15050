"""Column-level lineage: traces a column one object upstream, through temporary tables and variables."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import Node, to_node
from sqlglot.optimizer.qualify import qualify as qualify_columns
from sqlglot.optimizer.scope import Scope, build_scope
from sqlglot.schema import MappingSchema

from data_ocean.catalog import QualifiedName, Table
from data_ocean.errors import SqlError
from data_ocean.googlesql.ddl import qualify_name
from deployer.lineage.graph import LineageGraph, create_definition_step
from deployer.lineage.selections import VALUE_COLUMN, Selection, build_selections
from deployer.lineage.steps import DataFlowStep
from deployer.project import ProjectObject

logging.getLogger("sqlglot").setLevel(logging.ERROR)

# The name of an object, or the steps that assigned a temporary table or a variable.
Relation = QualifiedName | tuple[DataFlowStep, ...]
_TRACING_ERRORS = (SqlglotError, SqlError, ValueError, IndexError)
_ORIGINAL_SQL = "original_sql"  # Key in `Expr.meta`: a select item's text before its columns were qualified.


class ColumnOrigin(NamedTuple):
    table: QualifiedName | None  # None if `expression` computes the value without reading a column.
    column: str
    expression: str  # The transformation, or "" if the column is copied.
    via: ProjectObject  # The view or routine that contains the expression.
    is_traced: bool = True  # False if sqlglot could not analyze the statement.


class _QualifiedQuery(NamedTuple):
    """A `Selection` whose tables are renamed to t0, t1, ... and whose column references are qualified."""

    scope: Scope | None
    target_columns: list[str] | None
    relations: dict[str, Relation]  # By new table name.
    schema: MappingSchema


class ColumnTracer:
    """Finds the origins of columns. It caches the analysis of each statement."""

    def __init__(self, graph: LineageGraph) -> None:
        self._graph = graph
        self._queries: dict[DataFlowStep, list[_QualifiedQuery] | None] = {}
        self._definition_steps: dict[ProjectObject, DataFlowStep | None] = {}

    def list_columns(self, relation: Relation) -> list[str]:
        """Return the column names of `relation`, or an empty list if they cannot be determined."""
        obj = self._find_object(relation)
        if obj and isinstance(obj.definition, Table):
            return [column.name for column in obj.definition.columns]
        if obj and obj.create.view_columns:
            return [name for name, _ in obj.create.view_columns]
        steps = self._list_steps(relation)
        queries = self._analyze_step(steps[0]) if steps else None
        return (queries[0].target_columns or []) if queries else []

    def find_origins(self, relation: Relation, column: str, field_name: str = "") -> list[ColumnOrigin]:
        """Return the direct origins of `column` or, with `field_name`, of that field of its STRUCT values."""
        origins = []
        for step_index, step in enumerate(self._list_steps(relation)):
            queries = self._analyze_step(step)
            if queries is None:
                origins.append(_create_untraced_origin(step))
            is_definition = step_index == 0 and step.kind == "QUERY"
            for query in queries or ():
                names = query.target_columns
                if is_definition or names is None:
                    names = self.list_columns(relation)
                for item_index, name in enumerate(names):
                    if name.lower() == column.lower() or (column == VALUE_COLUMN and step.kind == "QUERY"):
                        origins += self._trace_select_item(step, query, item_index, field_name)
        return [
            origin
            for origin in dict.fromkeys(origins)
            if (origin.table, origin.column, origin.expression) != (relation, column, "")  # A self-copy.
        ]

    def _find_object(self, relation: Relation) -> ProjectObject | None:
        if not isinstance(relation, QualifiedName):
            return None
        return self._graph.project.relations.get(relation) or self._graph.project.routines.get(relation)

    def _list_steps(self, relation: Relation) -> list[DataFlowStep]:
        """Return the steps that produce the rows of `relation`, starting with its defining query."""
        if not isinstance(relation, QualifiedName):
            return list(relation)
        obj = self._find_object(relation)
        definition_step = obj and self._definition_steps.setdefault(obj, create_definition_step(obj))
        return [*([definition_step] if definition_step else []), *self._graph.writes.get(relation, ())]

    def _analyze_step(self, step: DataFlowStep) -> list[_QualifiedQuery] | None:
        """Return the queries of `step`, or None if it cannot be analyzed or depends on itself."""
        if step not in self._queries:
            self._queries[step] = None
            with suppress(*_TRACING_ERRORS):
                selections = build_selections(step)
                self._queries[step] = [self._qualify_selection(step, selection) for selection in selections]
        return self._queries[step]

    def _qualify_selection(self, step: DataFlowStep, selection: Selection) -> _QualifiedQuery:
        tree, target_columns = selection
        query = _QualifiedQuery(None, target_columns, {}, MappingSchema(dialect="bigquery"))
        if tree is None:
            return query
        _inline_array_elements(tree)
        _save_original_sql(tree)
        self._rename_tables(step, tree, query)
        _replace_variable_references(tree)
        identifiers = reversed(list(tree.find_all(exp.Identifier)))
        original_case = {identifier.name.lower(): identifier.name for identifier in identifiers}
        tree = qualify_columns(
            tree, dialect="bigquery", schema=query.schema, validate_qualify_columns=False, identify=False
        )
        if target_columns == [] and isinstance(tree, exp.Query):
            target_columns = [original_case.get(name, name) for name in tree.named_selects]
        return query._replace(scope=build_scope(tree), target_columns=target_columns)

    def _rename_tables(self, step: DataFlowStep, tree: exp.Expr, query: _QualifiedQuery) -> None:
        """Rename the tables in `tree` to t0, t1, ..., and add them to the relations and schema of `query`."""
        temporary_tables = step.inputs.keys() - {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for table in list(tree.find_all(exp.Table)):
            path = tuple(".".join(filter(None, (table.catalog, table.db, table.this.name))).split("."))
            name = qualify_name(path, step.owner.name.project)
            if not name.dataset and name.name.lower() not in temporary_tables:
                continue
            new_name = f"t{len(query.relations)}"
            query.relations[new_name] = name if name.dataset else step.inputs[name.name.lower()]
            if columns := self.list_columns(query.relations[new_name]):
                query.schema.add_table(new_name, dict.fromkeys(columns, "UNKNOWN"))
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(name.name)))
            table.set("this", exp.to_identifier(new_name))
            table.set("db", None)
            table.set("catalog", None)

    def _trace_select_item(
        self, step: DataFlowStep, query: _QualifiedQuery, item_index: int, field_name: str
    ) -> list[ColumnOrigin]:
        """Walk sqlglot's lineage tree of one select item. Each origin keeps the outermost expression."""
        if not query.scope:
            return []
        try:
            root = to_node(item_index, query.scope, "bigquery", query.schema, trim_selects=False, _cache={})
        except _TRACING_ERRORS:
            return [_create_untraced_origin(step)]
        origins: list[ColumnOrigin] = []
        queue = [(root, "", field_name)]
        for node, outer_expression, outer_field_name in queue:
            value, children, node_expression, field_name = _expand_node(node, outer_field_name)
            expression = outer_expression or node_expression
            queue += (entry for child in children if (entry := (child, expression, field_name)) not in queue)
            external_origins = list(self._iter_external_origins(step, query, node, field_name))
            origins += (
                origin._replace(expression=expression or origin.expression) for origin in external_origins
            )
            if isinstance(value, exp.Placeholder):
                origins.append(_create_untraced_origin(step))
            elif not (external_origins or children or isinstance(value, exp.Table)):
                leaf_sql = node_expression or value.sql("bigquery", comments=False)
                if node is root or leaf_sql not in ("NULL", "0"):  # Nested ones only pad a UNION.
                    leaf_sql += _format_source_table(node.source, query)
                    origins.append(ColumnOrigin(None, "", leaf_sql, step.owner))
        return sorted(
            origins,
            key=lambda origin: (not origin.table, str(origin.table), origin.column, origin.expression),
        )

    def _iter_external_origins(
        self, step: DataFlowStep, query: _QualifiedQuery, node: Node, field_name: str
    ) -> Iterator[ColumnOrigin]:
        """Yield the origins of `node` outside `query`: a table column, or the origins of a variable."""
        if isinstance(node.expression, exp.Table) and node.expression.name in query.relations:
            relation, column = query.relations[node.expression.name], _extract_column_name(node)
            if isinstance(relation, QualifiedName):
                declared_names = (name for name in self.list_columns(relation) if name.lower() == column)
                yield ColumnOrigin(relation, next(declared_names, column), "", step.owner)
            else:
                yield from self.find_origins(relation, column, field_name)
        for variable in node.expression.find_all(exp.Var):
            name, *field_path = variable.name.lower().split(".")
            steps = step.inputs.get(name, ())
            column = field_path[0] if field_path and steps and steps[0].kind == "QUERY" else VALUE_COLUMN
            yield from (origin for origin in self.find_origins(steps, column) if origin.table)


def _create_untraced_origin(step: DataFlowStep) -> ColumnOrigin:
    return ColumnOrigin(None, "", "", step.owner, is_traced=False)


def _inline_array_elements(tree: exp.Expr) -> None:
    """Replace `name[OFFSET(1)]` by `f(b)` where `name` is `ARRAY(SELECT f(x) FROM UNNEST([a, b]) AS x ...)`.

    sqlglot would trace the element to every column of the array.
    """
    queries = {
        alias.alias: select
        for alias in tree.find_all(exp.Alias)
        if isinstance(alias.this, exp.Array) and (select := alias.this.find(exp.Select))
    }
    for bracket in list(tree.find_all(exp.Bracket)):
        select, index = queries.get(bracket.this.name), bracket.expressions[0]
        unnest = select.find(exp.Unnest) if select and not select.args.get("where") else None
        if select and unnest and isinstance(unnest.expressions[0], exp.Array) and index.is_int:
            element = unnest.expressions[0].expressions[int(index.name) - (bracket.args.get("offset") or 0)]
            value = select.expressions[0].copy()
            for column in list(value.find_all(exp.Column)):
                if column.name in unnest.alias_column_names:
                    column.replace(element.copy())
            bracket.replace(value)


def _save_original_sql(tree: exp.Expr) -> None:
    """Store the text of each computed select item, which qualifying the columns would change."""
    for select in tree.find_all(exp.Select):
        for value in (item.unalias() for item in select.expressions):
            if not isinstance(value, exp.Column | exp.Star):
                value.meta[_ORIGINAL_SQL] = value.sql("bigquery", comments=False)


def _replace_variable_references(tree: exp.Expr) -> None:
    """Replace the column references that start with `p_` or `v_` by `exp.Var` nodes."""
    # A view's name, and therefore its implicit alias, often starts with V_ too.
    table_aliases = {alias.name.lower() for alias in tree.find_all(exp.TableAlias)}
    for column in list(tree.find_all(exp.Column)):
        name = column.parts[0].name.lower()
        if name.startswith(("p_", "v_")) and not column.is_star and name not in table_aliases:
            column.replace(exp.Var(this=".".join(part.name for part in column.parts)))


class _ExpandedNode(NamedTuple):
    value: exp.Expr
    children: list[Node]
    expression: str  # The SQL that the node computes, or "" if it passes a value through.
    field_name: str  # The STRUCT field to trace in the children, or "" for their whole value.


def _expand_node(node: Node, field_name: str) -> _ExpandedNode:
    """Return what `node` computes, and the children that contribute to its STRUCT field `field_name`."""
    value = node.source if isinstance(node.source, exp.Unnest) else node.expression.unalias()
    expression = "" if isinstance(node.source, exp.SetOperation) else value.meta.get(_ORIGINAL_SQL, "")
    if isinstance(value, exp.Unnest):
        field_name = field_name or _extract_column_name(node)
    if isinstance(value, exp.Dot) and isinstance(value.this, exp.Column):
        return _ExpandedNode(value, node.downstream, expression, value.name)
    if fields := _find_struct_fields(value, field_name):
        column_names = {column.name for field in fields for column in field.find_all(exp.Column)}
        children = [child for child in node.downstream if _extract_column_name(child) in column_names]
        expression = "" if children else ", ".join(field.sql("bigquery") for field in fields)
        return _ExpandedNode(value, children, expression, "")
    return _ExpandedNode(value, node.downstream, expression, "" if expression else field_name)


def _extract_column_name(node: Node) -> str:
    return node.name.split(".")[-1].strip('"').lower()


def _find_struct_fields(value: exp.Expr, field_name: str) -> list[exp.Expr]:
    """Return the field `field_name` of each STRUCT literal in `value`. sqlglot would trace all fields."""
    value = value.expressions[0] if isinstance(value, exp.Unnest) else value
    structs = value.expressions if isinstance(value, exp.Array) else [value]
    if not (field_name and structs and all(isinstance(struct, exp.Struct | exp.Tuple) for struct in structs)):
        return []
    field_names = [field.name.lower() for field in structs[0].expressions]
    if field_name not in field_names:
        return []
    fields = [struct.expressions[field_names.index(field_name)] for struct in structs]
    return [field.expression if isinstance(field, exp.PropertyEQ) else field for field in fields]


def _format_source_table(select: exp.Expr, query: _QualifiedQuery) -> str:
    """Return " from TABLE" for a count or a constant, which depends on a table's rows but on no column."""
    from_clause = select.args.get("from_")
    relation = query.relations.get(from_clause.this.name) if from_clause else None
    return f" from {relation}" if isinstance(relation, QualifiedName) else ""
