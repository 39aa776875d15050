"""Separates a table's data rows from the other rows that exports and people put among them."""

import re
from collections.abc import Mapping, Sequence

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.readers.cells import NUMERIC_TYPES
from loaders.readers.grid import Block, UnparsedRows

# What database clients print below a result: "(2 rows)", "(2 rows affected)", "2 rows selected."
ROW_COUNT_FOOTER = re.compile(
    r"\((\d+) (?:rows?|row\(s\)|lignes?|Zeilen?|filas?|riga|righe)(?: affected)?\)"
    r"|(\d+) (?:rows?|records?|row\(s\)|record\(s\)) (?:selected|returned|affected|exported|fetched)\.?"
    r"|(?:total (?:rows|records)|(?:row|record) count) ?[:=] ?(\d+)",
    re.IGNORECASE,
)
CLOSING_FENCE = re.compile(r"`{3,}|~{3,}")  # The last line of a Markdown code block.
TOTAL_LABELS = (
    "total",
    "totals",
    "grand total",
    "subtotal",
    "total général",
    "sous-total",
    "summe",
    "totale",
)

_HORIZONTAL_RULE = re.compile(r"-{2,}")  # Database clients print a row of these below the header.
_RULE_OR_FOOTER = re.compile(rf"\s*(?:--|{CLOSING_FENCE.pattern}|{ROW_COUNT_FOOTER.pattern})", re.IGNORECASE)
_TOTAL_LABEL = re.compile(rf"\n *(?:{'|'.join(TOTAL_LABELS)}) *:? *(?=\n)", re.IGNORECASE)


class DataRowFilter:
    """Filters the blocks of one file, in order. `data_types` has each loaded column's type, by index."""

    def __init__(self, header_names: Sequence[str], data_types: Mapping[int, str]) -> None:
        self._header_names, self._data_types = list(header_names), data_types
        self._label_index = min(data_types)  # The leftmost loaded column.
        self._non_data_labels = {"", header_names[self._label_index]}
        self._row_count = 0  # Since the last header or footer.

    def select_data_rows(self, block: Block) -> Block:
        """Remove empty rows, repeated headers, rules, code fences and footers, and reject totals rows.

        Raises SourceError if a footer contradicts the number of rows above it.
        """
        if isinstance(block.columns, UnparsedRows):
            self._row_count += len(block.line_numbers)
            return block
        if self._may_have_non_data_rows(block):
            indexes = range(len(block.line_numbers))
            block = block.select_rows([index for index in indexes if self._accept_row(block, index)])
        else:
            self._row_count += len(block.line_numbers)
        return self._reject_totals_rows(block)

    def _may_have_non_data_rows(self, block: Block) -> bool:
        if not self._non_data_labels.isdisjoint(map(str.strip, block.columns[self._label_index])):
            return True
        return any(map(_RULE_OR_FOOTER.match, set(block.columns[0])))

    def _accept_row(self, block: Block, index: int) -> bool:
        """Return whether a row is data, and count it if so."""
        is_rejected = block.errors and block.errors[index]
        has_data_label = block.columns[self._label_index][index].strip() not in self._non_data_labels
        if not is_rejected and (not has_data_label or _RULE_OR_FOOTER.match(block.columns[0][index])):
            cells = [column[index].strip() for column in block.columns]
            if not any(cells) or (not self._row_count and all(map(_HORIZONTAL_RULE.fullmatch, cells))):
                return False
            if cells[: len(self._header_names)] == self._header_names:
                self._row_count = 0
                return False
            if not any(cells[1:]) and CLOSING_FENCE.fullmatch(cells[0]):
                return False
            if not any(cells[1:]) and (footer := ROW_COUNT_FOOTER.fullmatch(cells[0])):
                self._check_footer(int(footer[footer.lastindex or 1]), block.line_numbers[index])
                return False
        self._row_count += 1
        return True

    def _check_footer(self, expected_count: int, line_number: int) -> None:
        if expected_count != self._row_count:
            message = (
                f"the footer on line {line_number} reports {expected_count:,} rows, "
                f"but there are {self._row_count:,} above it."
            )
            hint = "Export the file again. If rows were edited on purpose, delete the footer."
            raise SourceError(Diagnostic(message, hint=hint))
        self._row_count = 0

    def _reject_totals_rows(self, block: Block) -> Block:
        if not _TOTAL_LABEL.search("\n".join(["", *block.columns[self._label_index], ""])):
            return block
        errors = [
            error or ("a totals row" if self._is_totals_row(block, index) else "")
            for index, error in enumerate(block.errors or [""] * len(block.line_numbers))
        ]
        return block._replace(errors=errors)

    def _is_totals_row(self, block: Block, row_index: int) -> bool:
        """Total is also a company's name, so the row must have numbers and empty descriptive columns."""
        cells = {index: block.columns[index][row_index].strip() for index in self._data_types}
        if not _TOTAL_LABEL.match(f"\n{cells.pop(self._label_index)}\n"):
            return False
        numbers = [cell for index, cell in cells.items() if self._data_types[index] in NUMERIC_TYPES]
        descriptions = [cell for index, cell in cells.items() if self._data_types[index] not in NUMERIC_TYPES]
        return any(numbers) and bool(descriptions) and not any(descriptions)
