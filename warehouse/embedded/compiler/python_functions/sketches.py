"""HLL_COUNT and KLL_QUANTILES sketches.

A sketch keeps every distinct input, so its results are exact. Its bytes are a prefix followed by JSON, and
are not compatible with BigQuery's sketches.
"""

import json
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError

_PREFIX = b"data-ocean-sketch:"
_MAX_QUANTILE_COUNT = 100_000
_MAX_WEIGHT = 2**31 - 1


def _serialize_sketch(algorithm: str, input_type: str, entries: list[Any]) -> bytes | None:
    return _PREFIX + json.dumps([algorithm, input_type, entries]).encode() if entries else None


def _merge_entries(
    sketches: Iterable[bytes | None], algorithm: str, input_type: str = ""
) -> tuple[str, list[Any]]:
    """Return the common input type of `sketches`, and all their entries. NULL sketches are ignored."""
    entries = []
    for sketch in filter(None, sketches):
        if not sketch.startswith(_PREFIX):
            raise UnsupportedError.for_feature(f"an {algorithm} sketch that it did not create")
        try:
            sketch_algorithm, sketch_type, sketch_entries = json.loads(sketch.removeprefix(_PREFIX))
        except ValueError:
            raise WarehouseError(f"Invalid {algorithm} sketch") from None
        input_type = input_type or sketch_type
        if (sketch_algorithm, sketch_type) != (algorithm, input_type):
            raise WarehouseError(
                f"Incompatible sketch: expected {algorithm} of {input_type}, "
                f"but found {sketch_algorithm} of {sketch_type}"
            )
        entries += sketch_entries
    return input_type, entries


def create_hll_sketch(hashes: Sequence[str], input_type: str) -> bytes | None:
    return _serialize_sketch("HLL_COUNT", input_type, sorted(set(hashes)))


def merge_hll_sketches(sketches: Sequence[bytes | None]) -> bytes | None:
    input_type, hashes = _merge_entries(sketches, "HLL_COUNT")
    return create_hll_sketch(hashes, input_type)


def count_distinct_values(sketches: Sequence[bytes | None]) -> int:
    return len(set(_merge_entries(sketches, "HLL_COUNT")[1]))


def create_kll_sketch(weighted_values: Iterable[Sequence[Any]], input_type: str) -> bytes | None:
    weights: Counter[float] = Counter()
    for value, weight in weighted_values:
        if weight is None or not 1 <= weight <= _MAX_WEIGHT:
            raise WarehouseError(f"The weight of a KLL input must be between 1 and {_MAX_WEIGHT}")
        weights[value] += weight
    return _serialize_sketch("KLL_QUANTILES", input_type, list(weights.items()))


def merge_kll_sketches(sketches: Sequence[bytes | None]) -> bytes | None:
    input_type, entries = _merge_entries(sketches, "KLL_QUANTILES")
    return _serialize_sketch("KLL_QUANTILES", input_type, entries)


def _rank_values(sketches: Sequence[bytes | None], input_type: str) -> tuple[list[float], list[int]]:
    """Return the values of `sketches` in ascending order, NaN first, and their cumulative weights."""
    _, entries = _merge_entries(sketches, "KLL_QUANTILES", input_type)
    entries.sort(key=lambda entry: (not math.isnan(entry[0]), entry[0]))
    return [value for value, _ in entries], list(accumulate(weight for _, weight in entries))


def extract_quantiles(sketches: Sequence[bytes | None], count: int, input_type: str) -> list[float] | None:
    """Return the minimum, the boundaries of `count` quantiles and the maximum, or None without input."""
    if not 1 <= count <= _MAX_QUANTILE_COUNT:
        raise WarehouseError(f"The number of quantiles must be between 1 and {_MAX_QUANTILE_COUNT}")
    values, ranks = _rank_values(sketches, input_type)
    if not values:
        return None
    return [
        values[bisect_left(ranks, (index * ranks[-1] + count - 1) // count)] for index in range(count + 1)
    ]


def extract_quantile(sketches: Sequence[bytes | None], phi: float, input_type: str) -> float | None:
    """Return the least value that at least the fraction `phi` of the inputs do not exceed."""
    if not 0 <= phi <= 1:
        raise WarehouseError(f"The quantile must be between 0 and 1, but was {phi}")
    values, ranks = _rank_values(sketches, input_type)
    return values[bisect_left(ranks, phi * ranks[-1])] if values else None
