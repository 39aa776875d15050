"""Checks every statement and expression of a procedure, in every branch."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from data_ocean.catalog import Argument, QualifiedName, Routine
from data_ocean.cli.terminal import format_count
from data_ocean.errors import SqlError, format_suggestion
from data_ocean.googlesql import script
from data_ocean.googlesql.ddl import RELATION_KINDS, Alter, Create, Drop, Load, StatementTarget, qualify_name
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.script import get_nested_bodies
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import BOOL, INT64, STRING, Type
from deployer.check.analysis import Symbol, create_table_symbol
from deployer.check.created_names import collect_temporary_table_names, find_dynamic_tables
from deployer.check.rules import check_column_names, find_token_offset
from deployer.check.statements import CheckContext, CreatedObjects, StatementChecker
from deployer.project import ProjectObject
from deployer.project.statements import find_statement_target

_WRITABLE_SYSTEM_VARIABLES = (
    "@@dataset_id",
    "@@dataset_project_id",
    "@@location",
    "@@query_label",
    "@@reservation",
    "@@time_zone",
)


class ProcedureChecker:
    """Checks a callee when it reaches the CALL, because the caller can then use its temporary tables."""

    def __init__(self, context: CheckContext, bodies: Mapping[ProjectObject, script.Body]) -> None:
        self._context, self._bodies = context, bodies
        self._results: dict[ProjectObject, CreatedObjects] = {}

    def is_checked(self, procedure: ProjectObject) -> bool:
        return procedure in self._results

    def check_procedure(
        self, procedure: ProjectObject, caller: "_ProcedureVisitor | None" = None
    ) -> CreatedObjects:
        """Check `procedure`, and return the tables and functions that it has created when it returns.

        A strict procedure is checked once, and a non-strict one at each call, with the objects of `caller`.
        """
        call_stack = caller.call_stack if caller else ()
        if procedure not in self._bodies or procedure in call_stack:
            return _declare_untyped_tables(collect_temporary_table_names([procedure]))
        inherited: CreatedObjects = {}
        if is_non_strict(procedure):
            inherited = _declare_untyped_tables(
                collect_temporary_table_names(procedure.project.routines.values())
            )
            inherited |= caller.checker.created_objects if caller else {}
        elif procedure in self._results:
            return self._results[procedure]
        checker = StatementChecker(self._context, procedure, created_objects=dict(inherited))
        visitor = _ProcedureVisitor(self, checker, (*call_stack, procedure))
        for parameter in _list_parameters(procedure):
            visitor.declare_variable(parameter.name, parameter.type)
        visitor.visit_body(self._bodies[procedure])
        self._results[procedure] = created_objects = _select_new_objects(inherited, checker.created_objects)
        return created_objects


def is_non_strict(procedure: ProjectObject) -> bool:
    """Return whether `procedure` has `strict_mode = FALSE`, needed to use its caller's temporary tables."""
    return procedure.create.options.get("strict_mode") == "FALSE"


def _declare_untyped_tables(names: Iterable[str]) -> CreatedObjects:
    return {QualifiedName("", "", name): None for name in names}


def _select_new_objects(before: CreatedObjects, after: CreatedObjects) -> CreatedObjects:
    """Return the entries of `after` that were added or replaced since `before`."""
    return {
        name: symbol for name, symbol in after.items() if name not in before or before[name] is not symbol
    }


def _list_parameters(procedure: ProjectObject) -> tuple[Argument, ...]:
    assert isinstance(procedure.definition, Routine)
    return procedure.definition.arguments


