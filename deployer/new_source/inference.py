"""Infers the column types and `[format]` settings by parsing a sample with its SQL functions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from data_ocean.errors import Diagnostic, OceanError
from data_ocean.googlesql.types import INT64, STRING, make_array_type, make_struct_type
from loaders.sample import SampleColumn
from warehouse.interface import Parameter, Warehouse

ColumnProfile = Mapping[str, Any]  # A row of profile.sql.


class _FormatSetting(NamedTuple):
    """A `[format]` setting with two possible values."""

    name: str
    default: str
    alternative: str
    affected_types: tuple[str, ...]


_FORMAT_SETTINGS = (
    _FormatSetting("decimal", ".", ",", ("INT64", "NUMERIC", "FLOAT64")),
    _FormatSetting("date_order", "DMY", "MDY", ("DATE", "DATETIME", "TIMESTAMP")),
)
# A column's name overrides its sample, which may contain only integers by chance.
_IDENTIFIER_NAME = re.compile(
    r"(?:^|_)(?:id|code|key|no|nr|number|ref|zip|postcode|phone|sku|ean)(?:_\d*)?$|^(?:id|code)_"
)
_MEASURE_NAME = re.compile(
    r"(?:^|_)(?:amount|price|cost|total|value|volume|weight|rate|ratio|pct|eur|usd|gbp)s?(?:_|$)"
)


class InferredType(NamedTuple):
    name: str
    reason: str = ""  # Why a column that resembles another type is a STRING.


@dataclass(frozen=True)
class InferredSchema:
    types: dict[str, InferredType]  # By column name.
    format_settings: dict[str, str]  # Only those that are explicit, or that the sample confirms or needs.


def infer_schema(
    warehouse: Warehouse,
    domain: str,
    columns: Mapping[str, SampleColumn],
    explicit_settings: Mapping[str, str],
) -> InferredSchema:
    """Infer a type for each of `columns`, and each format setting that is not in `explicit_settings`.

    `warehouse` must have the STG parsing functions in `domain`. Raises OceanError for an ambiguous value.
    """
    settings = {
        setting.name: explicit_settings.get(setting.name, setting.default) for setting in _FORMAT_SETTINGS
    }
    profiles = _profile_columns(warehouse, domain, columns, settings)
    overrides = {
        setting.name: setting.alternative
        for setting in _FORMAT_SETTINGS
        if setting.name not in explicit_settings and _is_contradicted(setting, profiles)
    }
    if overrides:
        settings |= overrides
        profiles = _profile_columns(warehouse, domain, columns, settings)

    schema = InferredSchema({name: _infer_type(name, profiles.get(name)) for name in columns}, {})
    for setting in _FORMAT_SETTINGS:
        affected = {
            name: profiles[name] for name in columns if schema.types[name].name in setting.affected_types
        }
        # Without evidence the setting stays undeclared, so that a load infers it from each file or fails.
        has_evidence = any(
            profile[f"confirms_{setting.name}"] or profile[f"needs_{setting.name}"]
            for profile in affected.values()
        )
        if has_evidence or (affected and setting.name in explicit_settings):
            schema.format_settings[setting.name] = settings[setting.name]
            _resolve_ambiguous_values(schema, setting, affected, setting.name in explicit_settings)
    return schema


def _is_contradicted(setting: _FormatSetting, profiles: Mapping[str, ColumnProfile]) -> bool:
    """Return whether more columns contradict the current value of `setting` than confirm it."""
    affected = [
        profile
        for name, profile in profiles.items()
        if _infer_type(name, profile).name in setting.affected_types
    ]
    contradicting_count = sum(bool(profile[f"contradicts_{setting.name}"]) for profile in affected)
    return contradicting_count > sum(bool(profile[f"confirms_{setting.name}"]) for profile in affected)


def _resolve_ambiguous_values(
    schema: InferredSchema, setting: _FormatSetting, profiles: Mapping[str, ColumnProfile], is_explicit: bool
) -> None:
    """Make each column that contradicts a needed `setting` a STRING. Raise if nothing determines it."""
    ambiguous_values = {
        name: value for name, profile in profiles.items() if (value := profile[f"needs_{setting.name}"])
    }
    if not ambiguous_values:
        return
    example = next(iter(ambiguous_values.values()))
    # A load fails if one value needs the setting and another contradicts it.
    for name, profile in profiles.items():
        if contradiction := profile[f"contradicts_{setting.name}"]:
            reason = f"{contradiction!r} contradicts the {setting.name} with which {example!r} is parsed"
            schema.types[name] = InferredType("STRING", reason)
    if is_explicit or any(profile[f"confirms_{setting.name}"] for profile in profiles.values()):
        return
    option = f"--{setting.name.replace('_', '-')}"
    raise OceanError(
        Diagnostic(
            f"{example!r} in the column {next(iter(ambiguous_values))} is ambiguous, "
            "and no other sample value determines its format.",
            hint=f"Add `{option} {setting.default}` or `{option} {setting.alternative}`.",
        )
    )


def _profile_columns(
    warehouse: Warehouse, domain: str, columns: Mapping[str, SampleColumn], settings: Mapping[str, str]
) -> dict[str, ColumnProfile]:
    """Run profile.sql with `settings`. A column without values has no profile."""
    names = list(columns)
    cells = [(index, value) for index, name in enumerate(names) for value in columns[name].values]
    parameters = {name: Parameter(STRING, value) for name, value in settings.items()}
    parameters["cells"] = Parameter(
        make_array_type(make_struct_type(column_index=INT64, value=STRING)), cells
    )
    sql = Path(__file__).with_name("profile.sql").read_text(encoding="utf-8")
    rows = warehouse.query(sql, domain=domain, parameters=parameters).to_records()
    return {names[row["column_index"]]: row for row in rows}


def _infer_type(column_name: str, profile: ColumnProfile | None) -> InferredType:
    if not profile:
        return InferredType("STRING", "the sample has no value")
    value_count = profile["value_count"]
    is_number, is_date = profile["number_count"] == value_count, profile["date_count"] == value_count
    if profile["is_bool"]:
        return InferredType("BOOL")
    if is_number and profile["is_integer"] and _IDENTIFIER_NAME.search(column_name):
        return InferredType("STRING", "its name suggests an identifier")
    if profile["time_count"] == value_count:
        return InferredType("TIME")
    if is_date and not profile["has_time"] and not _MEASURE_NAME.search(column_name):
        return InferredType("DATE")
    if is_date and profile["has_time"]:
        if profile["datetime_count"] == value_count:  # Without a UTC offset, the time zone is unknown.
            return InferredType("DATETIME")
        if profile["timestamp_count"] == value_count:
            return InferredType("TIMESTAMP")
    if is_number:
        return _infer_number_type(column_name, profile)
    for kind in ("date", "number"):
        invalid_value, is_majority = profile[f"invalid_{kind}"], 2 * profile[f"{kind}_count"] >= value_count
        if invalid_value and is_majority and not profile["identifier"]:
            return InferredType("STRING", f"{invalid_value!r} is not a {kind}")
    return InferredType("STRING")


def _infer_number_type(column_name: str, profile: ColumnProfile) -> InferredType:
    identifier, is_measure = profile["identifier"], bool(_MEASURE_NAME.search(column_name))
    if identifier and (identifier.lstrip("-")[0] == "0" or not is_measure):
        return InferredType("STRING", f"{identifier!r} looks like an identifier")
    if not profile["is_exact"]:
        return InferredType("FLOAT64")
    return InferredType("INT64" if profile["is_integer"] and not is_measure else "NUMERIC")
