"""Reads `sql/schemas/DOMAIN/DATASET.sql`: a dataset's options, grants and row access policies."""

import re
from dataclasses import dataclass, field

from data_ocean.access import RoleBinding
from data_ocean.errors import ConfigError, SqlError, format_suggestion
from data_ocean.googlesql.ddl import CreatePolicy, CreateSchema, Grant
from data_ocean.googlesql.parser import parse_ddl, parse_script
from data_ocean.googlesql.schema import parse_string_option
from data_ocean.googlesql.token_stream import SourceSpan
from deployer.project.sql_file import SqlFile

_OPTIONS = (
    *("description", "friendly_name", "labels", "tags", "location", "is_case_insensitive"),
    *("default_table_expiration_days", "default_partition_expiration_days", "default_kms_key_name"),
    *("default_rounding_mode", "max_time_travel_hours", "storage_billing_model"),
)
_ROLE = re.compile(r"(?:(?:projects|organizations)/[^/]+/)?roles/[\w.]+")
_ADDRESS = r"(?:user|group|serviceAccount):[^@\s]+@\S+|domain:[^@\s]+|principal(?:Set)?://\S+"
_DATASET_MEMBER = re.compile(rf"{_ADDRESS}|specialGroup:all(?:Authenticated)?Users")
_POLICY_MEMBER = re.compile(rf"{_ADDRESS}|all(?:Authenticated)?Users")


@dataclass(eq=False, repr=False)
class SchemaFile(SqlFile):
    create: CreateSchema
    granted: set[RoleBinding] = field(default_factory=set)
    revoked: set[RoleBinding] = field(default_factory=set)
    policies: list[CreatePolicy] = field(default_factory=list)

    @property
    def dataset(self) -> tuple[str, str]:
        return self.create.project, self.create.dataset


def parse_schema_file(source: SqlFile, project_id: str, location: str) -> SchemaFile:
    """Parse `source`, which describes a dataset of `project_id`. Raises ConfigError at its first error."""
    try:
        spans = [statement.source for statement in parse_script(source.sql)]
        first = spans[0] if spans else SourceSpan("", 0, 1, 1)
        create = _parse_create_schema(source, first, project_id, location)
        schema = SchemaFile(source.file, source.domain, source.sql, source.text, None, create)
        for span in spans[1:]:
            _add_statement(schema, span)
    except SqlError as error:
        raise ConfigError(source.build_diagnostic(error.line, error.column, error.message)) from None
    return schema


def _parse_create_schema(source: SqlFile, span: SourceSpan, project_id: str, location: str) -> CreateSchema:
    dataset = source.file.rpartition("/")[2][: -len(".sql")]
    is_create = span.text[:6].upper() == "CREATE"
    create = parse_ddl(source.sql, project_id, span.offset, span.end) if is_create else None
    if not isinstance(create, CreateSchema) or (create.project, create.dataset) != (project_id, dataset):
        raise span.make_error(f"The file must start with CREATE SCHEMA `${{{source.domain}}}.{dataset}`.")
    for option in sorted(create.options.keys() - _OPTIONS):
        hint = format_suggestion(option, _OPTIONS) or f"Supported: {', '.join(_OPTIONS)}."
        raise span.make_error(f"Unsupported dataset option {option}. {hint}")
    if (parse_string_option(create.options.get("location")) or location).lower() != location.lower():
        raise span.make_error(f"The environment's location is {location}. Remove the option location.")
    return create


def _add_statement(schema: SchemaFile, span: SourceSpan) -> None:
    is_ddl = span.text.upper().startswith(("CREATE", "GRANT", "REVOKE"))
    statement = parse_ddl(schema.sql, schema.create.project, span.offset, span.end) if is_ddl else None
    if isinstance(statement, Grant) and statement.dataset[:2] == schema.dataset:
        _add_grant(schema, statement, span)
    elif isinstance(statement, CreatePolicy) and statement.policy.table[:2] == schema.dataset:
        policy = statement.policy
        if any(other.policy[:2] == policy[:2] for other in schema.policies):
            raise span.make_error(f"{policy.table.name} already has a policy {policy.name}. Rename one.")
        for member in sorted(policy.grantees):
            _validate_member(member, _POLICY_MEMBER, span)
        schema.policies.append(statement)
    else:
        raise span.make_error(
            f"Expected GRANT or REVOKE ON SCHEMA {schema.create.dataset}, "
            "or CREATE ROW ACCESS POLICY on one of its tables."
        )


def _add_grant(schema: SchemaFile, grant: Grant, span: SourceSpan) -> None:
    for binding in sorted(grant.bindings):
        if not _ROLE.fullmatch(binding.role):
            raise span.make_error(f"Invalid role {binding.role}. Write it like `roles/bigquery.dataViewer`.")
        _validate_member(binding.member, _DATASET_MEMBER, span)
        if binding in (schema.granted if grant.is_revoke else schema.revoked):
            raise span.make_error(f"The file both grants and revokes {binding}. Remove one of the two.")
    (schema.revoked if grant.is_revoke else schema.granted).update(grant.bindings)


def _validate_member(member: str, pattern: re.Pattern[str], span: SourceSpan) -> None:
    if not pattern.fullmatch(member):
        raise span.make_error(
            f"Invalid principal {member}. "
            "Write user:EMAIL, group:EMAIL, serviceAccount:EMAIL or domain:DOMAIN."
        )
