"""A fake of Kadiska's query API. Its behaviour is inferred from a third-party client."""

import json
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Any

from sandbox.server import FakeServer, Request, Response, build_json_response

CLIENT_ID, SECRET = "ocean", "kadiska-sandbox-secret"

Event = Mapping[str, Any]  # A page view, or a request if `pages` is 0. Its `time` is in Unix seconds.


class Kadiska(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []
        self.tokens: set[str] = set()  # Clear this to expire every token.
        self.max_page_size = 1000
        self.is_end_inclusive = False
        self.forces_sampling = False
        self._rng = Random(0)

    def get_variables(self) -> dict[str, str]:
        return {
            "OCEAN_KADISKA_URL": self.url,
            "OCEAN_KADISKA_CLIENT_ID": CLIENT_ID,
            "OCEAN_KADISKA_SECRET": SECRET,
        }

    def handle_request(self, request: Request) -> Response:
        body = json.loads(request.body or "{}")
        is_login = request.path == f"/api/v1/config/clients/{CLIENT_ID}/tokens"
        if is_login and body == {"client_id": CLIENT_ID, "secret": SECRET}:
            self.tokens.add(token := secrets.token_urlsafe())
            return build_json_response({"token": token, "expiration_time": "2100-01-01T00:00:00Z"})
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return build_error_response(401, "Invalid credentials")
        if request.path != "/api/v1/query" or body.get("from") != "rum":
            return build_error_response(404, "Unknown dataset")
        try:
            is_sampled = self.forces_sampling or body.get("options") != {"sampling": False}
            rows = self._aggregate_events(body, is_sampled)
            return build_json_response({"data": rows, "meta": {"sampling_enabled": is_sampled}})
        except KeyError as error:
            return build_error_response(400, f"Unknown field or function {error}")

    def _aggregate_events(self, query: Mapping[str, Any], is_sampled: bool) -> list[dict[str, Any]]:
        select = {alias: expression for item in query["select"] for alias, expression in item.items()}
        begin, end = query["begin"], query["end"] + self.is_end_inclusive
        events = [event for event in self.events if begin <= event["time"] * 1000 < end]
        groups = defaultdict(list)
        for event in events[:: 2 if is_sampled else 1]:
            groups[tuple(event[select[alias]] for alias in query["groupby"])].append(event)
        rows = [
            {alias: _evaluate_expression(expression, group) for alias, expression in select.items()}
            for group in groups.values()
        ]
        self._rng.shuffle(rows)
        rows.sort(key=lambda row: [row[alias] or "" for alias, _ in query.get("orderby", [])])
        return rows[query["offset"] :][: min(query.get("limit", self.max_page_size), self.max_page_size)]


def build_error_response(status: int, text: str) -> Response:
    return build_json_response({"error_code": status if status > 200 else 1, "error": text}, status)


def _evaluate_expression(expression: str | Sequence[str], events: Sequence[Event]) -> Any:
    match expression:
        case str(field):
            return events[0][field]
        case ["countFor", record_type]:
            return sum(event[record_type] for event in events)
        case ["avg", field]:
            return fmean(event[field] for event in events)
        case ["avgFor", record_type, field]:
            values = [event[field] for event in events if event[record_type]]
            return fmean(values) if values else None
    raise KeyError(expression[0])
