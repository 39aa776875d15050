"""Reads the tabs of a legacy xls workbook with xlrd.

xlrd does not report which cells are formulas, so `_find_uncalculated_cells` reads their BIFF records, which
Microsoft's [MS-XLS] specifies. It uses private attributes, so pyproject.toml gives xlrd an upper bound.
"""

import struct
from collections.abc import Iterator
from io import StringIO
from typing import Any, BinaryIO

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from loaders import limits
from loaders.readers.grid import CellGrid, Row, format_column_letter
from loaders.readers.tabs import TabGrid, select_tabs
from loaders.readers.xlsx import convert_number, translate_library_errors

_FORMULA_RECORD, _EOF_RECORD, _RECALC_ID_RECORD = 0x0006, 0x000A, 0x01C1
_CALCULATE_ON_LOAD_FLAG = 0x0002
_PLACEHOLDER_RESULTS = (bytes(8), b"\x03\x00\x00\x00\x00\x00\xff\xff")  # 0 and the empty string.


def iter_xls_grids(file: BinaryIO, tab: str | None) -> Iterator[CellGrid]:
    """Yield the tab named `tab` if it exists, and otherwise every visible tab."""
    with translate_library_errors():
        book = xlrd.open_workbook(
            file_contents=file.read(),
            logfile=StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    names, cell_count = book.sheet_names(), 0
    visibility = {name: not book._sheet_visibility[index] for index, name in enumerate(names)}
    for name in select_tabs(visibility, tab):
        with translate_library_errors():
            sheet = book.sheet_by_name(name)
            uncalculated_cells = _find_uncalculated_cells(book, names.index(name))
        cell_count += sheet.nrows * sheet.ncols
        if cell_count > limits.MAX_WORKBOOK_CELLS:
            raise limits.build_cell_count_error()
        yield TabGrid(_iter_rows(book, sheet), name, uncalculated_cells)


def _iter_rows(book: Any, sheet: Any) -> Iterator[Row]:
    for cells in sheet.get_rows():
        with translate_library_errors():
            row = [_convert_cell(book, cell) for cell in cells]
        while row and row[-1] == "":
            row.pop()
        yield row


def _convert_cell(book: Any, cell: Any) -> object:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return cell.value
    epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        return convert_number(float(cell.value), number_format, epoch)
    try:
        return from_excel(cell.value, epoch, timedelta=is_timedelta_format(number_format))
    except (OverflowError, ValueError):
        return "#VALUE!"  # As openpyxl reads a serial number that is outside the range of dates.


def _find_uncalculated_cells(book: Any, sheet_index: int) -> list[str]:
    """Return the references of the formulas that have a library's placeholder as their result.

    An application that calculates a workbook writes a RecalcId record. Libraries omit that record, or
    request a calculation on load.
    """
    is_calculated = any(code == _RECALC_ID_RECORD for code, _ in _iter_records(book.mem, book.base))
    references = []
    for code, data in _iter_records(book.mem, book._sh_abs_posn[sheet_index]):
        if code == _FORMULA_RECORD:
            row_index, column_index, _, result, flags = struct.unpack_from("<HHH8sH", data)
            if result in _PLACEHOLDER_RESULTS and (flags & _CALCULATE_ON_LOAD_FLAG or not is_calculated):
                references.append(f"{format_column_letter(column_index)}{row_index + 1}")
    return references


def _iter_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type code and data of each record from `offset` to the next EOF record."""
    while True:
        code, length = struct.unpack_from("<HH", stream, offset)
        if code == _EOF_RECORD:
            return
        yield code, stream[offset + 4 : offset + 4 + length]
        offset += 4 + length
