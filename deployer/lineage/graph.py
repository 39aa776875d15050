"""The table-level lineage graph: feeds, tables and views of all domains, and the data flow between them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from data_ocean.catalog import QualifiedName
from deployer.lineage.steps import DataFlowAnalyzer, DataFlowStep
from deployer.lineage.traversal import find_reachable
from deployer.project import COMMON, Project, ProjectObject

_METADATA_PREFIXES = ("V_staged_", "V_inputs_", "V_snapshots_", "V_job_backlog", "lock_")
_RELATION_KINDS = ("table", "view", "table function")


class Node(NamedTuple):
    id: str  # The qualified name of an object, or the name of a feed.
    kind: str  # feed, table, view, table function, or external for a table that has no file.
    domain: str
    is_metadata: bool  # Logs, the batch registry and locks, which every pipeline uses.


class Edge(NamedTuple):
    source: str
    target: str
    via: str | None  # The procedure that writes `target`; None for a view or a feed's load.


@dataclass
class LineageGraph:
    project: Project
    writes: dict[QualifiedName, list[DataFlowStep]]  # The statements that modify each table.
    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    incoming_edges: dict[str, list[Edge]] = field(default_factory=dict)
    outgoing_edges: dict[str, list[Edge]] = field(default_factory=dict)

    def is_metadata(self, node_id: str) -> bool:
        return node_id in self.nodes and self.nodes[node_id].is_metadata

    def list_sources(self, node_id: str) -> list[str]:
        """Return the direct predecessors of a node. Metadata nodes are listed only for a metadata node."""
        return self._filter_neighbors(node_id, (edge.source for edge in self.incoming_edges.get(node_id, ())))

    def list_readers(self, node_id: str) -> list[str]:
        """Return the direct successors of a node. Metadata nodes are listed only for a metadata node."""
        return self._filter_neighbors(node_id, (edge.target for edge in self.outgoing_edges.get(node_id, ())))

    def find_downstream(self, node_ids: Iterable[str]) -> list[str]:
        """Return the transitive successors of `node_ids`, nearest first."""
        return find_reachable(node_ids, self.list_readers)

    def find_written_tables(self, procedures: Iterable[ProjectObject]) -> list[str]:
        """Return the tables that `procedures` or their transitive callees modify."""
        procedures = list(procedures)
        writers = {*procedures, *find_reachable(procedures, list_callees)}
        return sorted(
            str(name) for name, steps in self.writes.items() if any(step.owner in writers for step in steps)
        )

    def find_affected_nodes(self, changed_objects: Iterable[ProjectObject]) -> list[str]:
        """Return the other tables and views whose rows can change when `changed_objects` change."""
        changed_objects = list(changed_objects)
        dependents = index_dependents(self.project)
        function_callers = find_reachable(
            changed_objects, lambda obj: dependents.get(obj, ()) if obj.kind == "function" else ()
        )
        objects = [*changed_objects, *function_callers]
        written_tables = self.find_written_tables(obj for obj in objects if obj.kind == "procedure")
        start_ids = {str(obj.name) for obj in objects} & self.nodes.keys()
        # Every pipeline reads the metadata tables, but a write to one does not change its output.
        start_ids |= {node_id for node_id in written_tables if not self.is_metadata(node_id)}
        affected_ids = {*start_ids, *self.find_downstream(start_ids)}
        affected_ids -= {str(obj.name) for obj in changed_objects}
        return sorted(node_id for node_id in affected_ids if not self.is_metadata(node_id))

    def _filter_neighbors(self, node_id: str, neighbor_ids: Iterable[str]) -> list[str]:
        include_metadata = self.is_metadata(node_id)
        return sorted(
            {neighbor for neighbor in neighbor_ids if include_metadata or not self.is_metadata(neighbor)}
        )


def list_callees(procedure: ProjectObject) -> list[ProjectObject]:
    """Return the procedures that `procedure` calls directly."""
    return [dependency for dependency in procedure.dependencies if dependency.kind == "procedure"]


def index_dependents(project: Project) -> dict[ProjectObject, list[ProjectObject]]:
    """Map each object to the objects whose SQL references it."""
    dependents: dict[ProjectObject, list[ProjectObject]] = {}
    for dependent in project.objects:
        for dependency in dependent.dependencies:
            dependents.setdefault(dependency, []).append(dependent)
    return dependents


def is_metadata_object(obj: ProjectObject) -> bool:
    """Return whether `obj` belongs to the framework's logs, batch registry, locks or status views."""
    path = PurePosixPath(obj.file)
    return path.stem.startswith(_METADATA_PREFIXES) if obj.origin else path.parts[2] == COMMON


def build_graph(project: Project) -> LineageGraph:
    """Analyze every procedure and view of `project`. A procedure with a syntax error adds no edges."""
    analyzer = DataFlowAnalyzer()
    for obj in project.objects:
        if obj.kind == "procedure":
            analyzer.analyze_procedure(obj, {})
    graph = LineageGraph(project, analyzer.writes)
    for feed in project.feeds.values():
        graph.nodes[feed.name] = Node(feed.name, "feed", feed.domain, is_metadata=False)
    for obj in project.objects:
        if obj.kind in _RELATION_KINDS:
            graph.nodes[str(obj.name)] = Node(str(obj.name), obj.kind, obj.domain, is_metadata_object(obj))
    graph.edges = [edge for edge in dict.fromkeys(_iter_edges(graph)) if edge.source != edge.target]
    for edge in graph.edges:
        graph.incoming_edges.setdefault(edge.target, []).append(edge)
        graph.outgoing_edges.setdefault(edge.source, []).append(edge)
    for node_id in (*graph.incoming_edges, *graph.outgoing_edges, *map(str, graph.writes)):
        graph.nodes.setdefault(node_id, Node(node_id, "external", "", is_metadata=False))
    return graph


def create_definition_step(obj: ProjectObject) -> DataFlowStep | None:
    """Return the query of a view, a table function or a CREATE TABLE AS; None for other objects."""
    if obj.kind in _RELATION_KINDS and obj.create.body:
        return DataFlowStep(obj, obj.create.body.text, "QUERY")
    return None


def _iter_edges(graph: LineageGraph) -> Iterator[Edge]:
    for feed in graph.project.feeds.values():
        # The LOAD DATA statement is dynamic SQL, so this edge comes from the configuration.
        yield Edge(feed.name, str(feed.staging_table), None)
    for obj in graph.project.objects:
        if step := create_definition_step(obj):
            yield from (Edge(str(source), str(obj.name), None) for source in step.sources)
    for table, steps in graph.writes.items():
        for step in steps:
            yield from (Edge(str(source), str(table), str(step.owner.name)) for source in step.sources)
