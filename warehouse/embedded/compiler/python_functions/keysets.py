"""The KEYS functions. A keyset is a serialized `google.crypto.tink.Keyset` message, as in BigQuery.

No error message contains key material.
"""

import json
import secrets
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message, message_factory

from data_ocean.errors import UnsupportedError, WarehouseError

AES_GCM, AES_SIV = "AesGcmKey", "AesSivKey"
ENABLED = 1
TINK_PREFIX, RAW_PREFIX = 1, 3
_TYPE_URL_PREFIX = "type.googleapis.com/google.crypto.tink."
_GENERATED_KEYS = {"AEAD_AES_GCM_256": (AES_GCM, 32), "DETERMINISTIC_AEAD_AES_SIV_CMAC_256": (AES_SIV, 64)}

_ENUMS = {
    "Status": "UNKNOWN_STATUS ENABLED DISABLED DESTROYED",
    "OutputPrefixType": "UNKNOWN_PREFIX TINK LEGACY RAW CRUNCHY",
    "KeyMaterialType": "UNKNOWN_KEYMATERIAL SYMMETRIC ASYMMETRIC_PRIVATE ASYMMETRIC_PUBLIC REMOTE",
}
# The number, name and type of each field of Tink's messages. Only Keyset.key is repeated.
_MESSAGES = {
    "Keyset": ((1, "primary_key_id", "uint32"), (2, "key", "Key")),
    "Key": (
        (1, "key_data", "KeyData"),
        (2, "status", "Status"),
        (3, "key_id", "uint32"),
        (4, "output_prefix_type", "OutputPrefixType"),
    ),
    "KeyData": (
        (1, "type_url", "string"),
        (2, "value", "bytes"),
        (3, "key_material_type", "KeyMaterialType"),
    ),
    AES_GCM: ((3, "key_value", "bytes"),),
    AES_SIV: ((2, "key_value", "bytes"),),
}


@cache
def _build_message_classes() -> dict[str, Any]:
    schema = descriptor_pb2.FileDescriptorProto(name="tink.proto", syntax="proto3")
    for name, members in _ENUMS.items():
        values = [{"name": member, "number": number} for number, member in enumerate(members.split())]
        schema.enum_type.add(name=name, value=values)
    for name, fields in _MESSAGES.items():
        descriptor = schema.message_type.add(name=name)
        for number, field_name, type_name in fields:
            field_type = (
                {"type": f"TYPE_{type_name.upper()}"} if type_name.islower() else {"type_name": type_name}
            )
            label = "LABEL_REPEATED" if field_name == "key" else "LABEL_OPTIONAL"
            descriptor.field.add(name=field_name, number=number, label=label, **field_type)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES}


def _parse_message(name: str, serialized: bytes) -> Any:
    try:
        return _build_message_classes()[name].FromString(serialized)
    except message.DecodeError:
        raise WarehouseError(f"Keyset deserialization failed: invalid {name} message") from None


def parse_keyset(serialized: bytes) -> Any:
    """Return the Keyset message. Raises WarehouseError if `serialized` is not a keyset with a primary key."""
    keyset = _parse_message("Keyset", serialized)
    if not any(key.key_id == keyset.primary_key_id for key in keyset.key):
        raise WarehouseError("Keyset deserialization failed: the keyset has no primary key")
    return keyset


def get_primary_key(keyset: Any) -> Any:
    return next(key for key in keyset.key if key.key_id == keyset.primary_key_id)


def get_key_bytes(key: Any, key_type: str) -> bytes | None:
    """Return the secret of `key` if the key is enabled and has `key_type`, and otherwise None."""
    if key.status != ENABLED or key.key_data.type_url != _TYPE_URL_PREFIX + key_type:
        return None
    return bytes(_parse_message(key_type, key.key_data.value).key_value)


def _add_key(keyset: Any, key_type: str, secret: bytes, prefix_type: int) -> int:
    """Add an enabled key with a new random id to `keyset`, and return the id."""
    used_ids = {0, *(key.key_id for key in keyset.key)}
    while (key_id := secrets.randbits(32)) in used_ids:
        pass
    value = _build_message_classes()[key_type](key_value=secret).SerializeToString()
    key_data = {"type_url": _TYPE_URL_PREFIX + key_type, "value": value, "key_material_type": "SYMMETRIC"}
    keyset.key.add(key_data=key_data, status=ENABLED, key_id=key_id, output_prefix_type=prefix_type)
    return key_id


def _add_primary_key(keyset: Any, algorithm: str) -> bytes:
    if algorithm == "FPE_FF1":
        raise UnsupportedError.for_feature("the key type FPE_FF1")
    if algorithm not in _GENERATED_KEYS:
        raise WarehouseError(f"Invalid key type: {algorithm}. Use one of {', '.join(_GENERATED_KEYS)}")
    key_type, size = _GENERATED_KEYS[algorithm]
    if any(
        (key.key_data.type_url == _TYPE_URL_PREFIX + AES_SIV) != (key_type == AES_SIV) for key in keyset.key
    ):
        raise WarehouseError(f"The key type {algorithm} does not match the type of the keys in the keyset")
    keyset.primary_key_id = _add_key(keyset, key_type, secrets.token_bytes(size), TINK_PREFIX)
    return bytes(keyset.SerializeToString())


def create_keyset(algorithm: str) -> bytes:
    return _add_primary_key(_build_message_classes()["Keyset"](), algorithm)


def rotate_keyset(serialized: bytes, algorithm: str) -> bytes:
    return _add_primary_key(parse_keyset(serialized), algorithm)


def add_raw_key(serialized: bytes, algorithm: str, secret: bytes) -> bytes:
    if algorithm == "AES_CBC_PKCS":
        raise UnsupportedError.for_feature("the key type AES_CBC_PKCS")
    if algorithm != "AES_GCM" or len(secret) not in (16, 32):
        raise WarehouseError("KEYS.ADD_KEY_FROM_RAW_BYTES expects the key type AES_GCM and 16 or 32 bytes")
    keyset = parse_keyset(serialized)
    _add_key(keyset, AES_GCM, secret, RAW_PREFIX)
    return bytes(keyset.SerializeToString())


def count_keys(serialized: bytes) -> int:
    return len(parse_keyset(serialized).key)


def convert_keyset_to_json(serialized: bytes) -> str:
    return json.dumps(
        json_format.MessageToDict(parse_keyset(serialized)), separators=(",", ":"), sort_keys=True
    )


def convert_json_to_keyset(text: str) -> bytes:
    try:
        return bytes(json_format.Parse(text, _build_message_classes()["Keyset"]()).SerializeToString())
    except json_format.ParseError:
        raise WarehouseError("KEYS.KEYSET_FROM_JSON expects the JSON form of a Tink keyset") from None
