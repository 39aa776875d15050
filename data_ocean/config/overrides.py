"""Settings of config/environments.toml that an environment variable overrides."""

import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

from data_ocean.config.section import Section
from data_ocean.errors import ConfigError, Diagnostic

T = TypeVar("T", str, int, float, bool)

_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_PARSERS: dict[type, tuple[Callable[[str], Any], str]] = {
    str: (str, "a string"),
    int: (int, "an integer"),
    float: (float, "a number"),
    bool: (lambda text: _BOOLEANS[text.lower()], "true or false"),
}


class OverridableSection:
    """A TOML table in which a non-empty variable `OCEAN_<NAME>_<KEY>` takes precedence over the key."""

    def __init__(self, section: Section, name: str) -> None:
        self.section, self.name = section, name

    def allow(self, *keys: str) -> Self:
        """Raise ConfigError if the table has a key that is not in `keys`."""
        self.section.allow(*keys)
        return self

    def get_variable_name(self, key: str) -> str:
        return f"OCEAN_{self.name}_{key}".upper()

    def is_overridden(self, key: str) -> bool:
        return bool(os.environ.get(self.get_variable_name(key)))

    def build_error(self, key: str, message: str, hint: str = "") -> ConfigError:
        """Return an error that names the variable if it is set, and otherwise the file and key."""
        if self.is_overridden(key):
            return ConfigError(Diagnostic(f"{self.get_variable_name(key)} {message}", hint=hint))
        return self.section.build_error(key, message, hint)

    def get_optional(self, key: str, value_type: type[T]) -> T | None:
        """Return the value of `key`, or None if it is unset. Raise ConfigError if it has another type."""
        if not (text := os.environ.get(self.get_variable_name(key))):
            return self.section.get_optional(key, value_type)
        parse, description = _PARSERS[value_type]
        try:
            value: T = parse(text)
        except (KeyError, ValueError):
            raise self.build_error(key, f"must be {description}, not {text!r}.") from None
        return value

    def get(self, key: str, default: T) -> T:
        """Return the value of `key`, which must have the type of `default`, or `default` if it is unset."""
        value = self.get_optional(key, type(default))
        return default if value is None else value

    def require(self, key: str) -> str:
        """Return the string value of `key`. Raise ConfigError if it is unset or empty."""
        if value := self.get_optional(key, str):
            return value
        raise self.build_error(key, "is missing.", f"Add it there, or set {self.get_variable_name(key)}.")
