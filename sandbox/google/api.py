"""Routing, pagination and error responses, shared by the fake Google JSON APIs."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sandbox.server import Request, Response, build_json_response

Json = dict[str, Any]
# Maps a regular expression for `METHOD path` to a handler, which takes the request and the match groups.
Routes = Mapping[str, Callable[..., Json | Response]]
PAGE_SIZE = 2  # Small, so that tests exercise pagination.


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        self.status, self.detail = status, {"reason": reason, "message": message}

    def to_response(self) -> Response:
        error = {"code": self.status, "message": self.detail["message"], "errors": [self.detail]}
        return build_json_response({"error": error}, self.status)


def parse_body(request: Request) -> Json:
    return dict(json.loads(request.body))


def paginate(request: Request, key: str, items: Sequence[Any], token: str = "nextPageToken") -> Json:
    start = int(request.query.get("pageToken", 0))
    end = start + PAGE_SIZE
    return {key: items[start:end]} | ({token: str(end)} if end < len(items) else {})
