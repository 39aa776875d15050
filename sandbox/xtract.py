"""A fake of Theobald Xtract Universal's web API, with an HTTP CSV destination."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from time import sleep
from typing import Literal, NamedTuple

from sandbox.server import DisconnectError, FakeServer, Request, Response, build_json_response

USER, PASSWORD = "ocean", "xtract-sandbox-password"

StreamFault = Literal["disconnect", "short body", "error text", "truncated last row"]

_PACKAGE_ROWS = 5_000
_OUT_OF_MEMORY = "System.OutOfMemoryException in the BW query"
_DECIMAL_NUMBER = re.compile(r"\d+\.\d{1,3}-?")


class Extraction(NamedTuple):
    header: Sequence[str]
    generate_rows: Callable[[str], Iterable[Sequence[str]]]  # Takes a month as YYYYMM.
    month_parameters: tuple[str, str] = ("YYYYMM_Start", "YYYYMM_End")


@dataclass
class Run:
    row_count: int = 0
    state: str = "FinishedNoErrors"
    polls_while_running: int = 0


class Xtract(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.extractions: dict[str, Extraction] = {}
        self.runs: dict[str, Run] = {}  # By timestamp.
        self.stream_faults: dict[str, StreamFault] = {}  # By first month. They occur after the status 200.
        self.delay_seconds = 0.0
        self.polls_while_running = 1
        self.version = (6, 4)  # /logs/extractions exists from 6.3, and /run from 6.4.
        # Server settings, which a URL parameter overrides.
        self.decimal_separator = "."
        self.caches_results = False
        self._cached_rows: dict[tuple[str, ...], list[Sequence[str]]] = {}

    def get_variables(self) -> dict[str, str]:
        return {"OCEAN_XTRACT_URL": self.url, "OCEAN_XTRACT_USER": USER, "OCEAN_XTRACT_PASSWORD": PASSWORD}

    def handle_request(self, request: Request) -> Response:
        if request.headers["Authorization"] != f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}":
            return Response(401)
        query = request.query
        match request.path.strip("/").split("/"):
            case ["run", name] if name in self.extractions and self.version >= (6, 4):
                return self._start_run(name, query)
            case [""] if query.get("name") in self.extractions:
                return self._start_run(query["name"], query)
            case ["status"] if run := self.runs.get(query.get("timestamp", "")):
                run.polls_while_running -= 1
                return Response(body="Running" if run.polls_while_running >= 0 else run.state)
            case ["logs", "extractions", _, timestamp, *log] if (
                run := self.runs.get(timestamp)
            ) and self.version >= (6, 3):
                errors = [{"logLevel": "Error", "message": _OUT_OF_MEMORY}] * (run.state == "FinishedErrors")
                record = {"rowCount": run.row_count, "state": run.state, "startedAt": timestamp}
                return build_json_response({**record, "logEntries": errors} if log else record)
            case ["stop", _, timestamp] if run := self.runs.get(timestamp):
                run.state = "Cancelled"
                return Response(body="Cancelled")
        return Response(404, "Not found")

    def _start_run(self, name: str, query: Mapping[str, str]) -> Response:
        extraction = self.extractions[name]
        first, last = (query.get(parameter, "") for parameter in extraction.month_parameters)
        if not all(len(month) == 6 and month.isdecimal() for month in (first, last)):
            return Response(400, f"{' and '.join(extraction.month_parameters)} are mandatory")
        months = [str(month) for month in range(int(first), int(last) + 1) if 1 <= month % 100 <= 12]
        if len(months) > 6:
            return Response(500, _OUT_OF_MEMORY)
        timestamp = f"2024-03-01_04:00:{len(self.runs) / 1000:06.3f}"
        run = self.runs[timestamp] = Run(polls_while_running=self.polls_while_running)
        rows: Iterable[Sequence[str]] = chain.from_iterable(map(extraction.generate_rows, months))
        if self.caches_results:
            bypasses_cache = query.get("ignoreCache" if self.version >= (6, 0) else "clearBuffer") == "true"
            if bypasses_cache or (name, *months) not in self._cached_rows:
                self._cached_rows[name, *months] = list(rows)
            rows = self._cached_rows[name, *months]
        if (separator := query.get("decimalSeparator", self.decimal_separator)) != ".":
            rows = (
                [cell.replace(".", separator) if _DECIMAL_NUMBER.fullmatch(cell) else cell for cell in row]
                for row in rows
            )
        body = self._stream_rows(run, extraction.header, iter(rows), self.stream_faults.get(first))
        return Response(200, body, "text/csv", {"X-XU-Timestamp": timestamp})

    def _stream_rows(
        self, run: Run, header: Sequence[str], rows: Iterator[Sequence[str]], fault: StreamFault | None
    ) -> Iterator[bytes]:
        sleep(self.delay_seconds)
        yield _encode_csv([header])
        while package := list(islice(rows, _PACKAGE_ROWS)):
            run.row_count += len(package)
            if fault:
                is_inside_row = fault == "truncated last row"
                yield (
                    _encode_csv(package)[:-3] if is_inside_row else _encode_csv(package[: len(package) // 2])
                )
                break
            yield _encode_csv(package)
        if fault == "disconnect":
            raise DisconnectError
        if fault == "error text":
            run.state = "FinishedErrors"
            yield f"{_OUT_OF_MEMORY}\r\n".encode()


def _encode_csv(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
