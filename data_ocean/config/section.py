"""Typed access to a TOML table. A missing, mistyped or unknown setting is reported with its location."""

import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic, Location, format_suggestion

T = TypeVar("T")

_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class Section:
    """One table of the TOML file `root / file`. `prefix` is its key path, such as `plans.SALES.`."""

    def __init__(self, values: Mapping[str, Any], file: str, prefix: str = "", root: Path | None = None):
        self.values, self.file, self.prefix, self.root = values, file, prefix, root

    @classmethod
    def read(cls, root: Path, file: str) -> "Section":
        """Return the top-level table of `root / file`. Raises ConfigError if it is missing or invalid."""
        try:
            return cls(tomllib.loads((root / file).read_text(encoding="utf-8-sig")), file, root=root)
        except FileNotFoundError:
            hint = (
                "Run this in the directory that contains sql/ and config/, "
                "pass that directory with -C, or create a project with `deploy init DIR`."
            )
            raise ConfigError(Diagnostic(f"{root / file} does not exist.", hint=hint)) from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            # Before Python 3.14, tomllib reports the position only in its message.
            match = re.search(r"\(at line (\d+), column (\d+)\)", str(error))
            location = Location(file, int(match[1]), int(match[2])) if match else Location(file, 1, 1)
            raise ConfigError(Diagnostic(f"not valid TOML in UTF-8: {error}", location)) from None

    def locate(self, key: str, *terms: str) -> Location:
        """Return the location of `key`, or of `terms` within its value."""
        if self.root is None:
            return Location(self.file)
        return locate_setting(self.root, self.file, *re.findall(r"[A-Za-z_]\w*", self.prefix), key, *terms)

    def build_error(self, key: str, message: str, hint: str = "") -> ConfigError:
        """Return an error located at `key`. `message` continues a sentence that starts with the key."""
        return ConfigError(Diagnostic(f"{self.prefix}{key} {message}", self.locate(key), hint))

    def allow(self, *keys: str) -> "Section":
        """Return this section. Raises ConfigError if it has a key that is not in `keys`."""
        for key in self.values:
            if key not in keys:
                hint = format_suggestion(key, keys) or f"The settings are: {', '.join(keys)}."
                raise self.build_error(key, "is not a setting.", hint)
        return self

    def require_keys(self, *keys: str) -> "Section":
        """Return this section. If several of `keys` are missing, raise one ConfigError for all."""
        if len(missing := [self.prefix + key for key in keys if key not in self.values]) > 1:
            message = f"these settings are missing: {', '.join(missing)}."
            raise ConfigError(Diagnostic(message, self.locate(keys[0]), "Add them."))
        return self

    def get_optional(self, key: str, value_type: type[T]) -> T | None:
        """Return the value of `key`, or None if it is not set. Raises ConfigError for another type."""
        value = self.values.get(key)
        if value_type is float and type(value) is int:
            value = float(value)
        if value is not None and type(value) is not value_type:
            raise self.build_error(key, f"must be {_TYPE_NAMES[value_type]}, not {value!r}.")
        return value

    def require(self, key: str, value_type: type[T]) -> T:
        """Return the value of `key`. Raises ConfigError if it is missing or has another type."""
        value = self.get_optional(key, value_type)
        if value is None:
            raise self.build_error(key, "is missing.", f"Add it, as {_TYPE_NAMES[value_type]}.")
        return value

    def get(self, key: str, default: T) -> T:
        """Return the value of `key`, which must have the type of `default`, or `default`."""
        value = self.get_optional(key, type(default))
        return default if value is None else value

    def get_choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """Return the value of `key`, which must be in `choices`. It is required if `default` is None."""
        value = self.require(key, str) if default is None else self.get(key, default)
        if value not in choices:
            raise self.build_error(key, f"must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        return value

    def get_identifier(self, key: str, default: str | None = None) -> str:
        """Return the value of `key`, which must be a SQL identifier. It is required if `default` is None."""
        value = self.require(key, str) if default is None else self.get(key, default)
        return self.validate_identifier(key, value)

    def validate_identifier(self, key: str, value: str) -> str:
        """Return `value`. Raises ConfigError, located at `key`, unless it is an unquoted SQL identifier."""
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
            message = f"must be letters, digits and underscores, no digit first, not {value!r}."
            raise self.build_error(key, message)
        return value

    def get_strings(self, key: str) -> tuple[str, ...]:
        """Return the list of strings under `key`, empty if it is not set."""
        values = tuple(self.get_optional(key, list) or ())
        if not all(isinstance(value, str) for value in values):
            raise self.build_error(key, "must be a list of strings.")
        return values

    def get_section(self, key: str) -> "Section":
        """Return the table under `key`, empty if it is not set."""
        return Section(self.get_optional(key, dict) or {}, self.file, f"{self.prefix}{key}.", self.root)

    def get_sections(self, key: str) -> list["Section"]:
        """Return the array of tables under `key`, empty if it is not set."""
        tables = self.get_optional(key, list) or []
        if not all(isinstance(table, dict) for table in tables):
            raise self.build_error(key, f"must be a list of tables, each under [[{self.prefix}{key}]].")
        return [
            Section(table, self.file, f"{self.prefix}{key}[{number}].", self.root)
            for number, table in enumerate(tables, 1)
        ]

    def get_string_mapping(self) -> dict[str, str]:
        """Return all settings of this table, whose values must be strings."""
        return {key: self.require(key, str) for key in self.values}
