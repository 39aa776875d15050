"""GoogleSQL's data types and their parser. Aliases are normalized, so equal types compare equal."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from data_ocean.errors import append_hint, format_suggestion
from data_ocean.googlesql.limits import MAX_TYPE_DEPTH
from data_ocean.googlesql.token_stream import TokenStream


class Type(NamedTuple):
    """A data type. `str()` gives its canonical SQL, which `parse_type` reads back."""

    name: str
    element: "Type | None" = None
    fields: "tuple[tuple[str, Type], ...]" = ()  # An anonymous field's name is "".
    parameters: tuple[int, ...] = ()  # As in STRING(10) and NUMERIC(12, 2).

    def __str__(self) -> str:
        if self.element:
            return f"{self.name}<{self.element}>"
        if self.name in ("STRUCT", "TABLE"):
            fields = (f"`{name}` {data_type}" if name else str(data_type) for name, data_type in self.fields)
            return f"{self.name}<{', '.join(fields)}>"
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name


BOOL, INT64, FLOAT64 = Type("BOOL"), Type("INT64"), Type("FLOAT64")
NUMERIC, BIGNUMERIC = Type("NUMERIC"), Type("BIGNUMERIC")
STRING, BYTES, JSON = Type("STRING"), Type("BYTES"), Type("JSON")
DATE, TIME, DATETIME, TIMESTAMP = Type("DATE"), Type("TIME"), Type("DATETIME"), Type("TIMESTAMP")
INTERVAL, GEOGRAPHY = Type("INTERVAL"), Type("GEOGRAPHY")
# By the type of the bounds. A RANGE has no `element`, which only an ARRAY has.
RANGE_TYPES = {bound: Type(f"RANGE<{bound}>") for bound in (DATE, DATETIME, TIMESTAMP)}
RANGE_BOUND_TYPES = {range_type: bound for bound, range_type in RANGE_TYPES.items()}

_NON_TEMPORAL_TYPES = (BOOL, INT64, FLOAT64, NUMERIC, BIGNUMERIC, STRING, BYTES, JSON)
SCALARS = {
    **{
        data_type.name: data_type
        for data_type in (*_NON_TEMPORAL_TYPES, DATE, TIME, DATETIME, TIMESTAMP, INTERVAL, GEOGRAPHY)
    },
    **dict.fromkeys(("INT", "INTEGER", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT"), INT64),
    "BOOLEAN": BOOL,
    "DECIMAL": NUMERIC,
    "BIGDECIMAL": BIGNUMERIC,
}
_MAX_INTEGER_DIGITS_AND_SCALE = {"NUMERIC": (29, 9), "BIGNUMERIC": (38, 38)}


@cache
def strip_type_parameters(data_type: Type, *, names: bool = True) -> Type:
    """Remove parameters such as the 10 of STRING(10), and with `names=False` also STRUCT field names."""
    return Type(
        data_type.name,
        data_type.element and strip_type_parameters(data_type.element, names=names),
        tuple(
            (name if names else "", strip_type_parameters(field, names=names))
            for name, field in data_type.fields
        ),
    )


def make_array_type(element: Type) -> Type:
    return Type("ARRAY", element)


def make_struct_type(**fields: Type) -> Type:
    return Type("STRUCT", fields=tuple(fields.items()))


@cache
def parse_type(text: str) -> Type:
    """Parse a type such as `array<struct<n integer>>`. Raises SqlError unless `text` is exactly one type."""
    stream = TokenStream(text)
    data_type = read_type(stream)
    if stream.token.kind != "end":
        raise stream.make_unexpected_error("the end of the type")
    return data_type


def read_type(
    stream: TokenStream, read_attributes: Callable[[bool], None] | None = None, depth: int = 0
) -> Type:
    """Consume a type from `stream` and return it.

    In a column definition, attributes such as COLLATE may follow the type and each nested type.
    `read_attributes(is_nested)` is called at those positions to consume them.
    """
    if depth > MAX_TYPE_DEPTH:
        raise stream.make_error(f"The type is nested more than {MAX_TYPE_DEPTH} deep")
    token = stream.token
    if token.kind not in ("word", "quoted"):
        raise stream.make_unexpected_error("a type")
    name = token.text.strip("`").upper()
    if name not in SCALARS and name not in ("ARRAY", "RANGE", "STRUCT", "TABLE"):
        raise stream.make_error(
            append_hint(f"Type not found: {token.text}", format_suggestion(name, SCALARS))
        )
    stream.advance()
    if name in ("STRUCT", "TABLE"):
        data_type = Type(
            name, fields=_read_fields(stream, lambda: read_type(stream, read_attributes, depth + 1))
        )
    elif name in ("ARRAY", "RANGE"):
        stream.expect("<")
        element = read_type(stream, read_attributes, depth + 1)
        stream.expect(">")
        if element.name == "ARRAY":
            raise stream.make_error("Arrays of arrays are not supported", token.start)
        if name == "RANGE" and element not in RANGE_TYPES:
            raise stream.make_error(f"RANGE<{element}> is not a valid type", token.start)
        data_type = RANGE_TYPES[element] if name == "RANGE" else make_array_type(element)
    else:
        data_type = _read_parameters(stream, SCALARS[name], token.start)
    if read_attributes:
        read_attributes(depth > 0)
    return data_type


def _read_fields(stream: TokenStream, read_field_type: Callable[[], Type]) -> tuple[tuple[str, Type], ...]:
    def read_field() -> tuple[str, Type]:
        next_token = stream.peek()
        is_named = next_token.kind in ("word", "quoted") and next_token.key not in (
            "NOT",
            "OPTIONS",
            "COLLATE",
        )
        return stream.parse_name() if is_named else "", read_field_type()

    if stream.accept("<>") or stream.accept("<", ">"):
        return ()
    stream.expect("<")
    fields = stream.parse_comma_separated(read_field)
    stream.expect(">")
    return tuple(fields)


def _read_parameters(stream: TokenStream, scalar_type: Type, type_offset: int) -> Type:
    """Consume the optional length, or precision and scale. NUMERIC(10, 0) is normalized to NUMERIC(10)."""

    def read_integer() -> int:
        if not stream.token.text.isdigit() or len(stream.token.text) > 18:
            raise stream.make_unexpected_error("an integer")
        return int(stream.advance().text)

    if stream.token.key != "(":
        return scalar_type
    parameters = tuple(stream.parse_parenthesized_list(read_integer, allow_empty=True))
    data_type = scalar_type._replace(parameters=parameters)
    if not _has_valid_parameters(data_type):
        raise stream.make_error(f"Invalid length, precision or scale: {data_type}", type_offset)
    return data_type._replace(parameters=parameters[:1]) if parameters[1:] == (0,) else data_type


def _has_valid_parameters(data_type: Type) -> bool:
    name, parameters = data_type.name, data_type.parameters
    if name in _MAX_INTEGER_DIGITS_AND_SCALE and len(parameters) in (1, 2):
        precision, scale = (*parameters, 0)[:2]
        max_integer_digits, max_scale = _MAX_INTEGER_DIGITS_AND_SCALE[name]
        return scale <= max_scale and max(1, scale) <= precision <= scale + max_integer_digits
    return name in ("STRING", "BYTES") and len(parameters) == 1 and parameters[0] > 0
