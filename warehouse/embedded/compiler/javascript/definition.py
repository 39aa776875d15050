"""The description of a JavaScript function that compiled SQL passes to the callback."""

import base64
import json
from collections.abc import Sequence
from typing import NamedTuple


class JavaScriptDefinition(NamedTuple):
    name: str
    parameters: Sequence[str]
    body: str
    libraries: Sequence[str]  # gs:// URIs. They are read when the statement runs, not when it is compiled.
    is_aggregate: bool

    def serialize(self) -> str:
        """Return Base64 text, in which nothing can be mistaken for SQL or for a template placeholder."""
        return base64.b64encode(json.dumps(self).encode()).decode()

    @classmethod
    def deserialize(cls, serialized: str) -> "JavaScriptDefinition":
        return cls(*json.loads(base64.b64decode(serialized)))
