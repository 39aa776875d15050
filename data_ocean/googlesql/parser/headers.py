"""The grammar of the keywords that precede the target's name in a DML or DDL statement."""

from data_ocean.googlesql.ddl import OBJECT_KINDS, UNSUPPORTED_OBJECT_KINDS, StatementHeader
from data_ocean.googlesql.token_stream import TokenStream


def read_header(stream: TokenStream) -> StatementHeader | None:
    """Consume the keywords before the target's name. Return None unless the statement is DML or DDL."""
    if stream.accept("LOAD", "DATA"):
        overwrite = stream.expect_any("INTO", "OVERWRITE") == "OVERWRITE"
        temporary = bool(stream.accept_phrase("TEMP TABLE", "TEMPORARY TABLE"))
        return StatementHeader("LOAD DATA", "TABLE", overwrite, temporary)
    if verb := stream.accept_any("CREATE", "ALTER", "DROP"):
        return _read_ddl_header(stream, verb)
    if verb := stream.accept_any("INSERT", "UPDATE", "DELETE", "TRUNCATE", "MERGE"):
        if verb == "TRUNCATE":
            stream.expect("TABLE")
        elif verb != "UPDATE":
            stream.accept("FROM" if verb == "DELETE" else "INTO")
        return StatementHeader(verb, "TABLE")
    return None


def _read_ddl_header(stream: TokenStream, verb: str) -> StatementHeader:
    replace = verb == "CREATE" and stream.accept("OR", "REPLACE")
    temporary = verb == "CREATE" and bool(stream.accept_any("TEMP", "TEMPORARY"))
    is_aggregate = verb == "CREATE" and stream.accept("AGGREGATE", "FUNCTION")
    kind = "FUNCTION" if is_aggregate else stream.accept_phrase(*OBJECT_KINDS, *UNSUPPORTED_OBJECT_KINDS)
    if kind is None:
        raise stream.make_unexpected_error("TABLE, VIEW, FUNCTION, PROCEDURE or SCHEMA")
    is_conditional = bool(stream.accept_phrase("IF NOT EXISTS" if verb == "CREATE" else "IF EXISTS"))
    return StatementHeader(verb, kind, replace, temporary, is_conditional, is_aggregate)
