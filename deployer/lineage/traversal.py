"""Generic graph traversal."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def find_reachable(start_nodes: Iterable[T], get_neighbors: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the nodes reachable from `start_nodes` in breadth-first order, excluding `start_nodes`."""
    queue = list(dict.fromkeys(start_nodes))
    start_count, visited = len(queue), set(queue)
    for node in queue:
        for neighbor in get_neighbors(node):
            if neighbor not in visited:
                visited.add(neighbor)
                queue.append(neighbor)
    return queue[start_count:]
