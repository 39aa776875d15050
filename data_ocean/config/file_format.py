"""The `[format]` table of a feed's TOML: how its files and cell values are written."""

import codecs
from dataclasses import dataclass

from data_ocean.config.section import Section


@dataclass(frozen=True)
class Format:
    """File format settings. None means that the feed does not declare the setting."""

    decimal: str | None = None  # The decimal separator, which disambiguates `1,234`.
    date_order: str | None = None  # "DMY" or "MDY", which disambiguates `01/02/2024`.
    time_zone: str = "UTC"  # Applies to timestamps without a UTC offset.
    header: bool = True
    delimiter: str | None = None
    encoding: str | None = None  # The canonical name of a Python codec.
    escape: str | None = None  # The character that precedes a quote inside a quoted cell.


def parse_format(section: Section) -> Format:
    """Return the settings in `section`. Raises ConfigError for an unknown setting or an invalid value."""
    section.allow("decimal", "date_order", "time_zone", "header", "delimiter", "encoding", "escape")
    file_format = Format(
        decimal=_parse_choice(section, "decimal", (".", ",")),
        date_order=_parse_choice(section, "date_order", ("DMY", "MDY")),
        time_zone=_parse_time_zone(section),
        header=section.get("header", True),
        delimiter=_parse_character(section, "delimiter", '";" or "\\t"'),
        encoding=_parse_encoding(section),
        escape=_parse_character(section, "escape", "'\\'"),
    )
    if file_format.escape and file_format.escape in ('"', file_format.delimiter):
        raise section.build_error("escape", "must differ from the delimiter and the quote character.")
    return file_format


def _parse_choice(section: Section, key: str, choices: tuple[str, ...]) -> str | None:
    return section.get_choice(key, choices) if key in section.values else None


def _parse_character(section: Section, key: str, examples: str) -> str | None:
    character = section.get_optional(key, str)
    if character is not None and (len(character) != 1 or character in "\r\n"):
        raise section.build_error(key, f"must be one character, such as {examples}, not {character!r}.")
    return character


def _parse_encoding(section: Section) -> str | None:
    if (name := section.get_optional("encoding", str)) is None:
        return None
    try:
        "a".encode(name)  # Unlike a lookup, this also rejects codecs that are not text encodings.
    except (LookupError, ValueError):
        examples = '"windows-1250", "mac-roman" or "utf-16-le"'
        raise section.build_error(
            "encoding", f"must be an encoding such as {examples}, not {name!r}."
        ) from None
    return codecs.lookup(name).name


def _parse_time_zone(section: Section) -> str:
    time_zone = section.get("time_zone", "UTC")
    if time_zone != "UTC":
        from zoneinfo import ZoneInfo

        try:
            ZoneInfo(time_zone)
        except (KeyError, ValueError, OSError):
            raise section.build_error(
                "time_zone", f'must be a zone such as "Europe/Paris", not {time_zone!r}.'
            ) from None
    return time_zone
