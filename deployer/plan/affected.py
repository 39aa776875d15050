"""Finds the unchanged objects whose rows a plan can affect."""

from deployer.change import EXECUTED_ACTIONS, Change
from deployer.project import Project


def find_affected_objects(project: Project, changes: list[Change]) -> list[str]:
    """Return the hand-written tables and views that are downstream of `changes`, and not among them."""
    targets = {change.target for change in changes if change.affects_rows}
    changed = [candidate for candidate in project.objects if str(candidate.name) in targets]
    if not changed:
        return []
    from deployer.lineage.graph import build_graph, is_metadata_object

    # A feed's generated metadata views flow into the shared logs, through which every pipeline is reachable.
    changed = [candidate for candidate in changed if not (candidate.origin and is_metadata_object(candidate))]
    excluded = {change.target for change in changes if change.action in EXECUTED_ACTIONS}
    excluded |= {str(name) for name, relation in project.relations.items() if relation.origin}
    return [name for name in build_graph(project).find_affected_nodes(changed) if name not in excluded]
