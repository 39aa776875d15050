"""The ZSTD_ functions."""

from warehouse.embedded.compiler.functions.signatures import FunctionTable, Overloads, PythonCall

_COMPRESS = PythonCall("compression.compress_value")


def _make_decompress_overloads(type_name: str) -> Overloads:
    call = PythonCall(f"compression.decompress_to_{type_name.lower()}")
    return {f"BYTES, size_limit => INT64={128 << 20} -> {type_name}": call}


FUNCTIONS: FunctionTable = {
    "ZSTD_COMPRESS": {
        "STRING|BYTES, level => INT64=3 -> BYTES": _COMPRESS,
        "STRING|BYTES, INT64 -> BYTES": _COMPRESS,
    },
    "ZSTD_DECOMPRESS_TO_BYTES": _make_decompress_overloads("BYTES"),
    "ZSTD_DECOMPRESS_TO_STRING": _make_decompress_overloads("STRING"),
}
