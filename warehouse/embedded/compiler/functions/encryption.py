"""The KEYS, AEAD and DETERMINISTIC_ functions, except those that need Cloud KMS."""

from warehouse.embedded.compiler.functions.signatures import FunctionTable, Overloads, PythonCall


def _make_encrypt_overloads(call: PythonCall) -> Overloads:
    return {f"BYTES, {type_name}, {type_name} -> BYTES": call for type_name in ("STRING", "BYTES")}


FUNCTIONS: FunctionTable = {
    "KEYS.NEW_KEYSET": {
        "STRING -> BYTES": PythonCall("keysets.create_keyset", is_volatile=True),
        "STRING, metadata => STRING -> BYTES": None,
    },
    "KEYS.ROTATE_KEYSET": {"BYTES, STRING -> BYTES": PythonCall("keysets.rotate_keyset", is_volatile=True)},
    "KEYS.ADD_KEY_FROM_RAW_BYTES": {
        "BYTES, STRING, BYTES -> BYTES": PythonCall("keysets.add_raw_key", is_volatile=True)
    },
    "KEYS.KEYSET_LENGTH": {"BYTES -> INT64": PythonCall("keysets.count_keys")},
    "KEYS.KEYSET_TO_JSON": {"BYTES -> STRING": PythonCall("keysets.convert_keyset_to_json")},
    "KEYS.KEYSET_FROM_JSON": {"STRING -> BYTES": PythonCall("keysets.convert_json_to_keyset")},
    "AEAD.ENCRYPT": _make_encrypt_overloads(PythonCall("encryption.encrypt_randomized", is_volatile=True)),
    "AEAD.DECRYPT_BYTES": {
        "BYTES, BYTES, BYTES|STRING -> BYTES": PythonCall("encryption.decrypt_randomized_bytes")
    },
    "AEAD.DECRYPT_STRING": {
        "BYTES, BYTES, STRING -> STRING": PythonCall("encryption.decrypt_randomized_string")
    },
    "DETERMINISTIC_ENCRYPT": _make_encrypt_overloads(PythonCall("encryption.encrypt_deterministic")),
    "DETERMINISTIC_DECRYPT_BYTES": {
        "BYTES, BYTES, BYTES|STRING -> BYTES": PythonCall("encryption.decrypt_deterministic_bytes")
    },
    "DETERMINISTIC_DECRYPT_STRING": {
        "BYTES, BYTES, STRING -> STRING": PythonCall("encryption.decrypt_deterministic_string")
    },
}
