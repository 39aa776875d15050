"""Reports the violations of BigQuery's restrictions that the syntax of an object reveals."""

from collections.abc import Iterator
from contextlib import suppress

from data_ocean.catalog import Table
from data_ocean.errors import WarehouseError
from data_ocean.googlesql import script
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.fragments import Fragment, get_body_fragment, iter_fragments
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.violations import Violation, find_create_violations, find_query_violations
from deployer.check.diagnostics import DiagnosticCollector
from deployer.project import ProjectObject


def check_restrictions(owner: ProjectObject, body: script.Body, errors: DiagnosticCollector) -> None:
    """Report violations in the CREATE statement of `owner`, and in `body` if it is a procedure."""
    violations = find_create_violations(owner.create, TokenStream(owner.sql).token.start)
    temporary_names: set[str] = set()
    for statement in script.iter_statements(body):
        for fragment in iter_fragments(statement):
            violations += find_query_violations(fragment)
        if isinstance(statement, script.Sql) and statement.kind == "CREATE":
            with suppress(WarehouseError):  # The procedure checker reports invalid SQL.
                violations += _check_create(owner, statement, temporary_names)
    for violation in violations:
        errors.add(owner, violation.offset, f"{violation.message}.")


def _check_create(
    owner: ProjectObject, statement: script.Sql, temporary_names: set[str]
) -> Iterator[Violation]:
    """Yield the violations in `statement`. If it creates a temporary object, add it to `temporary_names`."""
    create = parse_ddl(owner.sql, owner.name.project, statement.source.offset, statement.source.end)
    if not isinstance(create, Create):
        return
    yield from find_create_violations(create, statement.source.offset)
    if create.temporary:
        temporary_names.add(create.definition.name.name)
    elif not isinstance(create.definition, Table) and (fragment := get_body_fragment(create)):
        yield from _find_temporary_references(fragment, temporary_names)


def _find_temporary_references(fragment: Fragment, temporary_names: set[str]) -> Iterator[Violation]:
    from data_ocean.googlesql import tree

    nodes = list(tree.walk(fragment.parse(), subqueries=True))
    cte_names = {name.lower() for node in nodes if isinstance(node, tree.Query) for name, _ in node.ctes}
    for node in nodes:
        match node:
            case tree.Call(path=(name,)) | tree.TableReference(relation=tree.Path(names=(name,))):
                if name in temporary_names and name.lower() not in cte_names:
                    message = Restriction.TEMPORARY_OBJECT_IN_DEFINITION.format_message(name=name)
                    yield Violation(message, fragment.source.offset + node.start)
