"""What the readers of all workbook formats share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.readers.grid import Block, CellGrid, Row

_MAX_BLOCK_ROWS = 500  # A cell can hold 32 KB, so this bounds a block's memory.


class TabGrid(CellGrid):
    """A workbook's tab. Reading its blocks fails if it has a formula without a result.

    `uncalculated_cells` has the references of such formulas. It may grow while `rows` is consumed.
    """

    def __init__(self, rows: Iterable[Row], name: str, uncalculated_cells: Sequence[str]) -> None:
        super().__init__(rows, name)
        self._uncalculated_cells = uncalculated_cells

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        for block in super().iter_blocks(skip, header):
            self._check_formulas()
            yield block
        self._check_formulas()

    def _get_block_row_count(self, column_count: int) -> int:
        return min(_MAX_BLOCK_ROWS, super()._get_block_row_count(column_count))

    def _check_formulas(self) -> None:
        if self._uncalculated_cells:
            message = (
                f"cell {self._uncalculated_cells[0]} of the tab {self.name!r} has a formula "
                "that was never calculated."
            )
            hint = "Open the file in a spreadsheet application, recalculate it and save it."
            raise SourceError(Diagnostic(message, hint=hint))


def select_tabs(visibility: Mapping[str, bool], tab: str | None) -> list[str]:
    """Return `tab` if it is a key of `visibility`, and otherwise the names of the visible tabs."""
    return (
        [tab]
        if tab in visibility and tab
        else [name for name, is_visible in visibility.items() if is_visible]
    )


def build_unreadable_workbook_error(reason: object) -> SourceError:
    hint = (
        f"The reader reports: {str(reason).rstrip('.')}. "
        "Save it again as a standard xlsx or CSV file, without a password and not inside a zip archive."
    )
    return SourceError(Diagnostic("is not a readable workbook.", hint=hint))
