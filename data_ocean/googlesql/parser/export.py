"""Parses EXPORT DATA."""

from collections.abc import Mapping
from typing import NamedTuple

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream


class Export(NamedTuple):
    options: Mapping[str, SourceSpan]  # The expressions, by lowercase name.
    query: SourceSpan


def parse_export(text: str, start: int, end: int) -> Export:
    """Parse the EXPORT statement `text[start:end]`. Positions in the result refer to all of `text`."""
    stream = TokenStream(text, start, end)
    options: dict[str, SourceSpan] = {}

    def parse_option() -> None:
        offset, name = stream.token.start, stream.parse_name().lower()
        if name in options:
            raise stream.make_error(f"Duplicate option: {name}", offset)
        stream.expect("=")
        options[name] = stream.skip_expression(",")

    stream.expect("EXPORT")
    if clause := stream.accept_phrase("MODEL", "TABLE METADATA", "DATA WITH CONNECTION"):
        raise UnsupportedError.for_feature(f"EXPORT {clause}")
    stream.expect("DATA", "OPTIONS")
    stream.parse_parenthesized_list(parse_option, allow_empty=True)
    stream.expect("AS")
    return Export(options, stream.skip_statement())
