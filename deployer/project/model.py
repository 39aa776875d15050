"""`Project` and `ProjectObject`: the desired state that a deployment compares with the warehouse."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from data_ocean.catalog import Definition, QualifiedName, Table, get_ddl_kind
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import Diagnostic
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.token_stream import TokenStream
from deployer.codegen.files import GeneratedFiles
from deployer.project.layout import DECLARATIONS, get_object_kind
from deployer.project.references import Reference
from deployer.project.schemas import SchemaFile
from deployer.project.sql_file import SqlFile


@dataclass(eq=False, repr=False)
class ProjectObject(SqlFile):
    """A table, view or routine, parsed from its file."""

    create: Create
    project: "Project"
    _body_references: list[Reference]

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    @property
    def definition(self) -> Definition:
        return self.create.definition

    @property
    def name(self) -> QualifiedName:
        return self.definition.name

    @property
    def kind(self) -> str:
        return get_object_kind(self.definition)

    @property
    def is_declaration(self) -> bool:
        """Whether this describes a table that the project does not own. `domain` is then its directory."""
        return self.file.startswith(f"sql/{DECLARATIONS}/")

    def list_undefined_relations(self) -> set[QualifiedName]:
        """Return the tables and views that the body references and that have no file."""
        names = {reference.name for reference in self._body_references if not reference.is_routine}
        return (names & self.references.keys()) - self.project.relations.keys()

    @property
    def references(self) -> dict[QualifiedName, int]:
        """Every referenced object, defined in the project or not, with the offset of its first reference."""
        return {name: offset for name, offset, _ in reversed(self._resolved_references)}

    @cached_property
    def dependencies(self) -> "list[ProjectObject]":
        """The other project objects that this one references, in order of first reference."""
        targets = (target for _, _, target in self._resolved_references)
        return list(dict.fromkeys(target for target in targets if target and target is not self))

    @cached_property
    def _resolved_references(self) -> "list[tuple[QualifiedName, int, ProjectObject | None]]":
        body, resolved = self.create.body, []
        for name, offset, is_routine, may_be_alias in self._body_references:
            target = (self.project.routines if is_routine else self.project.relations).get(name)
            if body and name.dataset and (target or not may_be_alias):
                resolved.append((name, body.offset + offset, target))
        for key in self.definition.foreign_keys if isinstance(self.definition, Table) else ():
            resolved.append(
                (key.referenced_table, key.offset, self.project.relations.get(key.referenced_table))
            )
        return resolved

    def list_object_references(self) -> "list[tuple[int, ProjectObject]]":
        """Return the offset and target of every reference to an object of the project."""
        return [(offset, target) for _, offset, target in self._resolved_references if target]

    def invalidate_references(self, replaced_names: Container[QualifiedName]) -> None:
        """Resolve the references again at their next use, if they can include one of `replaced_names`."""
        if isinstance(self.definition, Table) or any(
            item.name in replaced_names for item in self._body_references
        ):
            for attribute in ("dependencies", "_resolved_references"):
                self.__dict__.pop(attribute, None)

    def list_called_routines(self) -> list[QualifiedName]:
        """Return the routines that the body calls. This also works while the project is being read."""
        return [reference.name for reference in self._body_references if reference.is_routine]

    def build_create_statement(self) -> str:
        """Return the DDL to execute, with the line numbers of the file.

        Whichever form the file uses, a table gets CREATE TABLE IF NOT EXISTS, so that its rows are never
        replaced, and any other object gets CREATE OR REPLACE.
        """
        tokens = TokenStream(self.sql)
        start = tokens.advance().start
        tokens.accept("OR", "REPLACE")
        modifier, kind = "AGGREGATE " * tokens.accept("AGGREGATE"), get_ddl_kind(self.definition)
        tokens.expect(*kind.split())
        tokens.accept("IF", "NOT", "EXISTS")
        prefix = "CREATE TABLE IF NOT EXISTS" if kind == "TABLE" else f"CREATE OR REPLACE {modifier}{kind}"
        line_breaks = "\n" * self.sql.count("\n", start, tokens.consumed_offset)
        return f"{self.sql[:start]}{prefix}{line_breaks}{self.sql[tokens.consumed_offset :]}"


@dataclass
class Project:
    """The feeds, pipelines and SQL objects of a project directory, rendered for one environment."""

    environment: Environment
    feeds: dict[str, Feed] = field(default_factory=dict)
    pipelines: dict[str, Pipeline] = field(default_factory=dict)
    relations: dict[QualifiedName, ProjectObject] = field(default_factory=dict)
    routines: dict[QualifiedName, ProjectObject] = field(default_factory=dict)
    schemas: dict[tuple[str, str], SchemaFile] = field(default_factory=dict)  # By (project, dataset).
    objects: list[ProjectObject] = field(default_factory=list)  # In topological order.
    diagnostics: list[Diagnostic] = field(default_factory=list)  # Errors found while reading the files.
    # Each of `diagnostics` that reports a feed's or job's table as missing, and that table.
    missing_tables: dict[Diagnostic, QualifiedName] = field(default_factory=dict)
    generated: GeneratedFiles = field(default_factory=GeneratedFiles)

    @property
    def tables(self) -> dict[QualifiedName, Table]:
        definitions = (relation.definition for relation in self.relations.values())
        return {table.name: table for table in definitions if isinstance(table, Table)}

    @property
    def source_tables(self) -> dict[str, QualifiedName]:
        """The table whose columns define the generated SQL of each feed and pattern job, by that name."""
        jobs = (job for pipeline in self.pipelines.values() for job in pipeline.jobs)
        feed_tables = {feed.name: feed.table for feed in self.feeds.values()}
        return feed_tables | {job.name: job.pattern.table for job in jobs if job.pattern}


def collect_dependencies(objects: Iterable[ProjectObject]) -> set[ProjectObject]:
    """Return `objects` and their transitive dependencies."""
    visited, stack = set(), list(objects)
    while stack:
        if (current := stack.pop()) not in visited:
            visited.add(current)
            stack += current.dependencies
    return visited
