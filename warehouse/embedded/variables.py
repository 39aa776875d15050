"""System variables, and BigQuery's size limits for script variables."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import INT64, STRING, TIMESTAMP, Type
from warehouse.embedded.errors import build_error_variables
from warehouse.interface import Parameter

MAX_VARIABLE_BYTES = 1024 * 1024
MAX_TOTAL_BYTES = 10 * MAX_VARIABLE_BYTES
_WRITABLE_SYSTEM_VARIABLES = ("dataset_id", "dataset_project_id", "query_label", "time_zone", "location")
_FIXED_TYPE_BYTES = {"BOOL": 1, "NUMERIC": 16, "BIGNUMERIC": 32}


def build_system_variables(project: str, location: str) -> dict[str, Parameter]:
    """Return the initial system variables of a script, with a new job id."""
    job_id = f"local_{os.urandom(12).hex()}"
    string_values = {"project_id": project, "location": location, "time_zone": "UTC"}
    string_values |= {"script.job_id": job_id, "current_job_id": job_id}
    null_names = ("dataset_id", "dataset_project_id", "query_label", "last_job_id", "session_id")
    counter_names = (
        "script.bytes_billed",
        "script.bytes_processed",
        "script.slot_ms",
        "script.num_child_jobs",
    )
    return {
        **{name: Parameter(STRING, value) for name, value in string_values.items()},
        **dict.fromkeys(null_names, Parameter(STRING, None)),
        **dict.fromkeys(counter_names, Parameter(INT64, 0)),
        "script.creation_time": Parameter(TIMESTAMP, datetime.now(UTC)),
        "row_count": Parameter(INT64, None),
        **build_error_variables(None),
    }


def record_child_job(system: dict[str, Parameter]) -> None:
    """Update @@last_job_id and @@script.num_child_jobs after a SQL statement."""
    job_count = system["script.num_child_jobs"].value
    system["script.num_child_jobs"] = Parameter(INT64, job_count + 1)
    system["last_job_id"] = Parameter(STRING, f"{system['script.job_id'].value}_{job_count}")


def set_system_variable(system: dict[str, Parameter], name: str, value: str | None) -> None:
    """Run `SET @@name = value`. The time zone and location can only be set to their current values."""
    if name not in _WRITABLE_SYSTEM_VARIABLES:
        raise WarehouseError(f"System variable @@{name} {'is read-only' if name in system else 'not found'}")
    if name in ("time_zone", "location") and str(value).lower() != system[name].value.lower():
        raise UnsupportedError(f"The embedded engine does not support changing @@{name}.")
    system[name] = Parameter(STRING, value)


def validate_variable_size(name: str, assigned: Parameter, other_variables: Iterable[Parameter]) -> None:
    """Raise WarehouseError if `assigned` exceeds the size limit, alone or with `other_variables`."""
    size = _compute_size(assigned.value, assigned.type)
    if size > MAX_VARIABLE_BYTES:
        raise WarehouseError(f"Variable {name} is too large: {size:,} bytes, at most {MAX_VARIABLE_BYTES:,}")
    is_large = size > MAX_VARIABLE_BYTES // 100
    if (
        is_large
        and size + sum(_compute_size(value, data_type) for data_type, value in other_variables)
        > MAX_TOTAL_BYTES
    ):
        raise WarehouseError(f"Variable {name} takes the script's variables past {MAX_TOTAL_BYTES:,} bytes")


def _compute_size(value: Any, data_type: Type) -> int:
    """Return the logical size of `value` in bytes, as BigQuery's pricing defines it."""
    if value is None:
        return 0
    if data_type.element:
        return sum(_compute_size(item, data_type.element) for item in value)
    if data_type.name == "STRUCT":
        return sum(
            _compute_size(item, field_type)
            for item, (_, field_type) in zip(value, data_type.fields, strict=True)
        )
    if isinstance(value, str | bytes):
        return 2 + len(value.encode(errors="replace") if isinstance(value, str) else value)
    return _FIXED_TYPE_BYTES.get(data_type.name, 8)
