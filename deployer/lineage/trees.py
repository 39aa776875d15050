"""Renders table and column lineage as indented text trees."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, TypeVar

import click

from data_ocean.catalog import QualifiedName
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.feeds import Feed, get_source_columns
from deployer.lineage.graph import LineageGraph
from deployer.project import Project

if TYPE_CHECKING:
    from deployer.lineage.columns import ColumnOrigin, ColumnTracer

Key = TypeVar("Key", bound=Hashable)

TreeNode = tuple[Key, str, str]  # The key that identifies its children, its label, and an annotation.
_ColumnKey = tuple[QualifiedName, str] | None  # A table and a column; None for a leaf.
_MAX_EXPRESSION_LENGTH = 70


def render_tree(
    roots: Iterable[TreeNode[Key]], get_children: Callable[[Key], list[TreeNode[Key]]]
) -> list[str]:
    """Return the lines of a tree. A key that occurs more than once is expanded only the first time."""
    lines: list[str] = []
    expanded_keys: set[Key] = set()
    stack: list[tuple[str, bool, TreeNode[Key]]] = []

    def push_siblings(indent: str, siblings: list[TreeNode[Key]]) -> None:
        stack.extend((indent, index == 0, node) for index, node in enumerate(reversed(siblings)))

    push_siblings("", list(roots))
    while stack:
        indent, is_last, (key, label, annotation) = stack.pop()
        children = get_children(key)
        if children and key in expanded_keys:
            children, annotation = [], f"{annotation}, see above".lstrip(", ")
        expanded_keys.add(key)
        suffix = click.style(f"  {escape_control_characters(annotation)}", dim=True) if annotation else ""
        lines.append(f"{indent}{'└─' if is_last else '├─'} {escape_control_characters(label)}{suffix}")
        push_siblings(indent + ("   " if is_last else "│  "), children)
    return lines


def render_table_tree(
    graph: LineageGraph, node_ids: Iterable[str], *, is_upstream: bool, include_roots: bool = False
) -> list[str]:
    """Render the upstream or downstream nodes of `node_ids`, under `node_ids` if `include_roots`."""

    def create_node(node_id: str, procedures: Iterable[str | None] = ()) -> TreeNode[str]:
        feed = graph.project.feeds.get(node_id)
        kind = f"feed from {feed.source}, job {feed.job}" if feed else graph.nodes[node_id].kind
        names = sorted({procedure.split(".", 1)[1] for procedure in procedures if procedure})
        return node_id, node_id, f"{kind}, via {', '.join(names)}" if names else kind

    def list_neighbors(node_id: str) -> list[TreeNode[str]]:
        if is_upstream:
            edges = graph.incoming_edges.get(node_id, ())
            return [
                create_node(source, (edge.via for edge in edges if edge.source == source))
                for source in graph.list_sources(node_id)
            ]
        edges = graph.outgoing_edges.get(node_id, ())
        return [
            create_node(reader, (edge.via for edge in edges if edge.target == reader))
            for reader in graph.list_readers(node_id)
        ]

    node_ids = list(node_ids)
    if include_roots:
        return render_tree(map(create_node, node_ids), list_neighbors)
    neighbors = (neighbor for node_id in node_ids for neighbor in list_neighbors(node_id))
    if any(graph.is_metadata(node_id) for node_id in node_ids):
        # One level only: every pipeline uses the metadata tables, so the tree would list the whole warehouse.
        return render_tree(neighbors, lambda _: [])
    return render_tree(neighbors, list_neighbors)


def render_column_tree(
    graph: LineageGraph, tracer: "ColumnTracer", table: QualifiedName, column: str
) -> list[str]:
    """Render the transitive origins of `table`.`column`, down to the headers of the feeds."""
    feeds_by_staging_table = {feed.staging_table: feed for feed in graph.project.feeds.values()}

    def list_origins(key: _ColumnKey) -> list[TreeNode[_ColumnKey]]:
        if key is None:
            return []
        table_name, column_name = key
        if feed := feeds_by_staging_table.get(table_name):
            return [(None, _describe_source_header(graph.project, feed, column_name), feed.file)]
        if table_name != table and graph.is_metadata(str(table_name)):
            return []
        return [_create_origin_node(origin) for origin in tracer.find_origins(table_name, column_name)]

    return render_tree(list_origins((table, column)), list_origins)


def _create_origin_node(origin: "ColumnOrigin") -> TreeNode[_ColumnKey]:
    via_name = f"{origin.via.name.dataset}.{origin.via.name.name}"
    if not origin.is_traced:
        return None, f"not traced further: see {via_name}", origin.via.file
    expression = " ".join(origin.expression.replace(f"`{origin.via.name.project}.", "`").split())
    expression = re.sub(r"`([\w.]+)`", r"\1", expression)
    if not origin.table:
        return None, expression, f"in {via_name}"
    if len(expression) > _MAX_EXPRESSION_LENGTH:
        expression = f"{expression[:_MAX_EXPRESSION_LENGTH]}..."
    annotations = [f"as {expression}"] if expression else []
    if origin.via.kind == "procedure":
        annotations.append(f"via {via_name}")
    return (origin.table, origin.column), f"{origin.table}.{origin.column}", ", ".join(annotations)


def _describe_source_header(project: Project, feed: Feed, column_name: str) -> str:
    table = project.tables.get(feed.table)
    if not table or column_name not in (column.name for column in get_source_columns(table)):
        return f"added by the loader of feed {feed.name}"
    headers = [header for header, name in feed.headers.items() if name == column_name] or [column_name]
    quoted_headers = " or ".join(f'"{header}"' for header in headers)
    return f"header {quoted_headers} of feed {feed.name}"
