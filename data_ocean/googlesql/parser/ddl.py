"""The grammar of CREATE, ALTER, DROP and LOAD DATA."""

import dataclasses
from typing import Literal

from data_ocean.catalog import (
    Argument,
    Column,
    ExternalSource,
    Materialization,
    QualifiedName,
    Routine,
    Table,
    View,
)
from data_ocean.errors import WarehouseError
from data_ocean.googlesql import ddl
from data_ocean.googlesql.ddl import AlterAction, Create, Ddl, Options, StatementHeader, UnsupportedDdl
from data_ocean.googlesql.parser.access import AccessParser
from data_ocean.googlesql.parser.headers import read_header
from data_ocean.googlesql.schema import parse_string_option, validate_table
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import Type, read_type

_UNSUPPORTED_ALTER_ACTIONS = (
    *("ADD PRIMARY KEY", "ADD FOREIGN KEY", "ADD CONSTRAINT", "DROP PRIMARY KEY", "DROP CONSTRAINT"),
    "SET DEFAULT COLLATE",
)
_KEYWORDS_AFTER_PARTITIONING = ("CLUSTER", "OPTIONS", "AS", "FROM", "WITH", "OVERWRITE")


class DdlParser(AccessParser):
    def parse_statement(self) -> Ddl:
        if self.token.key in ("GRANT", "REVOKE"):
            return self.parse_grant()
        is_ddl = self.token.key in ("CREATE", "ALTER", "DROP", "LOAD")
        header = read_header(self) if is_ddl else None
        if header is None:
            raise self.make_unexpected_error("CREATE, ALTER, DROP or LOAD DATA")
        kind = header.object_kind
        if kind in ddl.UNSUPPORTED_OBJECT_KINDS:
            return UnsupportedDdl(f"{header.verb} {kind}")
        if kind in ddl.POLICY_KINDS:
            return self.parse_policy_statement(header)
        if header.verb == "LOAD DATA":
            return self._parse_load(header)
        if header.verb == "CREATE":
            return self._parse_create(header)
        name = self.parse_object_name(kind)
        if header.verb == "ALTER":
            actions = tuple(self.parse_comma_separated(self._parse_alter_action))
            return self._get_unsupported_ddl() or ddl.Alter(kind, name, header.is_conditional, actions)
        cascade = kind == "SCHEMA" and self.accept_any("CASCADE", "RESTRICT") == "CASCADE"
        return ddl.Drop(kind, name, header.is_conditional, cascade)

    def _get_unsupported_ddl(self) -> UnsupportedDdl | None:
        return UnsupportedDdl(self.unsupported_features[0]) if self.unsupported_features else None

    def _parse_create(self, header: StatementHeader) -> Ddl:
        _, kind, replace, temporary, if_not_exists, is_aggregate = header
        if replace and if_not_exists:
            raise self.make_error("OR REPLACE cannot appear with IF NOT EXISTS")
        if (temporary and kind not in ("TABLE", "FUNCTION")) or (replace and kind == "SCHEMA"):
            raise self.make_error(f"BigQuery has no CREATE {'TEMP' if temporary else 'OR REPLACE'} {kind}")
        name = self.parse_object_name(kind)
        if kind == "SCHEMA":
            collation = self.parse_string() if self.accept("DEFAULT", "COLLATE") else ""
            return ddl.CreateSchema(
                name.project, name.dataset, if_not_exists, self.parse_options(), collation
            )
        create = Create(Table(name, ()), replace, if_not_exists, temporary, None, {})
        statement: Create | UnsupportedDdl
        if kind == "TABLE":
            statement = self._parse_create_table(create)
        elif kind == "VIEW":
            statement = self._parse_create_view(create)
        elif kind == "MATERIALIZED VIEW":
            statement = self._parse_create_materialized_view(create)
        elif kind == "EXTERNAL TABLE":
            statement = self._parse_create_external_table(create)
        elif kind == "PROCEDURE":
            statement = self._parse_create_procedure(create)
        else:
            statement = self._parse_create_function(
                create, "FUNCTION" if kind == "FUNCTION" else "TABLE FUNCTION", is_aggregate=is_aggregate
            )
        if isinstance(statement, UnsupportedDdl):
            return statement
        return statement._replace(unsupported_features=tuple(self.unsupported_features))

    def _parse_create_table(self, create: Create) -> Create:
        start = self.token.start
        copy_keyword = self.accept_any("LIKE", "COPY", "CLONE")
        source_table = self.parse_object_name("TABLE") if copy_keyword else None
        if copy_keyword == "CLONE" and self.accept("FOR", "SYSTEM_TIME", "AS", "OF"):
            self.skip_expression("OPTIONS")
            self.unsupported_features.append("FOR SYSTEM_TIME AS OF")
        table, options = self._parse_table_definition(create.definition.name)
        query = self.skip_statement() if self.accept("AS") else None
        if not (table.columns or query or source_table):
            raise self.make_error("No column definitions in CREATE TABLE", start)
        copy = copy_keyword in ("COPY", "CLONE")
        return create._replace(definition=table, body=query, options=options, like=source_table, copy=copy)

    def _parse_table_definition(self, name: QualifiedName) -> tuple[Table, Options]:
        """Parse the optional columns, partitioning, clustering and options of a table."""
        start = self.token.start
        columns = self.parse_columns() if self.token.key == "(" else ()
        collation = self.parse_string() if self.accept("DEFAULT", "COLLATE") else None
        if collation:
            self.unsupported_features.append("DEFAULT COLLATE")
        partition_by, cluster_by = self._parse_layout()
        options = self.parse_options()
        table = Table(
            name,
            columns,
            _get_description(options),
            partition_by,
            cluster_by,
            _get_other_options(options),
            self.primary_key,
            tuple(self.foreign_keys),
            collation,
        )
        try:
            return validate_table(table) if columns else table, options
        except WarehouseError as error:
            raise self.make_error(str(error), start) from None

    def _parse_clustering_column(self) -> str:
        return self.parse_parenthesized(self.parse_name) if self.matches("(") else self.parse_name()

    def _parse_layout(self) -> tuple[str | None, tuple[str, ...]]:
        """Parse the optional PARTITION BY and CLUSTER BY clauses."""
        partition_by = None
        if self.accept("PARTITION", "BY"):
            partition_by = self.normalize_expression(self.skip_expression(*_KEYWORDS_AFTER_PARTITIONING))
        cluster_by = (
            self.parse_comma_separated(self._parse_clustering_column) if self.accept("CLUSTER", "BY") else ()
        )
        return partition_by, tuple(cluster_by)

    def _parse_create_external_table(self, create: Create) -> Create:
        columns = self.parse_columns() if self.matches("(") else ()
        connection = ""
        partition_columns: tuple[Column, ...] | None = None
        while clause := self.accept_phrase("WITH CONNECTION", "WITH PARTITION COLUMNS"):
            self.unsupported_features.append(f"an external table {clause}")
            if clause == "WITH CONNECTION":
                connection = self._parse_connection()
            else:
                partition_columns = self.parse_columns() if self.matches("(") else ()
        if not self.matches("OPTIONS"):
            raise self.make_unexpected_error("keyword OPTIONS")
        options = self.parse_options()
        table = Table(
            create.definition.name,
            columns,
            _get_description(options),
            options=_get_other_options(options),
            external=ExternalSource(connection, partition_columns),
        )
        return create._replace(definition=table, options=options)

    def _parse_connection(self) -> str:
        return "DEFAULT" if self.accept("DEFAULT") else ".".join(self.parse_path())

    def _parse_create_materialized_view(self, create: Create) -> Create:
        layout, create = self._parse_layout(), self._parse_create_view(create)
        assert isinstance(create.definition, View) and create.body
        if create.view_columns or create.body.text.upper().startswith("REPLICA"):
            raise self.make_error("A materialized view takes a query, and no column list or REPLICA OF")
        storage = Materialization(*layout, _get_other_options(create.options))
        return create._replace(definition=dataclasses.replace(create.definition, materialization=storage))

    def _parse_create_view(self, create: Create) -> Create:
        def parse_view_column() -> tuple[str, str]:
            return self.parse_name(), _get_description(self.parse_options())

        columns = (
            self.parse_parenthesized_list(parse_view_column, allow_empty=True) if self.matches("(") else []
        )
        options = self.parse_options()
        self.expect("AS")
        query = self.skip_statement()
        view = View(create.definition.name, query.text, _get_description(options))
        return create._replace(definition=view, body=query, options=options, view_columns=tuple(columns))

    def _parse_arguments(
        self,
        *allowed_modes: Literal["IN", "OUT", "INOUT"],
        allow_tables: bool = False,
        is_aggregate: bool = False,
    ) -> tuple[Argument, ...]:
        seen_names: set[str] = set()

        def parse_argument() -> Argument:
            modes = [mode for mode in allowed_modes if self.accept(mode)]
            start, name = self.token.start, self.parse_name()
            if name.lower() in seen_names:
                raise self.make_error(f"Duplicate argument name {name}", start)
            seen_names.add(name.lower())
            data_type = None if self.accept("ANY", "TYPE") else read_type(self)
            if data_type and data_type.name == "TABLE" and not allow_tables:
                raise self.make_error("Only a table function takes a TABLE", start)
            if is_aggregate and self.accept("NOT", "AGGREGATE"):
                return Argument(name, data_type, "NOT AGGREGATE")
            return Argument(name, data_type, modes[0] if modes else "IN")

        return tuple(self.parse_parenthesized_list(parse_argument, allow_empty=True))

    def _parse_create_procedure(self, create: Create) -> Create | UnsupportedDdl:
        arguments, options = self._parse_arguments("IN", "OUT", "INOUT"), self.parse_options()
        start = self.token.start
        if self.token.key in ("EXTERNAL", "WITH", "LANGUAGE"):
            return UnsupportedDdl("procedures that run on Spark")
        if self.token.key != "BEGIN":
            raise self.make_unexpected_error("keyword BEGIN")
        last_statement = self.skip_statement()
        while self.token.key == ";" and self.peek().kind != "end":
            self.advance()
            last_statement = self.skip_statement()
        if last_statement.text[-3:].upper() != "END":
            raise last_statement.make_syntax_error("Expected the procedure's END as the last statement")
        body, description = self.make_span(start), _get_description(options)
        routine = Routine(create.definition.name, "PROCEDURE", arguments, body.text, None, description)
        return create._replace(definition=routine, body=body, options=options)

    def _parse_create_function(
        self, create: Create, kind: Literal["FUNCTION", "TABLE FUNCTION"], *, is_aggregate: bool
    ) -> Create:
        """Parse a function. A table function's RETURNS TABLE<...> is stored as the STRUCT of its columns."""
        arguments = self._parse_arguments(allow_tables=kind == "TABLE FUNCTION", is_aggregate=is_aggregate)
        return_type = read_type(self) if self.accept("RETURNS") else None
        if return_type and (return_type.name == "TABLE") != (kind == "TABLE FUNCTION"):
            raise self.make_error(
                "RETURNS TABLE<...> is the return type of a table function, and of no other"
            )
        if return_type and return_type.name == "TABLE":
            return_type = return_type._replace(name="STRUCT")
        determinism = self.accept_phrase("DETERMINISTIC", "NOT DETERMINISTIC") or ""
        language = self._parse_language(arguments, return_type)
        if return_type and self.accept("REMOTE"):
            language = "REMOTE"
            self.unsupported_features.append("remote functions")
        if language == "REMOTE" or (language == "PYTHON" and self.matches("WITH")):
            self.expect("WITH", "CONNECTION")
            connection = self._parse_connection()
        else:
            connection = ""
        options = self.parse_options()
        if language != "REMOTE":
            self.expect("AS")
        body_start, code = self.token.start, None
        if language == "REMOTE":
            body, code = None, ""
        elif kind == "TABLE FUNCTION":
            body = self.skip_statement()
        elif language != "SQL":
            code = self.parse_string()
            body = self.make_span(body_start)
        else:
            body = self.parse_parenthesized(self.skip_expression)
        options = options or self.parse_options()
        routine = Routine(
            create.definition.name,
            kind,
            arguments,
            body.text if body and code is None else code or "",
            return_type,
            _get_description(options),
            language,
            tuple(self.libraries),
            determinism,
            connection,
            _get_other_options(options) if language in ("REMOTE", "PYTHON") else {},
            is_aggregate=is_aggregate,
        )
        return create._replace(definition=routine, body=body, options=options)

    def _parse_language(self, arguments: tuple[Argument, ...], return_type: Type | None) -> str:
        """Parse an optional LANGUAGE clause, and validate the function's signature for that language."""
        start = self.token.start
        language = self.parse_name() if self.accept("LANGUAGE") else "SQL"
        if language.upper() == "SQL":
            return "SQL"
        if language.upper() != "JS":
            self.unsupported_features.append(f"LANGUAGE {language}")
        if return_type is None or not all(argument.type for argument in arguments):
            raise self.make_error(f"LANGUAGE {language} requires a RETURNS clause and typed arguments", start)
        return language.upper()

    def _parse_alter_action(self) -> AlterAction:
        if self.accept("ADD", "COLUMN"):
            is_conditional, column = self.accept("IF", "NOT", "EXISTS"), self.parse_column()
            return AlterAction("ADD COLUMN", column.name, is_conditional, column)
        if self.accept("RENAME", "TO"):
            return AlterAction("RENAME TO", value=".".join(self.parse_path()))
        if self.matches("SET", "OPTIONS"):
            self.advance()
            return AlterAction("SET OPTIONS", value=self.parse_options())
        if kind := self.accept_phrase("DROP COLUMN", "RENAME COLUMN", "ALTER COLUMN"):
            return self._parse_column_action(kind)
        if kind := self.accept_phrase(*_UNSUPPORTED_ALTER_ACTIONS):
            self.unsupported_features.append(f"ALTER ... {kind}")
            return AlterAction(kind)
        raise self.make_unexpected_error("ADD, ALTER, DROP or RENAME COLUMN, RENAME TO or SET OPTIONS")

    def _parse_column_action(self, kind: str) -> AlterAction:
        is_conditional, name = self.accept("IF", "EXISTS"), self.parse_name()
        if kind == "DROP COLUMN":
            return AlterAction(kind, name, is_conditional)
        if kind == "RENAME COLUMN":
            self.expect("TO")
            return AlterAction(kind, name, is_conditional, self.parse_name())
        if self.accept("SET", "DATA", "TYPE"):
            return AlterAction("SET DATA TYPE", name, is_conditional, self.parse_column_type(name).type)
        if self.accept("SET", "DEFAULT"):
            return AlterAction("SET DEFAULT", name, is_conditional, self.skip_expression(",").text)
        if drop_kind := self.accept_phrase("DROP NOT NULL", "DROP DEFAULT"):
            return AlterAction(drop_kind, name, is_conditional)
        if self.accept("SET") and self.token.key == "OPTIONS":
            return AlterAction("SET OPTIONS", name, is_conditional, self.parse_options())
        raise self.make_unexpected_error(
            "SET DATA TYPE, SET DEFAULT, SET OPTIONS, DROP DEFAULT or DROP NOT NULL"
        )

    def _parse_load(self, header: StatementHeader) -> ddl.Load | UnsupportedDdl:
        def parse_load_option() -> tuple[str, SourceSpan]:
            name = self.parse_name().lower()
            self.expect("=")
            return name, self.skip_expression(",")

        table, _ = self._parse_table_definition(self.parse_object_name("TABLE"))
        if self.accept_phrase("OVERWRITE PARTITIONS", "PARTITIONS"):
            return UnsupportedDdl("LOAD DATA into named partitions")
        self.expect("FROM", "FILES")
        load_options = dict(self.parse_parenthesized_list(parse_load_option, allow_empty=True))
        if clause := self.accept_phrase("WITH PARTITION COLUMNS", "WITH CONNECTION"):
            self.unsupported_features.append(f"LOAD DATA {clause}")
        return self._get_unsupported_ddl() or ddl.Load(table, header.replace, header.temporary, load_options)


def _get_other_options(options: Options) -> dict[str, str]:
    return {key: value for key, value in options.items() if key != "description" and value != "NULL"}


def _get_description(options: Options) -> str:
    return parse_string_option(options.get("description")) or ""
