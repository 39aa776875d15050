"""The state of one script: its DuckDB connection, temporary objects, system variables and transaction."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from data_ocean.catalog import QualifiedName
from data_ocean.errors import UnsupportedError, WarehouseError, append_hint, format_suggestion
from data_ocean.googlesql.restrictions import Restriction
from warehouse.embedded import compiler
from warehouse.embedded.compiler import Binding, CompiledStatement, ExecutionResult
from warehouse.embedded.compiler.runtime import BINDING_DELIMITER
from warehouse.embedded.database import CatalogChanges, Database, GetConnection
from warehouse.embedded.duck import duckdb
from warehouse.embedded.entries import CatalogEntry, CatalogKey, build_dataset_key, build_physical_name
from warehouse.embedded.errors import NotFoundError
from warehouse.interface import Parameter

MAX_TABLES_IN_TRANSACTION = 100
_MAX_MEMOIZED_LENGTH, _MAX_MEMOIZED_RESULTS = 2_000, 10_000
_memoized_results: dict[tuple[str, str], tuple[Any, ...]] = {}


class BoundStatement(NamedTuple):
    """A compiled statement with the values of its variables and parameters."""

    compiled: CompiledStatement
    values: Mapping[Binding, Any]
    reads_tables: bool
    reads_virtual_table: bool = False  # See `is_virtual_relation`.


WriteOperation = BoundStatement | str  # A string is a DuckDB DDL or catalog statement.


@dataclass
class _Transaction:
    """An open transaction.

    A failed statement leaves BigQuery's transaction open but aborts DuckDB's. `journal` therefore records
    each write with its row count, for replay if the script accesses a table again before it rolls back.
    """

    started_at: datetime
    initial_temporary_entries: dict[CatalogKey, CatalogEntry]
    journal: list[tuple[WriteOperation, int | None]] = field(default_factory=list)
    targets: set[QualifiedName] = field(default_factory=set)
    is_applied: bool = True  # False while the journal's writes are rolled back in DuckDB.
    writes_before_last_read: int = 0  # The journal's length at the last query that read a table.


class Session:
    """Runs compiled statements for one script, with BigQuery's transaction semantics."""

    def __init__(self, database: Database, get_connection: GetConnection, project: str) -> None:
        self.database, self.project = database, project
        self.temporary: dict[CatalogKey, CatalogEntry] = {}
        self.system_variables: dict[str, Parameter] = {}  # By name, without the @@ prefix.
        self._get_connection = get_connection
        self._transaction: _Transaction | None = None

    def find_entry(self, key: CatalogKey) -> CatalogEntry | None:
        """Return the entry for `key`, or None. A name without a project denotes a temporary object."""
        return (self.database.entries if key[1].project else self.temporary).get(key)

    def require_dataset(self, name: QualifiedName) -> None:
        """Raise NotFoundError if `name` is qualified with a dataset that does not exist."""
        if name.project and not self.find_entry(build_dataset_key(name)):
            datasets = {other.dataset for _, other in self.database.entries if other.project == name.project}
            hint = format_suggestion(name.dataset, datasets) if datasets else "Has `deploy apply` been run?"
            raise NotFoundError(append_hint(f"Not found: Dataset {name.project}.{name.dataset}", hint))

    def get_current_time(self) -> datetime:
        """Return CURRENT_TIMESTAMP(), which inside a transaction is the transaction's start time."""
        return self._transaction.started_at if self._transaction else datetime.now(UTC)

    def forbid_in_transaction(self, statement_kind: str) -> None:
        if self._transaction:
            raise WarehouseError(
                Restriction.STATEMENT_IN_TRANSACTION.format_message(statement=statement_kind)
            )

    def query(self, bound: BoundStatement) -> list[tuple[Any, ...]]:
        """Run a query and return its rows."""
        if bound.reads_tables:
            self.database.flush_creates()
        if self._transaction and bound.reads_tables:
            self._replay_journal(self._transaction)
            self._transaction.writes_before_last_read = len(self._transaction.journal)
        return self._run(bound).rows

    def evaluate_expression(self, bound: BoundStatement) -> Any:
        """Return an expression's value. Short, deterministic expressions over variables are memoized."""
        key = bound.compiled.sql, repr(bound.values)
        if bound.reads_tables or sum(map(len, key)) > _MAX_MEMOIZED_LENGTH or bound.compiled.is_volatile:
            return self.query(bound)[0][0]
        if (row := _memoized_results.get(key)) is None:
            if len(_memoized_results) >= _MAX_MEMOIZED_RESULTS:
                _memoized_results.clear()
            row = self.query(bound)[0]
            if len(repr(row)) <= _MAX_MEMOIZED_LENGTH:
                _memoized_results[key] = row
        return row[0]

    def write(
        self, operations: Sequence[WriteOperation], changes: CatalogChanges | None = None
    ) -> int | None:
        """Apply `operations` and the catalog `changes` atomically. Returns the last statement's row count."""
        changes = changes or {}
        permanent_changes = {key: entry for key, entry in changes.items() if key[1].project}
        statements = [operation for operation in operations if isinstance(operation, BoundStatement)]
        signature = _build_constant_signature(operations, changes) if self.database.is_batching else None
        is_infallible = not statements or signature in self.database.successful_signatures
        if (
            is_infallible
            and permanent_changes == changes
            and self.database.defer_create(list(map(_get_sql, operations)), changes)
        ):
            return None
        is_create = permanent_changes and not any(key in self.database.entries for key in permanent_changes)
        if not is_create or any(statement.reads_tables for statement in statements):
            self.database.flush_creates()
        targets = (statement.compiled.target for statement in statements)
        tables = {name for name in targets if name and name.project}
        self.database.modified_tables |= tables | {name for _, name in permanent_changes}
        catalog_statements = self.database.build_catalog_statements(permanent_changes)
        row_counts = self._run_atomically([*operations, *catalog_statements], tables)
        if not self._transaction:
            self._record_modification(tables, permanent_changes)
        if signature:
            self.database.successful_signatures.add(signature)
        for key, entry in changes.items():
            entries = self.database.entries if key in permanent_changes else self.temporary
            if entry:
                entries[key] = entry
            else:
                entries.pop(key, None)
        return row_counts[-1] if row_counts else None

    @contextmanager
    def disable_insertion_order(self) -> Iterator[None]:
        """Let DuckDB insert rows from all threads in any order, which halves the time of a large load."""
        self._run("SET preserve_insertion_order = false")
        try:
            yield
        finally:
            self._run("RESET preserve_insertion_order")

    def begin(self) -> None:
        if self._transaction:
            raise WarehouseError(Restriction.NESTED_TRANSACTION.format_message())
        self.database.flush_creates()  # The transaction's snapshot must include them.
        self._run("BEGIN")
        self._transaction = _Transaction(self.get_current_time(), dict(self.temporary))

    def commit(self) -> None:
        transaction = self._require_transaction("COMMIT")
        self._replay_journal(transaction)
        self._run("COMMIT")
        self._record_modification(transaction.targets, {})
        self._transaction = None

    def rollback(self) -> None:
        self.temporary = self._require_transaction("ROLLBACK").initial_temporary_entries
        self._abort_duckdb_transaction()
        self._transaction = None

    def _run_atomically(
        self, operations: list[WriteOperation], tables: set[QualifiedName]
    ) -> list[int | None]:
        """Run `operations`, which modify `tables`, in the open transaction or in a new one."""
        transaction = self._transaction
        is_implicit_transaction = not transaction and len(operations) > 1
        if transaction:
            self._register_targets(transaction, tables)
            self._replay_journal(transaction)
        elif is_implicit_transaction:
            self._run("BEGIN")
        row_counts = [self._run(operation).row_count for operation in operations]
        if transaction:
            transaction.journal += zip(operations, row_counts, strict=True)
        elif is_implicit_transaction:
            self._run("COMMIT")
        return row_counts

    def _record_modification(self, tables: set[QualifiedName], changes: CatalogChanges) -> None:
        self.database.object_times.record_modification([*changes, *(("relation", name) for name in tables)])

    def _require_transaction(self, verb: str) -> _Transaction:
        if not self._transaction:
            raise WarehouseError(f"Cannot {verb} without an active transaction")
        return self._transaction

    def _register_targets(self, transaction: _Transaction, tables: set[QualifiedName]) -> None:
        targets = transaction.targets | tables
        if len(targets) > MAX_TABLES_IN_TRANSACTION:
            raise WarehouseError(f"A transaction can change at most {MAX_TABLES_IN_TRANSACTION} tables")
        transaction.targets = targets

    def _replay_journal(self, transaction: _Transaction) -> None:
        """Reapply the writes that a failed statement rolled back, if replay gives the same result."""
        if transaction.is_applied:
            return
        observed_writes = (
            operation
            for operation, _ in transaction.journal[: transaction.writes_before_last_read]
            if isinstance(operation, BoundStatement)
        )
        if not any(operation.compiled.is_volatile for operation in observed_writes):
            self._run("BEGIN")
            if all(
                self._run(operation).row_count == row_count for operation, row_count in transaction.journal
            ):
                transaction.is_applied = True
                return
        raise UnsupportedError.for_feature(
            "continuing a transaction after a failed statement, if its earlier writes were random. "
            "Make ROLLBACK TRANSACTION the first statement of the handler"
        )

    def _run(self, operation: WriteOperation) -> ExecutionResult:
        try:
            if isinstance(operation, BoundStatement):
                return compiler.execute_statement(
                    self._get_connection(), operation.compiled, operation.values.__getitem__
                )
            self._get_connection().execute(operation)
        except WarehouseError:
            self._abort_duckdb_transaction()
            raise
        except duckdb.Error as error:
            self._abort_duckdb_transaction()
            table = operation.compiled.target if isinstance(operation, BoundStatement) else None
            raise self.database.translate_error(error, table) from error
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps Ctrl-C in a RuntimeError.
                self._get_connection().interrupt()
                raise KeyboardInterrupt from None
            raise
        return ExecutionResult([])

    def _abort_duckdb_transaction(self) -> None:
        if self._transaction:
            self._transaction.is_applied = False
        with suppress(duckdb.Error):  # DuckDB may have no open transaction.
            self._get_connection().execute("ROLLBACK")


def _get_sql(operation: WriteOperation) -> str:
    return operation if isinstance(operation, str) else operation.compiled.sql


def _build_constant_signature(operations: Sequence[WriteOperation], changes: CatalogChanges) -> str | None:
    """Return the SQL of a CREATE TABLE AS without the table's name, if its query is constant. Otherwise None.

    Such a write cannot fail after one with the same signature has succeeded, so it can be deferred. A
    project has one for each lock table.
    """
    match operations, list(changes):
        case [str(create_sql), BoundStatement(compiled, reads_tables=False)], [(_, name)]:
            if not (compiled.guards or compiled.is_volatile or BINDING_DELIMITER in compiled.sql):
                return f"{create_sql};{compiled.sql}".replace(build_physical_name(name), "")
    return None
