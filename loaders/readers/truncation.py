"""Detects a file that was cut inside its last cell, by comparing that cell with the cells above it."""

import re
from collections.abc import Sequence

COMPARED_ROW_COUNT = 200
# With fewer rows, a property that all of them share may be a coincidence.
_MIN_ROWS_FOR_COINCIDENCE = 50

_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][\d.,' \xa0\u202f]*?)(?:[.,](\d*))?)?")
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


def find_truncation_evidence(last_cell: str, previous_cells: Sequence[str]) -> str | None:
    """Return why the unterminated `last_cell` is incomplete, or None if it may be complete.

    `previous_cells` are the cells above it. The result quotes no cell.
    """
    last_cell, previous_cells = last_cell.strip(), [cell.strip() for cell in previous_cells]
    values = [cell for cell in previous_cells if cell]
    if not last_cell:
        is_required = len(values) == len(previous_cells) >= _MIN_ROWS_FOR_COINCIDENCE
        return "its last cell is empty, unlike in the rows above" if is_required else None
    if len(values) < 2 or last_cell in values:
        return None
    if all(_NUMBER.fullmatch(value) for value in values):
        is_cut = _is_missing_decimals(last_cell, values)
        return "its last number has fewer decimals than in the rows above" if is_cut else None
    if _is_prefix_of_common_pattern(last_cell, values) or _is_prefix_of_category(last_cell, values):
        return "its last cell has only the start of the values in the rows above"
    return None


def _count_decimals(number: str) -> int | None:
    match = _NUMBER.fullmatch(number)
    return len(match[1] or "") if match else None


def _is_missing_decimals(last_number: str, numbers: Sequence[str]) -> bool:
    """Return whether `numbers` have a fixed number of decimals, and `last_number` has fewer."""
    decimal_counts, last_count = set(map(_count_decimals, numbers)), _count_decimals(last_number)
    if last_count is None or len(decimal_counts) > 1 or last_count >= (decimal_counts.pop() or 0):
        return False
    has_padding_zero = any(number.endswith("0") for number in numbers)
    is_prefix = any(number.startswith(last_number) for number in numbers)
    return has_padding_zero or is_prefix or len(numbers) >= _MIN_ROWS_FOR_COINCIDENCE


def _is_prefix_of_common_pattern(last_cell: str, values: Sequence[str]) -> bool:
    """Return whether `values` differ only in their digits, as dates do, and `last_cell` stops early."""
    pattern, *other_patterns = {value.translate(_DIGITS_TO_ZERO) for value in values}
    last_pattern = last_cell.translate(_DIGITS_TO_ZERO)
    return not other_patterns and pattern != last_pattern and pattern.startswith(last_pattern)


def _is_prefix_of_category(last_cell: str, values: Sequence[str]) -> bool:
    """Return whether `values` repeat a few categories, as units do, and `last_cell` only starts one."""
    categories = set(values)
    return len(values) >= 10 * len(categories) and any(name.startswith(last_cell) for name in categories)
