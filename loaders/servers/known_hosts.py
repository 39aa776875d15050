"""Looks up a host in an OpenSSH known_hosts file.

paramiko's reader fails on @cert-authority and @revoked lines, and uses only one key of each type.
"""

import re
from base64 import b64decode
from pathlib import Path
from typing import NamedTuple

from paramiko import HostKeys


class KnownHost(NamedTuple):
    """The entries for one host. Keys are in the SSH wire format."""

    key_types: dict[bytes, str]  # The trusted keys, with their type names.
    revoked_keys: set[bytes]
    has_certificate_authority: bool


def format_host_name(host: str, port: int) -> str:
    """Return the host as known_hosts names it."""
    return host if port == 22 else f"[{host}]:{port}"


def read_known_host(path: Path, host_name: str) -> KnownHost:
    """Return the entries of `path` that match `host_name`. Malformed lines are ignored, as in OpenSSH."""
    key_types, revoked_keys, has_certificate_authority = {}, set(), False
    for line in path.read_text("utf-8-sig", errors="replace").splitlines() if path.exists() else ():
        fields = line.split()
        marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
        try:
            patterns, key_type, encoded_key = fields[:3]
            if patterns.startswith("#") or not _matches_host(patterns, host_name):
                continue
            key = b64decode(encoded_key, validate=True)
        except (ValueError, IndexError, AssertionError):  # paramiko asserts the length of a salt.
            continue
        if marker == "@revoked":
            revoked_keys.add(key)
        elif marker == "@cert-authority":
            has_certificate_authority = True
        elif not marker:
            key_types[key] = key_type
    return KnownHost(key_types, revoked_keys, has_certificate_authority)


def _matches_host(patterns: str, host_name: str) -> bool:
    """Match a hashed name, or a comma-separated list with `*` and `?` wildcards and `!` negations."""
    if patterns.startswith("|1|"):
        return HostKeys.hash_host(host_name, patterns) == patterns
    matches = [
        pattern
        for pattern in patterns.split(",")
        if re.fullmatch(
            re.escape(pattern.removeprefix("!")).replace(r"\*", ".*").replace(r"\?", "."),
            host_name,
            re.IGNORECASE,
        )
    ]
    return bool(matches) and not any(pattern.startswith("!") for pattern in matches)
