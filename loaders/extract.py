"""The interface of a source: it receives a `Target` and yields `Extract`s."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from data_ocean.catalog import Column
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.feeds import Feed
from data_ocean.errors import OceanError
from loaders.batch_registry import Batch, BatchHistory
from loaders.errors import UnreachableError
from loaders.readers.grid import Block
from loaders.reporter import ConsoleReporter
from loaders.settings import Settings
from warehouse.interface import Warehouse


@dataclass(frozen=True)
class Extract:
    """One delivery from a source. It becomes a batch unless it equals the batch that it would replace."""

    name: str  # The name of the file, tab or request, as shown to users.
    # Archived and checksummed. A path must stay valid until the source's generator is resumed.
    original: bytes | Path
    # Returns the feed's columns as text. It may raise, even after its last block.
    read: Callable[[], Iterable[Block]]
    size: int | None = None
    modified: datetime | None = None
    scope: str | None = None  # The comma-separated values of the scope column that this extract replaces.
    cursor: str | None = None  # If an extract with a cursor fails, the feed's later extracts are skipped.
    extracted_at: datetime | None = None  # Defaults to the current time.
    suffix: str = ""  # Appended to the archived object's name, such as ".json".
    on_commit: Callable[[], object] | None = None  # Called once the batch is in `STG.batches`.
    is_manual: bool = False  # A user passed this file to `loaders file`.


def get_content_size(content: bytes | Path) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


@dataclass
class Target:
    """The state of one feed during one run of a loader."""

    feed: Feed
    columns: Sequence[Column]  # The columns of the deployed ODS table that the source fills.
    history: BatchHistory
    settings: Settings
    warehouse: Warehouse
    reporter: ConsoleReporter
    landed_batches: list[Batch] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    source_state: object = None  # Whatever the source keeps between the extracts of one run.
    _current_item: str | None = None

    def warn(self, message: str) -> None:
        """Print a warning, prefixed with the feed and the current item, with secrets redacted."""
        self.reporter.warn(self.settings.redact(f"{self.feed.name}: {self._add_item_prefix(message)}"))

    def fail(self, error: Exception, subject: str | None = None) -> None:
        """Print `error`, prefixed with `subject` or the feed, and add it to `failures`.

        The run continues and exits 1. With `--debug`, an unexpected error is raised instead.
        """
        is_expected = isinstance(error, OceanError | OSError)
        if self.reporter.debug and not is_expected:
            raise error
        message = str(error) if is_expected else f"unexpected {error!r}. Add --debug for the traceback."
        self.failures.append(self.settings.redact(self._add_item_prefix(message)))
        self.reporter.print_error(f"{subject or self.feed.name}: {self.failures[-1]}")

    @contextmanager
    def attempt(self, item: str) -> Iterator[None]:
        """Prefix messages with `item`, such as a file name, and pass any exception to `fail`.

        UnreachableError propagates, because the remaining items would fail too.
        """
        outer_item, self._current_item = self._current_item, item
        try:
            yield
        except UnreachableError as error:
            raise UnreachableError(self._add_item_prefix(str(error))) from None
        except Exception as error:
            self.fail(error)
        finally:
            self._current_item = outer_item

    def _add_item_prefix(self, message: str) -> str:
        item = self._current_item
        return f"{escape_control_characters(item)}: {message}" if item else message
