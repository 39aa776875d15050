"""A fake of Salesforce: a login host, and an instance that runs SOQL queries on Case."""

import re
import secrets
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, Self
from xml.etree import ElementTree

from sandbox.qualification import OPERATORS
from sandbox.server import FakeServer, Request, Response, build_json_response

CLIENT_ID, CLIENT_SECRET = "ocean", "salesforce-sandbox-secret"
USER, PASSWORD, TOKEN = "ocean@example.com", "sandbox<&>password", "sandbox-security-token"

Record = Mapping[str, Any]

_QUERY = re.compile(r"SELECT (.+?) FROM Case(?: WHERE (.+?))?( ORDER BY Id)?")
_COMPARISON = re.compile(r"(\w+) ?(>=|<=|!=|=|<|>) ?(?:'([^']*)'|(\d{4}-\d\d-\d\dT[\d:]{8})Z)")
_ENVELOPE = (
    '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns="urn:partner.soap.sforce.com" '
    'xmlns:sf="urn:fault.partner.soap.sforce.com"><s:Body>{}</s:Body></s:Envelope>'
)


def build_error_response(status: int, code: str, message: str) -> Response:
    return build_json_response([{"errorCode": code, "message": message}], status)


class Salesforce(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.login_host = _LoginHost(self)
        self.cases: Sequence[Record] = []
        self.page_sizes: Iterator[int] = cycle([2000, 1400, 1900])
        self.sessions: set[str] = set()  # Clear this to expire every session.
        self.cursors: dict[str, tuple[list[str], list[Record], int]] = {}  # By query locator.
        self.is_soap_retired = False
        self.has_api_auth_permission = True  # "Use Any API Auth", which a SOAP login requires.
        self.unsent_record_count = 0  # Added to totalSize.

    def get_variables(self, login: str = "oauth") -> dict[str, str]:
        oauth = {"CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": CLIENT_SECRET}
        credentials = oauth if login == "oauth" else {"USER": USER, "PASSWORD": PASSWORD, "TOKEN": TOKEN}
        return {
            f"OCEAN_SALESFORCE_{key}": value
            for key, value in {"URL": self.login_host.url, **credentials}.items()
        }

    def __enter__(self) -> Self:
        self.login_host.__enter__()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        self.login_host.__exit__()
        super().__exit__()

    def create_session(self) -> str:
        self.sessions.add(session := f"00Dxx!{secrets.token_hex(12)}")
        return session

    def handle_request(self, request: Request) -> Response:
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.sessions:
            return build_error_response(401, "INVALID_SESSION_ID", "Session expired or invalid")
        if not (match := re.fullmatch(r"(/services/data/v\d+\.0/query)/?(.*)", request.path)):
            return build_error_response(404, "NOT_FOUND", "The requested resource does not exist")
        path, locator = match.groups()
        if not locator:
            return self._run_query(path, request.query.get("q", ""))
        if locator not in self.cursors:
            return build_error_response(400, "INVALID_QUERY_LOCATOR", "invalid query locator")
        return self._build_page(path, *self.cursors[locator])

    def _run_query(self, path: str, soql: str) -> Response:
        query = _QUERY.fullmatch(soql)
        terms = re.split(r" and ", query[2], flags=re.IGNORECASE) if query and query[2] else []
        comparisons = [match for term in terms if (match := _COMPARISON.fullmatch(term))]
        if not query or len(comparisons) < len(terms):
            return build_error_response(400, "MALFORMED_QUERY", "unexpected token")
        fields = query[1].split(", ")
        for field in [*fields, *(match[1] for match in comparisons)]:
            if self.cases and field.partition(".")[0] not in self.cases[0]:
                return build_error_response(
                    400, "INVALID_FIELD", f"No such column '{field}' on entity 'Case'"
                )
        predicates = list(map(_compile_comparison, comparisons))
        records = [case for case in self.cases if all(predicate(case) for predicate in predicates)]
        records.sort(key=lambda case: case["Id"] if query[3] else secrets.token_hex(2))
        return self._build_page(path, fields, records, 0)

    def _build_page(self, path: str, fields: list[str], records: list[Record], start: int) -> Response:
        stop = start + next(self.page_sizes)
        page: dict[str, Any] = {
            "totalSize": len(records) + self.unsent_record_count,
            "done": stop >= len(records),
            "records": [_select_fields(record, fields) for record in records[start:stop]],
        }
        if not page["done"]:
            self.cursors[locator := f"0r8{secrets.token_hex(8)}-{stop}"] = fields, records, stop
            page["nextRecordsUrl"] = f"{path}/{locator}"
        return build_json_response(
            page, headers={"Sforce-Limit-Info": f"api-usage={len(self.requests)}/100000"}
        )


class _LoginHost(FakeServer):
    def __init__(self, instance: Salesforce) -> None:
        super().__init__()
        self._instance = instance

    def handle_request(self, request: Request) -> Response:
        if request.method == "POST" and request.path == "/services/oauth2/token":
            return self._handle_oauth_login(request)
        if request.path.startswith("/services/Soap/u/") and request.headers["SOAPAction"] == "login":
            return self._handle_soap_login(request)
        return build_error_response(404, "NOT_FOUND", "This host only logs in")

    def _handle_oauth_login(self, request: Request) -> Response:
        basic = f"Basic {b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"
        if (
            request.form.get("grant_type") != "client_credentials"
            or request.headers["Authorization"] != basic
        ):
            return build_json_response(
                {"error": "invalid_client", "error_description": "invalid client credentials"}, 400
            )
        return build_json_response(
            {"access_token": self._instance.create_session(), "instance_url": self._instance.url}
        )

    def _handle_soap_login(self, request: Request) -> Response:
        envelope = ElementTree.fromstring(request.body)
        credentials = [
            envelope.findtext(f".//{{urn:partner.soap.sforce.com}}{name}")
            for name in ("username", "password")
        ]
        if self._instance.is_soap_retired:
            return _build_soap_fault(
                "INVALID_OPERATION", "SOAP API login() is disabled by default in this org"
            )
        if credentials != [USER, PASSWORD + TOKEN]:
            return _build_soap_fault(
                "INVALID_LOGIN", "Invalid username, password, security token; or user locked out"
            )
        if not self._instance.has_api_auth_permission:
            return _build_soap_fault("INSUFFICIENT_ACCESS", "The user has insufficient access for this login")
        result = (
            f"<loginResponse><result><serverUrl>{self._instance.url}{request.path}/00Dxx</serverUrl>"
            f"<sessionId>{self._instance.create_session()}</sessionId></result></loginResponse>"
        )
        return Response(200, _ENVELOPE.format(result), "text/xml")


def _build_soap_fault(code: str, message: str) -> Response:
    detail = (
        f"<sf:exceptionCode>{code}</sf:exceptionCode><sf:exceptionMessage>{message}</sf:exceptionMessage>"
    )
    fault = f"<s:Fault><faultcode>sf:{code}</faultcode><detail>{detail}</detail></s:Fault>"
    return Response(500, _ENVELOPE.format(fault), "text/xml")


def _compile_comparison(comparison: re.Match[str]) -> Callable[[Record], bool]:
    field, compare, text, time = comparison[1], OPERATORS[comparison[2]], comparison[3], comparison[4]
    operand = f"{time}.000+0000" if time else text
    return lambda record: record[field] is not None and compare(record[field], operand)


def _select_fields(record: Record, fields: Sequence[str]) -> dict[str, Any]:
    names = (field.partition(".")[0] for field in fields)
    return {"attributes": {"type": "Case"}, **{name: record[name] for name in names}}
