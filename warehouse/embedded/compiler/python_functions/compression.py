"""The ZSTD_ functions."""

import zstandard

from data_ocean.errors import WarehouseError

MAX_DECOMPRESSED_BYTES = 128 << 20


def compress_value(value: str | bytes, level: int) -> bytes:
    if not -5 <= level <= 22:
        raise WarehouseError(f"ZSTD compression level must be between -5 and 22, but was {level}")
    return zstandard.compress(value.encode() if isinstance(value, str) else value, level)


def decompress_to_bytes(frame: bytes, size_limit: int) -> bytes:
    if not 0 < size_limit <= MAX_DECOMPRESSED_BYTES:
        raise WarehouseError(
            f"ZSTD size_limit must be between 1 and {MAX_DECOMPRESSED_BYTES}, but was {size_limit}"
        )
    try:
        size = zstandard.frame_content_size(frame)
        if size > size_limit:
            raise WarehouseError(f"ZSTD output is too large: ({size} bytes) > limit ({size_limit} bytes)")
        return zstandard.decompress(frame)
    except zstandard.ZstdError as error:
        raise WarehouseError(f"Invalid ZSTD frame: {error}") from None


def decompress_to_string(frame: bytes, size_limit: int) -> str:
    try:
        return decompress_to_bytes(frame, size_limit).decode()
    except UnicodeDecodeError:
        raise WarehouseError("ZSTD output is not a valid UTF-8 string") from None
