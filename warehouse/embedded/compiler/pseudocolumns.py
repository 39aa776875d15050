"""The pseudocolumns of wildcard tables and of tables that are partitioned by ingestion time."""

import re
from dataclasses import dataclass, replace

from data_ocean.catalog import Column, Table
from data_ocean.googlesql.types import TIMESTAMP

TABLE_SUFFIX_COLUMN = "_TABLE_SUFFIX"
PARTITION_TIME_COLUMN = "_PARTITIONTIME"
PARTITION_DATE_COLUMN = "_PARTITIONDATE"  # Computed from _PARTITIONTIME, for daily partitions only.


@dataclass(frozen=True)
class PartitionTimeColumn(Column):
    """_PARTITIONTIME, which DuckDB stores as an ordinary column."""

    unit: str = "DAY"


def find_partition_time_column(table: Table) -> PartitionTimeColumn | None:
    """Return _PARTITIONTIME, or None unless `table` is partitioned by ingestion time."""
    match = table.partition_by and re.fullmatch(
        r"TIMESTAMP_TRUNC\(_PARTITIONTIME, (\w+)\)", table.partition_by
    )
    if not match:
        return None
    default = f"TIMESTAMP_TRUNC(CURRENT_TIMESTAMP(), {match[1]}, 'UTC')"
    return PartitionTimeColumn(PARTITION_TIME_COLUMN, TIMESTAMP, default=default, unit=match[1])


def add_stored_pseudocolumns(table: Table) -> Table:
    """Return `table` with every column that DuckDB stores for it."""
    column = find_partition_time_column(table)
    return replace(table, columns=(*table.columns, column)) if column else table