class _ProcedureVisitor:
    def __init__(
        self,
        procedure_checker: ProcedureChecker,
        checker: StatementChecker,
        call_stack: tuple[ProjectObject, ...],
    ) -> None:
        self.procedure_checker, self.checker, self.call_stack = procedure_checker, checker, call_stack

    def declare_variable(self, name: str, data_type: Type | None) -> None:
        self.checker.variables[name.lower()] = data_type and Symbol(
            "variable", name, data_type, is_local=True
        )

    def visit_body(self, body: script.Body) -> None:
        outer_variables = dict(self.checker.variables)
        for statement in body:
            self._visit_statement(statement)
        self.checker.variables = outer_variables

    def _visit_nested_bodies(self, statement: script.Statement) -> None:
        """Visit each branch of `statement`. Afterwards, a table exists if any branch has created it."""
        checker = self.checker
        entry_objects, new_objects = checker.created_objects, CreatedObjects()
        for body in get_nested_bodies(statement):
            checker.created_objects = dict(entry_objects)
            self.visit_body(body)
            new_objects |= _select_new_objects(entry_objects, checker.created_objects)
            if isinstance(statement, script.Block):  # Its exception handler sees what its body created.
                entry_objects = entry_objects | new_objects
        checker.created_objects = entry_objects | new_objects

    def _visit_statement(self, statement: script.Statement) -> None:
        checker = self.checker
        match statement:
            case script.Sql(source, kind) if kind in script.DDL:
                self._visit_ddl(statement)
            case script.Sql(source, "GRANT" | "REVOKE" | "UNDROP" as kind):
                checker.report_unchecked(source.offset, f"{kind} is not analyzed.")
            case script.Sql(source):
                checker.check_statement(source.offset, source.end)
            case script.Declare(_, names, declared_type, default):
                description = f"The default of {names[0]}"
                default_type = (
                    checker.check_expression(default, declared_type, description) if default else None
                )
                for name in names:
                    self.declare_variable(name, declared_type or default_type)
            case script.Set():
                self._visit_set(statement)
            case script.If():
                self._visit_if_or_case(statement)
            case script.Loop(condition=condition, until=until):
                self._check_condition(condition)
                self._visit_nested_bodies(statement)
                self._check_condition(until)
            case script.For(variable=variable, query=query):
                self.declare_variable(variable, checker.check_statement(query.offset, query.end))
                self._visit_nested_bodies(statement)
                del checker.variables[variable.lower()]
            case script.Block():
                self._visit_nested_bodies(statement)
            case script.Call():
                self._visit_call(statement)
            case script.Raise(_, message) if message:
                checker.check_expression(message, STRING, "A message")
            case script.Assert(_, condition):
                self._check_condition(condition)
            case script.Execute():
                self._visit_execute_immediate(statement)

    def _check_condition(self, condition: SourceSpan | None) -> None:
        if condition:
            self.checker.check_expression(condition, BOOL, "A condition")

    def _check_assignment_target(self, name: str, source: SourceSpan) -> Type | None:
        """Return the type of the variable `name`, or report an error in `source` if it cannot be set."""
        variables = self.checker.variables
        if name.lower() in _WRITABLE_SYSTEM_VARIABLES:
            return STRING
        if name.lower() in variables:
            symbol = variables[name.lower()]
            return symbol.type if symbol else None
        offset = find_token_offset(self.checker.owner, name, source.offset)
        if name.startswith("@@"):
            hint = format_suggestion(name, _WRITABLE_SYSTEM_VARIABLES)
            self.checker.report_error(offset, f"{name} cannot be set.", hint)
        else:
            hint = format_suggestion(name, [symbol.name for symbol in variables.values() if symbol])
            self.checker.report_error(offset, f"Undeclared variable: {name}.", hint or "DECLARE it first.")
        return None

    def _visit_set(self, statement: script.Set) -> None:
        target_types = [self._check_assignment_target(name, statement.source) for name in statement.names]
        expected_type = target_types[0]
        if statement.is_tuple:
            fields = tuple(("", data_type) for data_type in target_types if data_type)
            expected_type = Type("STRUCT", fields=fields) if all(target_types) else None
        self.checker.assigned_names = [name.lower() for name in statement.names]
        self.checker.check_expression(
            statement.value, expected_type, f"The value for {', '.join(statement.names)}"
        )
        self.checker.assigned_names = ()

    def _visit_if_or_case(self, statement: script.If) -> None:
        checker = self.checker
        subject_type = checker.check_expression(statement.subject) if statement.subject else None
        for condition, _ in statement.branches:
            if subject_type:
                prefix = f"SELECT CASE CAST(NULL AS {subject_type}) WHEN "
                checker.check_statement(condition.offset, condition.end, prefix, " THEN 0 END")
            elif statement.subject:
                checker.check_expression(condition)
            else:
                self._check_condition(condition)
        self._visit_nested_bodies(statement)

    def _visit_call(self, call: script.Call) -> None:
        checker = self.checker
        name = qualify_name(call.path, checker.owner.name.project)
        short_name = f"{name.dataset}.{name.name}"
        name_offset = call.source.end - len(call.source.text[len("CALL") :].lstrip())
        callee = checker.owner.project.routines.get(name)
        parameters: tuple[Argument, ...] = ()
        if name.dataset.upper() in ("BQ", "ML"):
            checker.report_unchecked(name_offset, f"ZetaSQL does not support BigQuery's {short_name}.")
        elif not callee or callee.kind != "procedure":
            checker.report_unresolved_object("procedure", call.path, name_offset)
        elif len(_list_parameters(callee)) == len(call.arguments):
            parameters = _list_parameters(callee)
        else:
            names = [parameter.name for parameter in _list_parameters(callee)]
            expected = f"{format_count(len(names), 'argument')} ({', '.join(names)})"
            checker.report_error(
                name_offset, f"{short_name} takes {expected}, but gets {len(call.arguments)}."
            )
        for index, argument in enumerate(call.arguments):
            if parameters:
                self._check_argument(argument, parameters[index], short_name)
            else:
                checker.check_expression(argument)
        if callee and callee.kind == "procedure":
            checker.created_objects |= self.procedure_checker.check_procedure(callee, self)

    def _check_argument(self, argument: SourceSpan, parameter: Argument, procedure_name: str) -> None:
        checker = self.checker
        description, variable_name = f"{parameter.name} of {procedure_name}", argument.text.strip("`")
        if parameter.mode == "IN":
            checker.check_expression(argument, parameter.type, f"The argument {description}")
        elif not variable_name.isidentifier() or variable_name.upper() in ("NULL", "TRUE", "FALSE"):
            message = f"{description} is an {parameter.mode} argument, so it needs a variable."
            checker.report_error(argument.offset, message)
        elif (variable_type := self._check_assignment_target(variable_name, argument)) and parameter.type:
            if parameter.mode == "INOUT":
                checker.check_expression(argument, parameter.type, f"The argument {description}")
            # The output value must coerce to the type of the variable.
            checker.check_statement(
                argument.offset,
                argument.offset,
                prefix=f"SELECT CAST(NULL AS {parameter.type}), 0",
                expected_types=(variable_type, INT64),
                value_description=f"To be assigned to {variable_name}, the output {description}",
            )

    def _visit_execute_immediate(self, statement: script.Execute) -> None:
        checker = self.checker
        checker.check_expression(statement.sql, STRING, "The SQL of EXECUTE IMMEDIATE")
        for name in statement.into:
            self._check_assignment_target(name, statement.source)
        for value, _ in statement.using:
            checker.check_expression(value)
        checker.report_unchecked(
            statement.source.offset, "The SQL of EXECUTE IMMEDIATE is known only at run time."
        )
        # The SQL is often assembled in a variable, so any earlier string literal can be a part of it.
        owner = checker.owner
        for table in find_dynamic_tables(owner.sql[: statement.source.end], owner.name.project):
            is_redefined = table in find_dynamic_tables(statement.sql.text, owner.name.project)
            if table not in owner.project.relations and (
                is_redefined or table not in checker.created_objects
            ):
                checker.created_objects[table] = None

    def _visit_ddl(self, statement: script.Sql) -> None:
        checker, source = self.checker, statement.source
        owner, target = checker.owner, find_statement_target(statement, checker.owner)
        try:
            ddl = parse_ddl(owner.sql, owner.name.project, source.offset, source.end)
        except SqlError as error:
            checker.context.errors.add_sql_error(owner, error)
            if target:
                checker.created_objects[target.name] = None
            return
        if target and isinstance(ddl, Create) and getattr(ddl.definition, "kind", "") != "PROCEDURE":
            self._visit_create(ddl, target, source)
        elif target and isinstance(ddl, Load):
            for value in ddl.files.values():
                checker.check_expression(value)
            if target.name not in owner.project.relations:
                checker.created_objects[target.name] = create_table_symbol(ddl.table, not target.name.dataset)
        elif target and isinstance(ddl, Drop | Alter) and ddl.kind in RELATION_KINDS:
            self._visit_drop_or_alter(ddl, target, source)
        else:
            if isinstance(ddl, Create):
                checker.created_objects[ddl.definition.name] = None
            checker.report_unchecked(source.offset, f"This kind of {statement.kind} is not analyzed.")

    def _visit_create(self, create: Create, target: StatementTarget, source: SourceSpan) -> None:
        checker, is_local = self.checker, not target.name.dataset
        if is_local and not create.temporary:
            checker.report_error(target.start, f"{target.name.name} needs a dataset, or TEMP after CREATE.")
        if create.like:
            source_table = checker.require_table(create.like, target.end)
            symbol = source_table and replace(source_table, name=target.name.name, is_local=is_local)
        else:
            symbol = checker.check_create(create, target.end, source.end, is_local)
            check_column_names(checker.owner, symbol, checker.context.errors, target.end)
        checker.created_objects[target.name] = symbol

    def _visit_drop_or_alter(self, ddl: Drop | Alter, target: StatementTarget, source: SourceSpan) -> None:
        checker = self.checker
        if not ddl.if_exists:
            checker.require_table(ddl.name, target.start)
        checker.created_objects.pop(ddl.name, None)
        if isinstance(ddl, Alter):
            checker.report_unchecked(source.offset, "ALTER is not analyzed.")
            new_names = (str(action.value) for action in ddl.actions if action.kind == "RENAME TO")
            checker.created_objects[ddl.name._replace(name=next(new_names, ddl.name.name).split(".")[-1])] = (
                None
            )
