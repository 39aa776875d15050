"""Tells a column that hides a variable by accident from one that is named after it on purpose."""

from collections.abc import Collection

from data_ocean.errors import WarehouseError
from data_ocean.googlesql import tree
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.fragments import get_body_fragment
from data_ocean.googlesql.parser import parse_ddl, parse_statement


def is_deliberate_reference(sql: str, offset: int, name: str, assigned_names: Collection[str]) -> bool:
    """Return whether the reference at `offset` in `sql` evidently means the column `name`, not the variable.

    That is so if the column is computed from the variable, as in `TRIM(x) AS x`, or if a SELECT list reads it
    in order to assign the variable, as in `SET x = (SELECT MAX(x) FROM t)`. `assigned_names` are lowercase.
    """
    try:
        create = parse_ddl(sql, "") if sql.startswith("CREATE ") else None
        body = get_body_fragment(create) if isinstance(create, Create) else None
        root, base_offset = (body.parse(), body.source.offset) if body else (parse_statement(sql), 0)
    except WarehouseError:
        return False
    name = name.lower()
    for node in tree.walk(root, subqueries=True):
        items = (
            node.items
            if isinstance(node, tree.Select)
            else node.fields
            if isinstance(node, tree.Struct)
            else ()
        )
        for expression, alias in items:
            paths = [path for path in tree.walk(expression) if isinstance(path, tree.Path)]
            offsets = {base_offset + path.start for path in paths if path.names[0].lower() == name}
            if name in assigned_names and offset in offsets and isinstance(node, tree.Select):
                return True
            if (alias or "").lower() == name and offsets and offset not in offsets:
                return True
    return False
