"""Reads content as a feed without a warehouse, and builds small input files."""

from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import openpyxl
import pytest

from data_ocean.catalog import Column
from data_ocean.config.file_format import parse_format
from data_ocean.config.section import Section
from data_ocean.googlesql.types import Type
from loaders.errors import SourceError
from loaders.readers.table import read_file

SALES_HEADER = "store_id,sold_on,amount,note\n"
SALES = SALES_HEADER + "007,2024-01-31,12.5,Crème à 5 €\n008,2024-02-01,3,\n"
PARTS = {"code": "STRING", "label": "STRING", "amount": "NUMERIC"}


def read_content(content, columns=PARTS, *, options=None, is_verbatim=False, **format_settings):
    """Return the `rows`, `line_numbers`, `errors`, `misaligned_lines` and `warnings` of `content`."""
    result = SimpleNamespace(rows=[], line_numbers=[], errors={}, misaligned_lines=set(), warnings=[])
    feed = SimpleNamespace(
        file="parts.toml",
        headers={},
        format=parse_format(Section(format_settings, "parts.toml")),
        options=Section(options or {}, "parts.toml"),
    )
    table_columns = [Column(name, Type(data_type)) for name, data_type in columns.items()]
    target = SimpleNamespace(feed=feed, columns=table_columns, warn=result.warnings.append)
    content = content.encode() if isinstance(content, str) else content
    for block in read_file(target, content, is_verbatim=is_verbatim):
        result.rows += map(list, zip(*block.columns, strict=True))
        result.line_numbers += block.line_numbers
        result.errors |= {
            line: error for line, error in zip(block.line_numbers, block.errors or (), strict=False) if error
        }
        result.misaligned_lines.update(block.misaligned_lines)
    return result


def read_error(content, columns=PARTS, **settings):
    """Return the diagnostic with which reading `content` fails."""
    with pytest.raises(SourceError) as raised:
        read_content(content, columns, **settings)
    [diagnostic] = raised.value.diagnostics
    return diagnostic


def build_workbook(*tabs):
    """Return an xlsx file with an empty first tab, and then `Tab 1`, `Tab 2`... with the given rows."""
    workbook, content = openpyxl.Workbook(), BytesIO()
    for rows in tabs:
        sheet = workbook.create_sheet(f"Tab {len(workbook.worksheets)}")
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def edit_zip_member(content, member_name, edit):
    """Return the zip file `content` with the text of one member replaced by `edit(text)`."""
    with ZipFile(BytesIO(content)) as source, ZipFile(edited := BytesIO(), "w") as destination:
        for name in source.namelist():
            text = source.read(name).decode()
            if name == member_name:
                assert edit(text) != text
                text = edit(text)
            destination.writestr(name, text)
    return edited.getvalue()
