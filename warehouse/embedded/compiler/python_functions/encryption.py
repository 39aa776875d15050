"""The AEAD and DETERMINISTIC_ functions, in Tink's wire format."""

import secrets
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV

from data_ocean.errors import WarehouseError
from warehouse.embedded.compiler.python_functions.keysets import (
    AES_GCM,
    AES_SIV,
    RAW_PREFIX,
    TINK_PREFIX,
    get_key_bytes,
    get_primary_key,
    parse_keyset,
)

_NONCE_BYTES = 12
_KEY_SIZES = {AES_GCM: (16, 32), AES_SIV: (64,)}


def _to_bytes(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _build_ciphertext_prefix(key: Any) -> bytes:
    if key.output_prefix_type == RAW_PREFIX:
        return b""
    return bytes([key.output_prefix_type == TINK_PREFIX]) + int(key.key_id).to_bytes(4)


def _encrypt_value(key_type: str, keyset: bytes, plaintext: bytes, additional_data: bytes) -> bytes:
    key = get_primary_key(parse_keyset(keyset))
    secret = get_key_bytes(key, key_type)
    if secret is None or len(secret) not in _KEY_SIZES[key_type]:
        raise WarehouseError(f"The primary key of the keyset is not a valid, enabled {key_type}")
    if key_type == AES_SIV:
        return _build_ciphertext_prefix(key) + AESSIV(secret).encrypt(plaintext, [additional_data])
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return _build_ciphertext_prefix(key) + nonce + AESGCM(secret).encrypt(nonce, plaintext, additional_data)


def _decrypt_value(key_type: str, keyset: bytes, ciphertext: bytes, additional_data: str | bytes) -> bytes:
    for key in parse_keyset(keyset).key:
        prefix, secret = _build_ciphertext_prefix(key), get_key_bytes(key, key_type)
        if secret is None or not ciphertext.startswith(prefix):
            continue
        payload = ciphertext.removeprefix(prefix)
        with suppress(InvalidTag, ValueError):
            if key_type == AES_SIV:
                return AESSIV(secret).decrypt(payload, [_to_bytes(additional_data)])
            return AESGCM(secret).decrypt(
                payload[:_NONCE_BYTES], payload[_NONCE_BYTES:], _to_bytes(additional_data)
            )
    raise WarehouseError("Failed to decrypt ciphertext: no enabled key matches it and the additional data")


def _decode_plaintext(plaintext: bytes) -> str:
    try:
        return plaintext.decode()
    except UnicodeDecodeError:
        raise WarehouseError("The decrypted plaintext is not a valid UTF-8 string") from None


def encrypt_randomized(keyset: bytes, plaintext: str | bytes, additional_data: str | bytes) -> bytes:
    return _encrypt_value(AES_GCM, keyset, _to_bytes(plaintext), _to_bytes(additional_data))


def decrypt_randomized_bytes(keyset: bytes, ciphertext: bytes, additional_data: str | bytes) -> bytes:
    return _decrypt_value(AES_GCM, keyset, ciphertext, additional_data)


def decrypt_randomized_string(keyset: bytes, ciphertext: bytes, additional_data: str) -> str:
    return _decode_plaintext(decrypt_randomized_bytes(keyset, ciphertext, additional_data))


def encrypt_deterministic(keyset: bytes, plaintext: str | bytes, additional_data: str | bytes) -> bytes:
    return _encrypt_value(AES_SIV, keyset, _to_bytes(plaintext), _to_bytes(additional_data))


def decrypt_deterministic_bytes(keyset: bytes, ciphertext: bytes, additional_data: str | bytes) -> bytes:
    return _decrypt_value(AES_SIV, keyset, ciphertext, additional_data)


def decrypt_deterministic_string(keyset: bytes, ciphertext: bytes, additional_data: str) -> str:
    return _decode_plaintext(decrypt_deterministic_bytes(keyset, ciphertext, additional_data))
