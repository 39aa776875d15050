"""Fake Google Cloud APIs on loopback, which tests call through Google's own client libraries."""

import re
from collections.abc import Callable
from pathlib import Path

from sandbox.google.api import ApiError
from sandbox.google.bigquery import BigQuery
from sandbox.google.storage import Storage
from sandbox.google.transfers import Transfers
from sandbox.server import FakeServer, Request, Response, build_json_response


class GoogleCloud(FakeServer):
    """BigQuery, Cloud Storage and the Data Transfer Service on one port. `root` stores the buckets."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.bigquery, self.storage, self.transfers = BigQuery(), Storage(root), Transfers()
        self._routes = {**self.bigquery.routes, **self.storage.routes, **self.transfers.routes}
        self._after_request_hooks: list[tuple[str, Callable[[], object]]] = []

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that direct the BigQuery back end to this server."""
        return {f"OCEAN_BIGQUERY_{service}ENDPOINT": self.url for service in ("", "STORAGE_", "TRANSFER_")}

    def run_after_request(self, pattern: str, action: Callable[[], object]) -> None:
        """Call `action` once, after the next request matching `pattern` is handled and before it returns."""
        self._after_request_hooks.append((pattern, action))

    def find_requests(self, pattern: str) -> list[Request]:
        """Return the received requests whose `METHOD path` matches the regular expression `pattern`."""
        return [request for request in self.requests if re.search(pattern, _format_request_line(request))]

    def handle_request(self, request: Request) -> Response:
        response = self._route_request(request)
        if pending_hook := next(
            (hook for hook in self._after_request_hooks if re.search(hook[0], _format_request_line(request))),
            None,
        ):
            self._after_request_hooks.remove(pending_hook)
            pending_hook[1]()
        return response

    def _route_request(self, request: Request) -> Response:
        try:
            for pattern, handler in self._routes.items():
                if match := re.fullmatch(pattern, _format_request_line(request)):
                    response = handler(request, *match.groups())
                    return response if isinstance(response, Response) else build_json_response(response)
            raise ApiError(
                501, "notImplemented", f"The fake server does not implement {_format_request_line(request)}"
            )
        except ApiError as error:
            return error.to_response()


def _format_request_line(request: Request) -> str:
    return f"{request.method} {request.path}"
