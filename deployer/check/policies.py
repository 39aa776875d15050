"""Checks the row access policies in `sql/schemas/` against their tables."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from data_ocean.catalog import QualifiedName
from data_ocean.errors import Diagnostic, SqlError
from deployer.check.analysis import create_table_symbol
from deployer.check.statements import CheckContext, StatementChecker
from deployer.project import Project
from deployer.project.references import find_references
from deployer.project.statements import find_target_offsets


def check_policies(project: Project, context: CheckContext) -> None:
    """Type-check each predicate as the WHERE clause of a query on its table."""
    tables = project.tables
    for schema in project.schemas.values():
        for create in schema.policies:
            name, predicate = create.policy.table, create.predicate
            if name in tables and (symbol := create_table_symbol(tables[name], is_local=True)):
                # With the text of the schema file, errors are located in that file.
                owner = replace(project.relations[name], file=schema.file, sql=schema.sql, text=schema.text)
                checker = StatementChecker(
                    context, owner, created_objects={name._replace(project="", dataset=""): symbol}
                )
                checker.check_statement(
                    predicate.offset, predicate.end, f"SELECT 1 FROM `{name.name}` WHERE "
                )


def check_policy_writers(project: Project) -> Iterator[Diagnostic]:
    """Yield an error for each table that a procedure writes, and whose policies let nobody write it."""
    statements = [(schema, create) for schema in project.schemas.values() for create in schema.policies]
    writable = {
        create.policy.table
        for _, create in statements
        if create.policy.grantees and create.policy.predicate.upper() == "TRUE"
    }
    for name, (schema, create) in {item[1].policy.table: item for item in statements}.items():
        if name not in writable and (writer := _find_writer(project, name)):
            message = (
                f"{writer.dataset}.{writer.name} writes {name.name}, which needs access to all its rows."
            )
            hint = "Add a policy with FILTER USING (TRUE) for the accounts that run it."
            yield schema.build_diagnostic_at(create.predicate.offset, message, hint)


def _find_writer(project: Project, table: QualifiedName) -> QualifiedName | None:
    for routine in (routine for routine in project.routines.values() if table in routine.references):
        with suppress(SqlError):  # The procedure checker reports it.
            targets, references = (
                find_target_offsets(routine),
                find_references(routine.sql, routine.name.project),
            )
            if any(reference.name == table and reference.offset in targets for reference in references):
                return routine.name
    return None
