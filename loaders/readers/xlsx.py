"""Streams the tabs of an xlsx workbook with openpyxl.

Its public API returns either a cell's formula or its result. `_SheetParser` extends its private parser to
see both in one pass, which is why pyproject.toml gives openpyxl an upper bound.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, fromstring

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import WINDOWS_EPOCH
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from loaders import limits
from loaders.errors import SourceError
from loaders.readers.cells import WorkbookNumber
from loaders.readers.grid import CellGrid, Row, format_column_letter
from loaders.readers.tabs import TabGrid, build_unreadable_workbook_error, select_tabs

_MAX_EXACT_INTEGER = 10**15
_ESCAPED_CONTROL_CHARACTER = re.compile(r"_x00([01][0-9A-Fa-f])_")  # Excel writes a CR as _x000D_.
# One token of a number format: a digit placeholder, a literal, or a color or locale, which is not displayed.
_FORMAT_TOKEN = re.compile(
    r'(?P<digit>[0#])|"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<plain>[-+() ])|\[[^\]<=>]*\]'
)


def iter_xlsx_grids(file: BinaryIO, tab: str | None) -> Iterator[CellGrid]:
    """Yield the tab named `tab` if it exists, and otherwise every visible tab."""
    with translate_library_errors():
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.read()
        # openpyxl reports fullCalcOnLoad as true when the attribute is absent.
        calculation = fromstring(reader.archive.read(reader.parser.workbook_part_name)).find("{*}calcPr")
    needs_calculation = calculation is not None and calculation.get("fullCalcOnLoad") in ("1", "true")
    sheets = {sheet.title: sheet for sheet in reader.wb.worksheets}
    if not sheets:
        raise build_unreadable_workbook_error("it has no worksheet, or is in the Strict Open XML format")
    for name in select_tabs({name: sheet.sheet_state == "visible" for name, sheet in sheets.items()}, tab):
        parser = _SheetParser(sheets[name], needs_calculation)
        yield TabGrid(parser.iter_rows(), name, parser.uncalculated_cells)


@contextmanager
def translate_library_errors() -> Iterator[None]:
    """Convert the many exception types that a malformed file causes, and suppress library warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (SourceError, MemoryError):
        raise
    except Exception as error:
        raise build_unreadable_workbook_error(error) from None


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    def __init__(self, sheet: Any, needs_calculation: bool) -> None:
        workbook = sheet.parent
        super().__init__(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        self._sheet, self._needs_calculation = sheet, needs_calculation
        self._number_formats: dict[int, str] = {}
        self._character_count = 0
        self.uncalculated_cells: list[str] = []

    def iter_rows(self) -> Iterator[Row]:
        """Yield every row from 1 to the last one that has a value, each without its trailing empty cells."""
        parsed_rows, last_row_number, column_count = self.parse(), 0, 0
        while True:
            with translate_library_errors():
                if not (parsed_row := next(parsed_rows, None)):
                    return
                row_number, row = parsed_row[0], self._build_row(parsed_row[1])
            self.row_dimensions.clear()  # Row heights, which would accumulate.
            if not row:
                continue
            if row_number <= last_row_number:
                raise build_unreadable_workbook_error(f"row {row_number} follows row {last_row_number}")
            column_count = max(column_count, len(row))
            if row_number * column_count > limits.MAX_WORKBOOK_CELLS:
                raise limits.build_cell_count_error()
            # The file stores a repeated string once, so its size does not bound the text.
            limits.check_size(self._character_count, limits.MAX_WORKBOOK_BYTES, "the text in its cells")
            yield from (() for _ in range(row_number - last_row_number - 1))
            yield row
            last_row_number = row_number

    def parse_cell(self, element: Element) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        if (
            element.find(FORMULA_TAG) is not None
            and not self.uncalculated_cells
            and self._is_uncalculated(element)
        ):
            self.uncalculated_cells.append(f"{format_column_letter(cell['column'] - 1)}{cell['row']}")
        return cell

    def _is_uncalculated(self, formula_cell: Element) -> bool:
        """Libraries that write formulas omit the result, or write 0 and request a calculation on load."""
        result = formula_cell.findtext(VALUE_TAG)
        if result:
            return self._needs_calculation and result == "0"
        is_empty_string = result is not None and formula_cell.get("t") == "str"
        return not is_empty_string and formula_cell.get("t") != "inlineStr"

    def _build_row(self, cells: list[dict[str, Any]]) -> list[Any]:
        row: list[Any] = []
        for cell in cells:
            value = cell["value"]
            if value is None or value == "":
                continue
            if type(value) is str:
                self._character_count += len(value)
                if "_x00" in value:
                    value = _ESCAPED_CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
            elif cell["data_type"] == "n":
                value = self._convert_number(float(value), cell["style_id"] or 0)
            row += [""] * (cell["column"] - len(row))
            row[cell["column"] - 1] = value
        return row

    def _convert_number(self, number: float, style_id: int) -> float | WorkbookNumber:
        if style_id not in self._number_formats:
            cell = ReadOnlyCell(self._sheet, 1, 1, None, style_id=style_id)
            self._number_formats[style_id] = cell.number_format
        return convert_number(number, self._number_formats[style_id], self.epoch)


def convert_number(number: float, number_format: str, epoch: datetime) -> float | WorkbookNumber:
    """Attach to `number` the id that `number_format` displays and a non-default `epoch`, if any."""
    identifier = None
    template = _parse_identifier_format(number_format)
    if template and number.is_integer() and 0 <= number < _MAX_EXACT_INTEGER:
        identifier = _format_identifier(int(number), template)
    if identifier or epoch != WINDOWS_EPOCH:
        return WorkbookNumber(number, identifier, epoch)
    return number


@lru_cache(maxsize=256)
def _parse_identifier_format(number_format: str) -> tuple[tuple[bool, str], ...]:
    """Return the tokens of a format that pads with zeros, such as `00000\\-0000`, or () for any other.

    Each token is whether it is a digit placeholder, and its text.
    """
    section = number_format.partition(";")[0]
    if _FORMAT_TOKEN.sub("", section):
        return ()
    matches = (match for match in _FORMAT_TOKEN.finditer(section) if match.lastgroup)
    tokens = tuple((match.lastgroup == "digit", match[match.lastgroup or 0]) for match in matches)
    placeholders = [text for is_digit, text in tokens if is_digit]
    return tokens if "0" in placeholders[:-1] else ()


def _format_identifier(number: int, template: tuple[tuple[bool, str], ...]) -> str:
    """Fill the placeholders of `template` from the right. The first one takes all remaining digits."""
    digits, parts = list(str(number)), []
    first_placeholder_index = [is_digit for is_digit, _ in template].index(True)
    for index, (is_digit, text) in reversed(list(enumerate(template))):
        if not is_digit:
            parts.append(text)
        elif not digits:
            parts.append(text.strip("#"))
        else:
            parts.append("".join(digits) if index == first_placeholder_index else digits.pop())
    return "".join(reversed(parts))
