"""The NET functions."""

from data_ocean.googlesql.types import STRING
from warehouse.embedded.compiler.functions.signatures import ZETASQL, FunctionTable
from warehouse.embedded.compiler.python_calls import build_python_call
from warehouse.embedded.compiler.typed_sql import fill_template
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback

_ZETASQL_SIGNATURES = {
    "HOST": "STRING -> STRING",
    "IP_FROM_STRING": "STRING -> BYTES",
    "SAFE_IP_FROM_STRING": "STRING -> BYTES",
    "IP_TO_STRING": "BYTES -> STRING",
    "IP_NET_MASK": "INT64, INT64 -> BYTES",
    "IP_TRUNC": "BYTES, INT64 -> BYTES",
    "IPV4_FROM_INT64": "INT64 -> BYTES",
    "IPV4_TO_INT64": "BYTES -> INT64",
}


def _build_host_function(function: str) -> str:
    """Return a template that applies `function`, of the module `domains`, to the host of a URL."""
    host = build_zetasql_fallback("NET.HOST($1)", STRING, STRING)
    return fill_template(build_python_call(f"domains.{function}", STRING, STRING), host)


FUNCTIONS: FunctionTable = {
    **{f"NET.{name}": {signature: ZETASQL} for name, signature in _ZETASQL_SIGNATURES.items()},
    "NET.PUBLIC_SUFFIX": {"STRING -> STRING": _build_host_function("find_public_suffix")},
    "NET.REG_DOMAIN": {"STRING -> STRING": _build_host_function("find_registered_domain")},
}
