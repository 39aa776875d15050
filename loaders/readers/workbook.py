"""Reads the tabs of a workbook: xlsx through `xlsx.py`, xls through `xls.py`, and ods with calamine."""

import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, BinaryIO
from zipfile import BadZipFile, ZipFile

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError
from loaders.readers.grid import CellGrid, Row
from loaders.readers.tabs import TabGrid, build_unreadable_workbook_error, select_tabs

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def iter_workbook_grids(file: BinaryIO, tab: str | None) -> Iterator[CellGrid]:
    """Yield the tab named `tab` if it exists, and otherwise every visible tab.

    Raises SourceError if the workbook is unreadable, is an xlsb or exceeds a limit.
    """
    signature = file.read(len(_XLS_SIGNATURE))
    file.seek(0)
    if signature == _XLS_SIGNATURE:
        from loaders.readers.xls import iter_xls_grids

        yield from iter_xls_grids(file, tab)
        return
    try:
        archive = ZipFile(file)
        member_names = archive.namelist()
        decompressed_bytes = sum(member.file_size for member in archive.infolist())
        limits.check_decompressed_size(decompressed_bytes, file.seek(0, 2), limits.MAX_WORKBOOK_BYTES)
        file.seek(0)
        if "xl/workbook.bin" in member_names:
            message = "is an xlsb workbook, whose number formats and formulas cannot be read."
            raise SourceError(Diagnostic(message, hint="Save it as xlsx or CSV."))
        if "[Content_Types].xml" in member_names:
            from loaders.readers.xlsx import iter_xlsx_grids

            yield from iter_xlsx_grids(file, tab)
        elif "content.xml" in member_names:
            yield from _iter_ods_grids(file, tab, archive)
        else:
            raise build_unreadable_workbook_error("the zip archive has no workbook part")
    except (BadZipFile, SyntaxError, zlib.error) as error:
        raise build_unreadable_workbook_error(error) from None


def _iter_ods_grids(file: BinaryIO, tab: str | None, archive: ZipFile) -> Iterator[CellGrid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from loaders.readers.ods import OdsAnnotations, read_ods_annotations

    try:
        workbook = CalamineWorkbook.from_filelike(file)
        visibility = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
        annotations_by_tab = read_ods_annotations(archive)
        cell_count = 0
        for name in select_tabs(visibility, tab):
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            last_row_index, last_column_index = sheet.end or (0, 0)
            cell_count += (last_row_index + 1) * (last_column_index + 1)
            if cell_count > limits.MAX_WORKBOOK_CELLS:
                raise limits.build_cell_count_error()
            annotations = annotations_by_tab.get(name, OdsAnnotations())
            yield TabGrid(_iter_rows(sheet, annotations.values), name, annotations.uncalculated_cells)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise limits.build_cell_count_error() from None
        raise build_unreadable_workbook_error(error) from None


def _iter_rows(sheet: "CalamineSheet", overrides: Mapping[int, Mapping[int, object]]) -> Iterator[Row]:
    """Yield the rows from cell A1 on. `overrides` replaces values, by row index and column index."""
    from python_calamine import CellError

    if not sheet.start:
        return
    # calamine starts at the first row, but at the first column that is in use.
    left_padding = [""] * sheet.start[1]
    rows: Iterator[Row] = sheet.iter_rows(preserve_errors=True)
    for row_index, cells in enumerate(rows):
        if cells.count("") == len(cells) and row_index not in overrides:
            yield ()
            continue
        row: list[object] = [
            *left_padding,
            *(cell.value if type(cell) is CellError else cell for cell in cells),
        ]
        for column_index, value in overrides.get(row_index, {}).items():
            row += [""] * (column_index + 1 - len(row))
            row[column_index] = value
        yield row
