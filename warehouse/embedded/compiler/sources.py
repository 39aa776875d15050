"""The FROM clause: dispatches on the kind of each item, and compiles UNNEST."""

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import INT64
from warehouse.embedded.compiler.conditionals import guard_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.joins import compile_join
from warehouse.embedded.compiler.relations import FromClause, make_value_table_source
from warehouse.embedded.compiler.row_order import number_rows
from warehouse.embedded.compiler.scope import CompiledFromItem, QueryScope, derive_scope
from warehouse.embedded.compiler.table_functions import compile_table_function
from warehouse.embedded.compiler.tables import compile_named_table, make_derived_table
from warehouse.embedded.compiler.typed_sql import Field, Value


def compile_from_item(node: tree.Node, scope: QueryScope, left: FromClause | None = None) -> FromClause:
    """Compile an item of a FROM clause. Only an array can reference the preceding items, `left`."""
    lateral_scope = derive_scope(scope, from_clause=left or FromClause(), clause="UNNEST")
    try:
        match node:
            case tree.Join():
                return _compile_join_operands(node, scope)
            case CompiledFromItem():
                return node.source
            case tree.PipeInput():
                assert scope.pipe_input
                return scope.pipe_input
            case tree.Pivot() | tree.Unpivot():
                return make_derived_table(
                    scope.compile_query(tree.Query(node.start, node)), node.alias, scope
                )
            case tree.Unnest():
                return _compile_unnest(node, lateral_scope)
            case tree.TableReference(relation=tree.Path() as path) if _is_array_source(node, lateral_scope):
                return _compile_unnest(
                    tree.Unnest(node.start, path, node.alias or path.names[-1], None), lateral_scope
                )
            case tree.TableReference(relation=tree.Path() as path):
                return compile_named_table(path, node.alias or path.names[-1], scope)
            case tree.TableReference(relation=tree.Call() as call):
                return make_derived_table(compile_table_function(call, scope), node.alias, scope)
        assert isinstance(node, tree.TableReference) and isinstance(node.relation, tree.Query)
        return make_derived_table(scope.statement.compile_query(node.relation, scope), node.alias, scope)
    except InvalidQueryError as error:
        error.set_default_offset(node.start)
        raise


def _compile_join_operands(node: tree.Join, scope: QueryScope) -> FromClause:
    statement = scope.statement
    count_before = statement.table_read_count
    left = compile_from_item(node.left, scope)
    count_after_left = statement.table_read_count
    right = compile_from_item(node.right, scope, None if node.kind in ("RIGHT", "FULL") else left)
    joins_tables = count_before < count_after_left < statement.table_read_count
    joins_array = _is_array_source(node.right, derive_scope(scope, from_clause=left))
    keeps_order = scope.row_order == "export"
    if keeps_order and joins_array and not left.order and isinstance(node.left, tree.TableReference):
        left = number_rows(left)
    joined = compile_join(node, left, right, scope, joins_array=joins_array, joins_tables=joins_tables)
    return joined._replace(order=left.order + right.order) if keeps_order else joined


def _is_array_source(node: tree.Node, scope: QueryScope) -> bool:
    """Return whether `node` is an UNNEST, or a path that starts at a range variable or a STRUCT column."""
    match node:
        case tree.TableReference(relation=tree.Path(names=(first, _, *_))):
            return any(
                source.find_range_variable(first)
                or any(name.lower() == first.lower() and value.type.fields for name, value in source.columns)
                for source in (ancestor.from_clause for ancestor in scope.iter_ancestors())
            )
    return isinstance(node, tree.Unnest)


def _compile_unnest(node: tree.Unnest, scope: QueryScope) -> FromClause:
    array = scope.compile_expression(node.array)
    if node.alias and node.offset and node.alias.lower() == node.offset.lower():
        raise InvalidQueryError(f"Duplicate alias {node.alias}")
    if (element_type := array.type.element) is None:
        raise InvalidQueryError(
            f"Values referenced in UNNEST must be arrays, not {array.type}", node.array.start
        )
    if array.can_fail and scope.row_condition:
        array = guard_value(array, [scope.row_condition])
    alias = scope.statement.allocate_alias()
    sql = f"unnest({array.sql}) WITH ORDINALITY AS {alias}(c0, c1)"
    source = make_value_table_source(sql, node.alias, Value(f"{alias}.c0", element_type))
    offset = [Field(node.offset, Value(f"({alias}.c1 - 1)", INT64))] if node.offset else []
    return source._replace(columns=[*source.columns, *offset], order=(f"{alias}.c1",), array=array)
