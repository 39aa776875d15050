"""Compares the file of a procedure or function with the live one."""

from collections.abc import Iterator
from dataclasses import replace

from data_ocean.catalog import Routine
from data_ocean.googlesql.generator import (
    format_language,
    format_options,
    format_signature,
    make_library_option,
)
from deployer.change import Action, Change
from deployer.plan.resolvers.diffs import diff_description, diff_sql, diff_text
from deployer.plan.resolvers.options import diff_options, format_option_changes, is_same_connection
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.project import ProjectObject
from warehouse.interface import Warehouse


def compare_routine(warehouse: Warehouse, desired: ProjectObject, live: Routine | None) -> Iterator[Change]:
    routine, target, steps = desired.definition, str(desired.name), [build_create_step(warehouse, desired)]
    assert isinstance(routine, Routine)
    is_function = routine.kind != "PROCEDURE"
    if live is None:
        yield Change(Action.CREATE, desired.kind, target, steps=steps, changes_schema=is_function)
        return
    if routine.returns is None and not warehouse.environment.is_local:
        live = replace(live, returns=None)  # BigQuery may report the type that it inferred.
    # BigQuery's DDL can add line breaks around JavaScript code, in which all other whitespace is significant.
    is_sql = routine.language == "SQL"
    definition_diff = (
        diff_sql(live.body, routine.body) if is_sql else diff_text(live.body.strip(), routine.body.strip())
    )
    if is_same_connection(live.connection, routine.connection):
        live = replace(live, connection=routine.connection)
    # BigQuery adds defaults to the options of a Python function, so those that the file lacks are ignored.
    options = diff_options(
        live.options, routine.options, live.options if routine.language == "PYTHON" else ()
    )
    definition_diff += format_option_changes(options)
    old, new = _format_header(live), _format_header(routine)
    if old != new:
        definition_diff = [f"- {old}", f"+ {new}", *definition_diff]
    if live.kind != routine.kind:
        steps.insert(
            0, build_sql_step(warehouse, live.name.project, f"DROP {live.kind} IF EXISTS {live.name.sql}")
        )
    if details := [*diff_description(live.description, routine.description), *definition_diff]:
        yield Change(
            Action.UPDATE,
            desired.kind,
            target,
            details,
            steps,
            changes_schema=is_function and bool(definition_diff),
        )


def _format_header(routine: Routine) -> str:
    signature = (
        f"{'AGGREGATE ' * routine.is_aggregate}{routine.kind} {routine.name.name}{format_signature(routine)}"
    )
    return " ".join(
        filter(None, [signature, format_language(routine), format_options(make_library_option(routine))])
    )
