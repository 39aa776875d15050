"""Compares the rows of STG.incremental_loading with the feeds' watermarks. It only ever adds rows."""

from collections.abc import Iterable, Iterator

from data_ocean.catalog import Catalog, QualifiedName, Table
from data_ocean.config.feeds import Feed
from data_ocean.googlesql.literals import format_string_array
from deployer.change import Action, Change
from deployer.plan.resolvers.steps import build_sql_step
from warehouse.interface import Warehouse


def compare_watermarks(
    warehouse: Warehouse, project: str, feeds: Iterable[Feed], live: Catalog
) -> Iterator[Change]:
    """Yield a change that inserts the missing rows: each watermark, and its `_RELOAD` counterpart."""
    watermarks = [feed.watermark for feed in feeds if feed.watermark and feed.table.project == project]
    missing = {f"{watermark}{suffix}" for watermark in watermarks for suffix in ("", "_RELOAD")}
    name = QualifiedName(project, "STG", "incremental_loading")
    table = live.relations.get(name)
    columns = table.columns if isinstance(table, Table) else ()
    if missing and any(column.name.lower() == "meta_file_name" for column in columns):
        result = warehouse.execute(f"SELECT meta_file_name FROM {name.sql}", project, {})
        missing -= {row[0] for row in result.rows}
    if missing:
        sql = f"""
            INSERT INTO {name.sql} (meta_file_name)
            SELECT watermark FROM UNNEST({format_string_array(sorted(missing))}) AS watermark
            WHERE watermark NOT IN (SELECT meta_file_name FROM {name.sql} WHERE meta_file_name IS NOT NULL)"""
        details = [f"+ {watermark}" for watermark in sorted(missing)]
        yield Change(
            Action.CREATE, "watermarks", str(name), details, [build_sql_step(warehouse, project, sql)]
        )
