"""A temporary copy of a warehouse for tests, which is faster to reset than to copy again."""

import shutil
from dataclasses import replace
from pathlib import Path

from warehouse.embedded.backend import EmbeddedWarehouse
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.database import DATABASE_FILE_NAME, get_database
from warehouse.embedded.entries import build_physical_name


class ResettableWarehouse:
    """`warehouse` is a copy of `original`. No other warehouse or process may use `directory`."""

    def __init__(self, original: EmbeddedWarehouse, directory: Path) -> None:
        self._original, self._home = original.clone(directory / "original"), directory / "copy"
        self._database = get_database(self._home)
        self._database.is_ephemeral = True
        self.warehouse = EmbeddedWarehouse(replace(original.environment, home=self._home))
        self._clone_original()

    def reset(self) -> None:
        """Restore the modified tables and the buckets, or the whole file if the catalog has changed."""
        database = self._database
        with database.acquire() as get_connection:
            entries = {key: entry.text for key, entry in database.entries.items()}
            is_catalog_unchanged = entries == self._original_entries
            if is_catalog_unchanged:
                tables = [
                    build_physical_name(name)
                    for name in database.modified_tables
                    if ("relation", name) in self._original_entries
                ]
                original = quote_duckdb_string(str(self._original.environment.home / DATABASE_FILE_NAME))
                get_connection().execute(
                    f"ATTACH IF NOT EXISTS {original} AS original (READ_ONLY); BEGIN; "
                    + "".join(
                        f"DELETE FROM {table}; INSERT INTO {table} FROM original.{table}; "
                        for table in tables
                    )
                    + "COMMIT"
                )
        if is_catalog_unchanged:
            shutil.rmtree(self._home / "buckets", ignore_errors=True)
            self._original.copy_buckets(self._home)
        else:
            self._clone_original()
        database.modified_tables.clear()

    def close(self) -> None:
        self.warehouse.close()

    def _clone_original(self) -> None:
        self.close()
        shutil.rmtree(self._home, ignore_errors=True)
        self._original.clone(self._home)
        with self._database.acquire():
            self._original_entries = {key: entry.text for key, entry in self._database.entries.items()}
