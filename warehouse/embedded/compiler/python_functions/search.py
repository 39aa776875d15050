"""CONTAINS_SUBSTR on a JSON value."""

import json
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize


def _iter_texts(node: Any, scope: str) -> Iterator[str]:
    if isinstance(node, dict) and scope != "JSON_VALUES":
        yield from node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _iter_texts(child, scope)
    elif node is not None and scope != "JSON_KEYS":
        yield str(node)


def search_json(document: str, normalized_substring: str, scope: str) -> bool:
    """Return whether a key or scalar of `document` in the json_scope `scope` contains the substring."""
    texts = _iter_texts(json.loads(document, parse_int=str, parse_float=str), scope)
    return any(normalized_substring in normalize("NFKC", text).casefold() for text in texts)
