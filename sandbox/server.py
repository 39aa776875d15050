"""The base of the fake HTTP servers, which run in a thread on loopback and support fault injection."""

import json
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit


class DisconnectError(Exception):
    """Raised by a handler or a streamed body to close the connection at that point."""


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # Percent-decoded.
    query_text: str
    headers: Message
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.query_text, keep_blank_values=True))

    def get_query_values(self, name: str) -> list[str]:
        return parse_qs(self.query_text).get(name, [])

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode()))


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: str | bytes | Iterable[bytes] = b""  # An iterable is streamed in chunks.
    content_type: str = "text/plain"
    headers: Mapping[str, str] = field(default_factory=dict)


def build_json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(status, json.dumps(value), "application/json", headers or {})


Fault = Response | Callable[[], Response | None]


class FakeServer(ABC):
    """Listens at `url` inside a `with` block. Requests are serialized and recorded in `requests`."""

    url: str

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._faults: list[tuple[str, list[Fault | None]]] = []
        self._lock = threading.Lock()

    @abstractmethod
    def handle_request(self, request: Request) -> Response: ...

    def inject_fault(self, path: str, fault: Fault, *, after: int = 0, times: int = 1) -> None:
        """Apply `fault` to `times` requests whose path contains `path`, after skipping the first `after`.

        A Response replaces the handler's. A function runs first, and then the handler if it returns None.
        """
        self._faults.append((path, [*[None] * after, *[fault] * times]))

    def clear_faults(self) -> None:
        self._faults.clear()

    def dispatch_request(self, request: Request) -> Response:
        with self._lock:
            self.requests.append(request)
            due_faults = [queue.pop(0) for path, queue in self._faults if queue and path in request.path]
            for fault in due_faults:
                if response := fault() if callable(fault) else fault:
                    return response
            return self.handle_request(request)

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake_server = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def disconnect() -> None:
    """A fault that closes the connection without a response."""
    raise DisconnectError


class _Server(ThreadingHTTPServer):
    fake_server: FakeServer

    def server_bind(self) -> None:
        # The inherited method does a reverse DNS lookup.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()
        self.server_port = self.server_address[1]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve_request(self) -> None:
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(target.path), target.query, self.headers, body)
        try:
            self._send_response(self.server.fake_server.dispatch_request(request))
        except (DisconnectError, ConnectionError):
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve_request

    def _send_response(self, response: Response) -> None:
        body = response.body.encode() if isinstance(response.body, str) else response.body
        length_headers = (
            {"Content-Length": str(len(body))}
            if isinstance(body, bytes)
            else {"Transfer-Encoding": "chunked"}
        )
        self.send_response(response.status)
        for name, value in {
            "Content-Type": response.content_type,
            **length_headers,
            **response.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if isinstance(body, bytes):
            self.wfile.write(body)
            return
        for chunk in filter(None, body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *arguments: Any) -> None:
        """Suppress the access log."""
