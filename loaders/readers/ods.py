"""Reads what calamine omits from an OpenDocument spreadsheet: errors, padded ids and missing results."""

import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from loaders import limits
from loaders.readers.cells import WorkbookNumber
from loaders.readers.grid import format_column_letter

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_CALC_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_PADDED_IDENTIFIER = re.compile(r"0\d[\d -]*")


@dataclass
class OdsAnnotations:
    values: dict[int, dict[int, object]] = field(default_factory=dict)  # By row index and column index.
    uncalculated_cells: list[str] = field(default_factory=list)


def read_ods_annotations(archive: ZipFile) -> dict[str, OdsAnnotations]:
    """Return the annotations of each tab, by its name."""
    annotations_by_tab, annotations, row_index = {}, OdsAnnotations(), 0
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                repeat_count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                _annotate_rows(annotations, element, range(row_index, row_index + repeat_count))
                row_index += repeat_count
                element.clear()
            elif element.tag == f"{_TABLE}table":
                annotations_by_tab[element.get(f"{_TABLE}name", "")] = annotations
                annotations, row_index = OdsAnnotations(), 0
    return annotations_by_tab


def _annotate_rows(annotations: OdsAnnotations, row: Element, row_indexes: range) -> None:
    values: dict[int, object] = {}
    column_index = 0
    for cell in row:
        repeat_count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if cell.get(f"{_TABLE}formula") and not cell.get(f"{_OFFICE}value-type") and len(cell) == 0:
            annotations.uncalculated_cells.append(f"{format_column_letter(column_index)}{row_indexes[0] + 1}")
        elif (value := _read_omitted_value(cell)) is not None:
            if row_indexes.stop * (column_index + repeat_count) > limits.MAX_WORKBOOK_CELLS:
                raise limits.build_cell_count_error()
            values |= dict.fromkeys(range(column_index, column_index + repeat_count), value)
        column_index += repeat_count
    if values:
        annotations.values |= dict.fromkeys(row_indexes, values)


def _read_omitted_value(cell: Element) -> object:
    """Return the error text or the zero-padded number that `cell` displays, or None if it has neither."""
    if (paragraph := cell.find(_PARAGRAPH)) is None:
        return None
    text = "".join(paragraph.itertext())
    if cell.get(_CALC_VALUE_TYPE) == "error":
        return text if text.startswith("#") else "#VALUE!"  # LibreOffice displays some errors as Err:502.
    if cell.get(f"{_OFFICE}value-type") == "float" and _PADDED_IDENTIFIER.fullmatch(text):
        return WorkbookNumber(float(cell.get(f"{_OFFICE}value", 0)), text)
    return None
