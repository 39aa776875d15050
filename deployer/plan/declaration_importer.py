"""Writes declarations for the tables that a project reads and has no file for (`deploy adopt`)."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.cli.group import print_warning
from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql.generator import format_create_statement
from data_ocean.googlesql.placeholders import escape_placeholders
from data_ocean.googlesql.script import Sql, iter_statements
from deployer.plan.importer import VALID_FILE_NAME, insert_placeholders
from deployer.project import Project
from deployer.project.layout import DECLARATIONS
from deployer.project.statements import find_statement_target, parse_procedure_body
from warehouse.interface import Warehouse

_PROJECT_ID = re.compile(r"\w[\w.:-]*")


def find_undeclared_tables(project: Project) -> list[QualifiedName]:
    """Return the tables that hand-written objects reference, and that no file defines or creates."""
    names, created = set[QualifiedName](), set[QualifiedName]()
    for member in (member for member in project.objects if not member.origin):
        names |= member.list_undefined_relations()
        with suppress(SqlError):  # `deploy check` reports it.
            for statement in (
                iter_statements(parse_procedure_body(member)) if member.kind == "procedure" else ()
            ):
                if isinstance(statement, Sql) and statement.kind in ("CREATE", "LOAD"):
                    target = find_statement_target(statement, member)
                    created |= {target.name} if target else set()
    return sorted(
        name
        for name in names - created
        if VALID_FILE_NAME.fullmatch(name.name) and not name.name.startswith("__")
    )


def adopt_declarations(project: Project, warehouse: Warehouse, names: list[QualifiedName]) -> Iterator[str]:
    """Write a declaration for each live table or view of `names`, and yield its path. Never overwrites."""
    environment = project.environment
    domains = {project_id: domain for domain, project_id in reversed(list(environment.projects.items()))}
    for name in names:
        file = f"sql/{DECLARATIONS}/{domains.get(name.project, name.project)}/{name.dataset}/{name.name}.sql"
        path = environment.root / file
        if path.exists() or not (
            VALID_FILE_NAME.fullmatch(name.dataset) and _PROJECT_ID.fullmatch(name.project)
        ):
            continue
        try:
            live = warehouse.read_relation_schema(name)
        except WarehouseError as error:
            print_warning(f"{name} is not declared: {error}")
            continue
        if not (live and live.columns):
            print_warning(
                f"{name} is not declared: {environment.name} has no such table. Write {file}, or pass --env."
            )
            continue
        sql = format_create_statement(_build_declaration(live))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(insert_placeholders(escape_placeholders(sql), domains), encoding="utf-8")
        yield file


def _build_declaration(live: Table) -> Table:
    """Keep only what a reader depends on. Without NOT NULL, a test case can omit any column."""
    options = {name: sql for name, sql in live.options.items() if name == "require_partition_filter"}
    columns = tuple(map(_remove_constraints, live.columns))
    return Table(live.name, columns, live.description, live.partition_by, options=options)


def _remove_constraints(column: Column) -> Column:
    column = column.with_subfields(list(map(_remove_constraints, column.subfields)))
    return replace(column, required=False, default=None, rounding_mode=None)
