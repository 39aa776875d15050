"""The views that describe procedures and functions."""

from data_ocean.catalog import QualifiedName, Routine
from warehouse.embedded.entries import CatalogEntry
from warehouse.embedded.information_schema.view import (
    MetadataView,
    Rows,
    build_name_cells,
    build_option_cells,
    format_ddl,
    format_string_literal,
    format_type,
)
from warehouse.embedded.session import Session

_NAME_COLUMNS = "specific_catalog specific_schema specific_name"
_EXTERNAL_LANGUAGES = {"JS": "JAVASCRIPT", "PYTHON": "PYTHON"}
_IS_DETERMINISTIC = {"DETERMINISTIC": "YES", "NOT DETERMINISTIC": "NO"}


def _get_routine(entry: CatalogEntry) -> Routine:
    assert isinstance(entry.definition, Routine)
    return entry.definition


def _format_return_type(routine: Routine) -> str | None:
    return format_type(routine.returns) if routine.returns and routine.kind != "TABLE FUNCTION" else None


def _iter_routine_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    routine, language = _get_routine(entry), _EXTERNAL_LANGUAGES.get(entry.record.get("language", ""))
    created, modified = session.database.object_times.read_times(("routine", name))
    yield {
        **build_name_cells("specific", name),
        **build_name_cells("routine", name),
        "routine_type": "AGGREGATE FUNCTION" if routine.is_aggregate else routine.kind,
        "data_type": _format_return_type(routine),
        "routine_body": "EXTERNAL" if language else "SQL",
        "routine_definition": routine.body,
        "external_language": language,
        "is_deterministic": _IS_DETERMINISTIC.get(entry.record.get("determinism", "")),
        "created": created,
        "last_altered": modified,
        "ddl": format_ddl(routine),
    }


def _iter_option_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    name_cells = build_name_cells("specific", name)
    if description := _get_routine(entry).description:
        yield name_cells | build_option_cells("description", "STRING", format_string_literal(description))
    if libraries := ", ".join(map(format_string_literal, entry.record.get("libraries", ()))):
        yield name_cells | build_option_cells("library", "ARRAY<STRING>", f"[{libraries}]")


def _iter_parameter_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    routine, name_cells = _get_routine(entry), build_name_cells("specific", name)
    if return_type := _format_return_type(routine):
        yield name_cells | {"ordinal_position": 0, "is_result": "YES", "data_type": return_type}
    for position, argument in enumerate(routine.arguments, 1):
        yield name_cells | {
            "ordinal_position": position,
            "parameter_mode": argument.mode if routine.kind == "PROCEDURE" else None,
            "is_result": "NO",
            "parameter_name": argument.name,
            "data_type": format_type(argument.type) if argument.type else "ANY TYPE",
        }


VIEWS = {
    "ROUTINES": MetadataView(
        "routine",
        f"{_NAME_COLUMNS} routine_catalog routine_schema routine_name routine_type data_type routine_body "
        "routine_definition external_language is_deterministic security_type created:TIMESTAMP "
        "last_altered:TIMESTAMP ddl connection",
        _iter_routine_rows,
    ),
    "ROUTINE_OPTIONS": MetadataView(
        "routine", f"{_NAME_COLUMNS} option_name option_type option_value", _iter_option_rows
    ),
    "PARAMETERS": MetadataView(
        "routine",
        f"{_NAME_COLUMNS} ordinal_position:INT64 parameter_mode is_result parameter_name data_type "
        "parameter_default is_aggregate",
        _iter_parameter_rows,
    ),
}
