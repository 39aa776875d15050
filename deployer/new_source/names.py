"""Derives valid column names from the headers of a sample."""

import re
import unicodedata
from collections.abc import Iterable

from data_ocean.googlesql.tokens import RESERVED_KEYWORDS
from loaders.sample import SampleColumn

_MAX_NAME_LENGTH = 60
_TRANSLITERATIONS = str.maketrans(
    {"%": " pct ", "#": " no ", "&": " and ", "€": " eur ", "$": " usd ", "£": " gbp ", "'": "", "’": ""}
    | {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
)


def derive_column_names(columns: Iterable[SampleColumn]) -> list[str]:
    """Return a unique snake_case name for each column. They need no quoting and pass the lint rules."""
    base_names = [_derive_base_name(column) for column in columns]
    names: list[str] = []
    for base_name in base_names:
        name, suffix = base_name, 1
        while name in names or (suffix > 1 and name in base_names):
            suffix += 1
            name = f"{base_name.rstrip('_')}_{suffix}"
        names.append(name)
    return names


def _derive_base_name(column: SampleColumn) -> str:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", column.header).casefold().translate(_TRANSLITERATIONS)
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", words) if not unicodedata.combining(char)
    )
    name = "_".join(re.findall(r"[a-z0-9]+", unaccented))[:_MAX_NAME_LENGTH].rstrip("_")
    if not name:
        return f"column_{column.letter.lower()}"
    # The prefix meta_ is reserved for metadata columns, and p_ and v_ for parameters and variables.
    if re.match(r"\d|(?:meta|p|v)(?:_|$)", name):
        return f"column_{name}"
    return f"{name}_" if name.upper() in RESERVED_KEYWORDS else name
