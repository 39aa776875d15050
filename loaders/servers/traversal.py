"""Finds the files under a directory pattern on a server, despite unreadable directories and link cycles."""

from collections import deque
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.servers.base import AccessError, FileServer, RemoteFile

MAX_DEPTH = 32
MAX_DIRECTORIES = 200_000


class DirectoryTree(NamedTuple):
    files: list[RemoteFile]
    skipped_directories: dict[str, str]  # The reason, by path.


class _PendingDirectory(NamedTuple):
    path: PurePosixPath
    ancestor_paths: tuple[PurePosixPath, ...] = ()  # With symbolic links resolved.
    ancestor_ids: tuple[str, ...] = ()


def find_files(server: FileServer, directory_pattern: str) -> DirectoryTree:
    """Return the files at any depth under the directories that match `directory_pattern`.

    Each component of the pattern may have wildcards. Hidden names, and links to a directory's own ancestor,
    are omitted. Raises AccessError if the pattern's literal prefix is unreadable or nothing matches the rest.
    """
    components = PurePosixPath(directory_pattern.strip("/")).parts
    start = PurePosixPath(*takewhile(lambda component: set(component).isdisjoint("*?["), components))
    server.list_directory(start)
    tree, queue, directory_count, has_match = (
        DirectoryTree([], {}),
        deque([_PendingDirectory(start)]),
        0,
        False,
    )
    while queue:
        path, ancestor_paths, ancestor_ids = queue.popleft()
        if (directory_count := directory_count + 1) > MAX_DIRECTORIES:
            message = (
                f"{server} has over {MAX_DIRECTORIES:,} directories under {server.address.root / start}."
            )
            raise SourceError(Diagnostic(message, hint="Set options.directory to a narrower one."))
        if (depth := len(path.parts)) > MAX_DEPTH:
            tree.skipped_directories[str(path)] = (
                f"{server} has directories over {MAX_DEPTH} levels deep at {path}."
            )
            continue
        try:
            listing = server.list_directory(path)
        except AccessError as error:
            tree.skipped_directories[str(path)] = str(error)
            continue
        if any(ancestor.is_relative_to(listing.real_path) for ancestor in ancestor_paths):
            continue
        is_inside_match = depth >= len(components)
        has_match |= is_inside_match
        for entry in listing.entries:
            if entry.name.startswith("."):
                continue
            if isinstance(entry, RemoteFile):
                if is_inside_match:
                    tree.files.append(entry._replace(name=str(path / entry.name)))
            elif (is_inside_match or fnmatchcase(entry.name, components[depth])) and not (
                entry.unique_id and entry.unique_id in ancestor_ids
            ):
                ancestors = (*ancestor_paths, listing.real_path), (*ancestor_ids, entry.unique_id)
                queue.append(_PendingDirectory(path / entry.name, *ancestors))
    if not has_match:
        raise AccessError(
            f"{server} has no readable directory that matches {server.address.root / directory_pattern}."
        )
    return tree


def is_in_directory(file_name: str, directory_pattern: str) -> bool:
    """Return whether `find_files` with `directory_pattern` would visit the relative path `file_name`."""
    patterns, components = (
        PurePosixPath(directory_pattern.strip("/")).parts,
        PurePosixPath(file_name).parent.parts,
    )
    return len(components) >= len(patterns) and all(map(fnmatchcase, components, patterns))
