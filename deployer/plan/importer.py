"""Writes files for live definitions (`deploy adopt DOMAIN.DATASET`)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from data_ocean.catalog import Definition, QualifiedName, Routine, Table
from data_ocean.cli.group import print_warning
from data_ocean.config.feeds import RETIRED
from data_ocean.errors import SqlError
from data_ocean.googlesql.generator import format_column, format_create_statement
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.placeholders import PLACEHOLDER, escape_placeholders
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.tokens import tokenize
from deployer.plan.resolvers.columns import find_extra_columns, retire_column
from deployer.project import Project, get_object_path

VALID_FILE_NAME = re.compile(r"[\w -]+")
# What follows a project id: two more name parts, or the end of a string that dynamic SQL completes.
_PROJECT_SUFFIX = re.compile(r"""`?\.(?:`?[\w-]+`?\.|['"%])""")


def adopt_objects(
    project: Project, domain: str, live: Iterable[Definition], unsupported_kinds: Mapping[QualifiedName, str]
) -> Iterator[str]:
    """Write a file for each definition of `live` that has none, and yield its path. Never overwrites."""
    environment = project.environment
    domains = [*environment.projects, domain]  # If domains share a project, the last one takes precedence.
    placeholders = {environment.projects[name]: name for name in domains}
    placeholders |= {environment.buckets[name]: f"{name}_bucket" for name in domains}
    for definition in sorted(live, key=lambda definition: definition.name):
        namespace = project.routines if isinstance(definition, Routine) else project.relations
        if existing := namespace.get(definition.name):
            if existing.is_declaration:
                print_warning(f"{definition.name} is not adopted: delete {existing.file} to manage it.")
            continue
        file, sql = get_object_path(definition, domain), format_create_statement(definition)
        path = environment.root / file
        blocker = f"{file} exists" if path.exists() else _find_adoption_blocker(definition, sql)
        if definition.name in unsupported_kinds:
            blocker = f"adopt cannot write a file for its kind, {unsupported_kinds[definition.name]}"
        if blocker:
            print_warning(f"{definition.name} is not adopted: {blocker}.")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(insert_placeholders(escape_placeholders(sql), placeholders), encoding="utf-8")
        yield file


def _find_adoption_blocker(definition: Definition, sql: str) -> str | None:
    if not VALID_FILE_NAME.fullmatch(definition.name.name):
        return "its name is not a valid file name"
    try:
        parse_ddl(sql, definition.name.project)
    except SqlError as error:
        return f"its definition cannot be written as a file ({error.message})"
    return None


def insert_placeholders(sql: str, placeholders: Mapping[str, str]) -> str:
    """Replace the project ids and bucket names that are keys of `placeholders` with their `${value}`."""
    literals = "|".join(map(re.escape, placeholders))
    pattern = rf"(?<![\w.$-])(?<!\.`)(?:{literals})(?=`?\.)|(?<=gs://)(?P<bucket>{literals})(?![\w.-])"

    def replace_literal(match: re.Match[str]) -> str:
        # A project id without a dash could also be a dataset or an alias.
        is_certain = match["bucket"] or "-" in match[0] or _PROJECT_SUFFIX.match(sql, match.end())
        return f"${{{placeholders[match[0]]}}}" if is_certain else match[0]

    return re.sub(pattern, replace_literal, sql)


def adopt_columns(project: Project, live: Iterable[Definition]) -> Iterator[str]:
    """Append to each table's file the live columns that it lacks, and yield a message for each file."""
    for table in live:
        desired = project.relations.get(table.name)
        if not (desired and isinstance(table, Table) and isinstance(desired.definition, Table)):
            continue
        # Nullable, because the procedures that write the table do not set them.
        columns = [
            replace(column, required=False)
            for column in find_extra_columns(desired.definition.columns, table.columns)
        ]
        if desired.origin or table.external or not columns:
            continue
        hint = ""
        if table.name in project.source_tables.values():
            columns = list(map(retire_column, columns))
            hint = f". If the source still sends one, remove '{RETIRED}' from its description."
        text = _append_columns(
            desired.text, (escape_placeholders(format_column(column)) for column in columns)
        )
        (project.environment.root / desired.file).write_text(text, encoding="utf-8")
        yield f"{desired.file}: added {', '.join(column.name for column in columns)}{hint}"


def _append_columns(text: str, columns: Iterable[str]) -> str:
    """Insert column definitions at the end of the column list in `text`, after any trailing comment."""
    masked = PLACEHOLDER.sub(lambda match: "x" * len(match[0]), text)
    tokens = TokenStream(masked, next(token.end for token in tokenize(masked) if token.key == "("))
    column_list = tokens.skip_expression()
    comma = "" if column_list.text.endswith(",") else ","
    comments = text[column_list.end : tokens.token.start].rstrip()
    added = ",\n  ".join(columns)
    return f"{text[: column_list.end]}{comma}{comments}\n  {added}\n{text[tokens.token.start :]}"
