"""A source's settings and secrets: `[sources.<source>]` of config/environments.toml, and its variables."""

import json
import os
import re
from base64 import b64encode
from html import escape
from pathlib import Path
from urllib.parse import quote, quote_plus
from zoneinfo import ZoneInfo

from data_ocean.config.environment import Environment
from data_ocean.config.overrides import OverridableSection
from data_ocean.config.section import Section
from data_ocean.errors import ConfigError

REDACTED = "***"

# A shorter fragment would also match unrelated words.
_MIN_BASE64_FRAGMENT_LENGTH = 6
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{8,}=*")


class Redactor:
    """Removes secrets from text, whether they are verbatim, escaped (URL, XML, JSON, Python) or encoded."""

    def __init__(self) -> None:
        self._encodings: set[str] = set()
        self._base64_fragments: set[str] = set()

    def add_secret(self, secret: str) -> None:
        data = secret.encode(errors="surrogateescape")
        url_encodings = {quote(data), quote(data, safe=""), quote_plus(data)}
        json_encodings = {json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
        self._encodings |= {
            *(secret, escape(secret), escape(secret, quote=False), repr(secret)[1:-1], repr(data)[2:-1]),
            *(data.hex(), data.hex().upper(), b64encode(data).decode()),
            *url_encodings,
            *(re.sub("%..", lambda match: match[0].lower(), text) for text in url_encodings),
            *json_encodings,
            *(text.replace("/", r"\/") for text in json_encodings),
        } - {""}
        # Inside longer base64 text, such as `user:password`, the encoding depends on the offset modulo 3.
        for offset in range(3):
            encoded = b64encode(bytes(offset) + data).decode()
            fragment = encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
            if len(fragment) >= _MIN_BASE64_FRAGMENT_LENGTH:
                self._base64_fragments |= {fragment, fragment.replace("+", "-").replace("/", "_")}

    def redact(self, text: str) -> str:
        text = _BASE64_RUN.sub(self._redact_base64_run, text)
        for encoding in sorted(self._encodings, key=len, reverse=True):
            text = text.replace(encoding, REDACTED)
        return text

    def _redact_base64_run(self, match: re.Match[str]) -> str:
        return REDACTED if any(fragment in match[0] for fragment in self._base64_fragments) else match[0]


class Settings(OverridableSection):
    """The settings of one source. Every secret that is read through it is known to `redact`."""

    def __init__(self, environment: Environment, source: str, redactor: Redactor | None = None) -> None:
        super().__init__(environment.sources.get_section(source), source)
        self._environment, self._redactor = environment, redactor or Redactor()

    def get_source_settings(self, source: str) -> "Settings":
        """Return the settings of another source. Both objects redact each other's secrets."""
        return Settings(self._environment, source, self._redactor)

    def get_path(self, key: str) -> Path | None:
        """Return a file setting. A path in the TOML file is relative to the project directory."""
        if not (name := self.get_optional(key, str)):
            return None
        directory = Path() if self.is_overridden(key) else self._environment.root
        return directory / Path(name).expanduser()

    def has_secret(self, key: str) -> bool:
        """Return whether the variable of `key`, or its `_FILE` variant, is set. No file is read."""
        return self.is_overridden(key) or self.is_overridden(f"{key}_file")

    def get_optional_secret(self, key: str) -> str | None:
        """Return a secret from its variable or from the file that `<variable>_FILE` names, or None.

        Raises ConfigError if the secret is in the TOML file, or if its file is unreadable.
        """
        variable = self.get_variable_name(key)
        if key in self.section.values:
            raise self.section.build_error(
                key,
                "is a secret and must not be in a file under version control. "
                f"Set {variable}, or set {variable}_FILE to a file that contains it.",
            )
        secret = os.environ.get(variable)
        if not secret and (path := os.environ.get(f"{variable}_FILE")):
            try:
                secret = Path(path).expanduser().read_text(encoding="utf-8-sig").rstrip("\r\n")
            except (OSError, UnicodeDecodeError):
                # The path is not quoted, because it may be the secret itself, set there by mistake.
                raise ConfigError(f"{variable}_FILE is not the path of a readable text file.") from None
        return self.register_secret(secret) if secret else None

    def secret(self, key: str) -> str:
        """Return a secret as `get_optional_secret` does. Raise ConfigError if it is unset."""
        if secret := self.get_optional_secret(key):
            return secret
        variable = self.get_variable_name(key)
        raise ConfigError(
            f"{variable} is not set. Set it, or set {variable}_FILE to a file that contains it."
        )

    def register_secret(self, secret: str) -> str:
        """Make `redact` remove `secret`, such as a session token, and return it."""
        self._redactor.add_secret(secret)
        return secret

    def redact(self, message: str) -> str:
        """Return `message` with every encoding of every registered secret replaced by `***`."""
        return self._redactor.redact(message)


def parse_time_zone(section: Section | Settings, key: str) -> ZoneInfo | None:
    """Return the IANA time zone that `key` names, or None if it is unset. Raise ConfigError if unknown."""
    name = section.get_optional(key, str)
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise section.build_error(key, f'must be a time zone such as "Europe/Paris", not {name!r}.') from None
