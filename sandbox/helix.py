"""A fake of BMC Helix's REST API."""

import re
import secrets
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from random import Random
from time import gmtime, strftime
from typing import Any

from sandbox.qualification import Qualification, QualificationParser, UnknownFieldError, is_time_field
from sandbox.server import FakeServer, Request, Response, build_json_response

USER, PASSWORD = "ocean", "helix-sandbox-password"

_DATES = "Last Modified Date", "Submit Date"
# For id, modified_at, submitted_at, status, priority, summary and assigned_group.
FORMS = {
    "HPD:Help Desk": ("Incident Number", *_DATES, "Status", "Priority", "Description", "Assigned Group"),
    "WOI:WorkOrderInterface": ("Work Order ID", *_DATES, "Status", "Priority", "Summary", "ASGRP"),
    "SRM:Request": ("Request Number", *_DATES, "Status", "Urgency", "Summary", "Assignee Group"),
    "com.bmc.dsm.case-lib:Case": (
        *("Display ID", "Modified Date", "Created Date"),
        *("Status", "Priority", "Summary", "Assigned Group"),
    ),
}

Ticket = Sequence[Any]  # In the order of those fields. Times are Unix seconds.


@dataclass
class Form:
    fields: Sequence[str]
    tickets: Sequence[Ticket] = ()  # Sorted by modification time.

    def save_tickets(self, *tickets: Ticket) -> None:
        """Add tickets, or replace those with the same ids."""
        newest = {ticket[0]: ticket for ticket in (*self.tickets, *tickets)}
        self.tickets = sorted(newest.values(), key=itemgetter(1))


class Helix(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.forms = {name: Form(fields) for name, fields in FORMS.items()}
        self.tokens: set[str] = set()  # Clear this to expire every token.
        self.max_page_size = 2000
        self.logout_count = 0
        self._rng = Random(0)

    def get_variables(self) -> dict[str, str]:
        return {"OCEAN_HELIX_URL": self.url, "OCEAN_HELIX_USER": USER, "OCEAN_HELIX_PASSWORD": PASSWORD}

    def handle_request(self, request: Request) -> Response:
        token = request.headers.get("Authorization", "").removeprefix("AR-JWT ")
        if request.path == "/api/jwt/login" and request.form == {"username": USER, "password": PASSWORD}:
            self.tokens.add(token := f"eyJ.{secrets.token_urlsafe()}")
            return Response(body=token)
        if token not in self.tokens:
            return build_error_response(401, "Authentication failed", 623)
        if (request.method, request.path) == ("POST", "/api/jwt/logout"):
            self.tokens.remove(token)
            self.logout_count += 1
            return Response(204)
        if not (form := self.forms.get(request.path.removeprefix("/api/arsys/v1/entry/"))):
            return build_error_response(404, "Form does not exist on the server")
        try:
            return build_json_response({"entries": self._list_entries(form, request.query)})
        except UnknownFieldError as error:
            return build_error_response(400, str(error), 314)
        except ValueError as error:
            return build_error_response(400, str(error))

    def _list_entries(self, form: Form, query: Mapping[str, str]) -> list[dict[str, Any]]:
        match = re.fullmatch(r"values\((.*)\)", query.get("fields", ""))
        fields = match[1].split(",") if match else form.fields
        order = [part.rpartition(".")[::2] for part in query.get("sort", "").split(",") if part]
        for field in (*fields, *(field for field, _ in order)):
            if field not in form.fields:
                raise UnknownFieldError(field)
        offset = int(query.get("offset", 0))
        stop = offset + min(int(query.get("limit", self.max_page_size)), self.max_page_size)
        qualification = QualificationParser(query.get("q", ""), form.fields, form.fields[1]).parse()
        entries = _find_matching_entries(
            form, qualification, stop if order[:1] == [(form.fields[1], "asc")] else None
        )
        self._rng.shuffle(entries)  # Ties have no fixed order.
        for field, direction in reversed(order):
            entries.sort(key=itemgetter(field), reverse=direction == "desc")
        time_fields = list(filter(is_time_field, fields))
        return [
            {"values": _format_values(entry, fields, time_fields), "_links": {}}
            for entry in entries[offset:stop]
        ]


def _find_matching_entries(
    form: Form, qualification: Qualification, min_count: int | None
) -> list[dict[str, Any]]:
    """Return the matches by modification time, stopping after the second in which `min_count` is reached."""
    entries: list[dict[str, Any]] = []
    for index in range(
        bisect_left(form.tickets, qualification.min_time, key=itemgetter(1)), len(form.tickets)
    ):
        ticket = form.tickets[index]
        if min_count and len(entries) >= min_count and ticket[1] > entries[-1][form.fields[1]]:
            break
        if qualification.matches(entry := dict(zip(form.fields, ticket, strict=True))):
            entries.append(entry)
    return entries


def _format_values(
    entry: Mapping[str, Any], fields: Sequence[str], time_fields: Sequence[str]
) -> dict[str, Any]:
    texts = {
        field: entry[field] and strftime("%Y-%m-%dT%H:%M:%S.000+0000", gmtime(entry[field]))
        for field in time_fields
    }
    return {field: entry[field] for field in fields} | texts


def build_error_response(status: int, text: str, number: int = 0) -> Response:
    error = {"messageType": "ERROR", "messageNumber": number, "messageText": text}
    return build_json_response([{**error, "messageAppendedText": None}], status)
