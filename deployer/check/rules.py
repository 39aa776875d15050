"""Lint rules that need no analyzer: prefixes, self-references, options, view depth and job signatures."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from data_ocean.catalog import Argument, Routine
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import SCHEDULES_FILE
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import Diagnostic, SqlError, format_suggestion
from data_ocean.googlesql import script
from data_ocean.googlesql.limits import MAX_VIEW_DEPTH
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.script import iter_statements
from data_ocean.googlesql.tokens import tokenize
from data_ocean.googlesql.types import INT64, STRING, TIMESTAMP
from deployer.check.analysis import Symbol
from deployer.check.diagnostics import DiagnosticCollector
from deployer.project import Project, ProjectObject

JOB_ARGUMENTS = (
    Argument("p_run_id", STRING),
    Argument("p_since", TIMESTAMP),
    Argument("p_mode", STRING),
    Argument("p_rows", INT64, "OUT"),
)
_PREFIX_RATIONALE = "in BigQuery a column silently shadows a variable of the same name"
_COMMON_OPTIONS = (
    *("description", "friendly_name", "labels", "expiration_timestamp", "partition_expiration_days"),
    *("require_partition_filter", "strict_mode"),
)


def check_object(obj: ProjectObject, body: script.Body, errors: DiagnosticCollector) -> None:
    """Apply the per-object lint rules. `body` is empty unless `obj` is a procedure."""
    if obj.project.environment.requires_prefixes:
        _check_argument_names(obj, errors)
        _check_variable_names(obj, body, errors)
    _check_self_reference(obj, errors)
    _check_option_names(obj, errors)


def check_column_names(
    owner: ProjectObject, symbol: Symbol | None, errors: DiagnosticCollector, start: int = 0
) -> None:
    """Report the p_ and v_ columns of `symbol`, which `owner` creates after offset `start`.

    Generated objects are skipped, because their columns are those of the feed's table.
    """
    if not owner.project.environment.requires_prefixes:
        return
    if symbol and symbol.type and symbol.kind != "function" and not (owner.origin or owner.is_declaration):
        for name, _ in symbol.type.fields:
            if name.lower().startswith(("p_", "v_")):
                message = f"Rename the column {name}: p_ and v_ are for variables, as {_PREFIX_RATIONALE}."
                errors.add(owner, find_token_offset(owner, name, start), message)


def check_view_depth(objects: Iterable[ProjectObject], errors: DiagnosticCollector) -> None:
    """Report the first view of each chain that exceeds BigQuery's limit on nested views."""
    depths: dict[ProjectObject, int] = {}
    for view in (obj for obj in objects if obj.kind == "view"):
        depths[view] = 1 + max((depths.get(dependency, 0) for dependency in view.dependencies), default=0)
        if depths[view] == MAX_VIEW_DEPTH and view.create.body:
            errors.add(view, view.create.body.offset, f"{Restriction.VIEW_DEPTH.format_message()}.")


def check_job_procedures(project: Project) -> tuple[list[Diagnostic], set[ProjectObject]]:
    """Check that the procedure of each job exists and takes JOB_ARGUMENTS, or no arguments.

    Returns the errors, and the generated procedures to skip because they would report the same errors.
    """
    errors: list[Diagnostic] = []
    skipped_procedures: set[ProjectObject] = set()
    expected_signature = [(argument.type, argument.mode) for argument in JOB_ARGUMENTS]
    for job in (job for pipeline in project.pipelines.values() for job in pipeline.jobs):
        procedure = project.routines.get(job.procedure)
        if procedure and procedure.kind == "procedure" and isinstance(procedure.definition, Routine):
            arguments = procedure.definition.arguments
            if [(argument.type, argument.mode) for argument in arguments] in (expected_signature, []):
                continue
            errors.append(_build_signature_error(job, procedure, arguments))
        elif error := _build_missing_procedure_error(job, project):
            errors.append(error)
        skipped_procedures |= {routine for routine in project.routines.values() if routine.origin == job.name}
    return errors, skipped_procedures


def filter_load_errors(project: Project) -> Iterator[Diagnostic]:
    """Yield `project.diagnostics`, except configuration errors that only refer to an invalid table file."""
    invalid_tables = {
        PurePosixPath(error.file).stem
        for error in project.diagnostics
        if error.file.startswith("sql/tables/")
    }
    for error in project.diagnostics:
        missing_table = project.missing_tables.get(error)
        if missing_table is None or missing_table.name not in invalid_tables:
            yield error


def _check_argument_names(obj: ProjectObject, errors: DiagnosticCollector) -> None:
    for argument in obj.definition.arguments if isinstance(obj.definition, Routine) else ():
        if not argument.name.lower().startswith("p_"):
            message = f"Name the argument p_{argument.name.removeprefix('v_')}: {_PREFIX_RATIONALE}."
            errors.add(obj, find_token_offset(obj, argument.name), message)


def _check_variable_names(obj: ProjectObject, body: script.Body, errors: DiagnosticCollector) -> None:
    for statement in iter_statements(body):
        declared_names = statement.names if isinstance(statement, script.Declare) else ()
        for name in (statement.variable,) if isinstance(statement, script.For) else declared_names:
            if not name.lower().startswith("v_"):
                message = f"Name the variable v_{name.removeprefix('p_')}: {_PREFIX_RATIONALE}."
                errors.add(obj, find_token_offset(obj, name, statement.source.offset), message)


def _check_self_reference(obj: ProjectObject, errors: DiagnosticCollector) -> None:
    # A relation and a routine can have the same name, and one may then reference the other.
    is_name_shared = obj.name in obj.project.relations and obj.name in obj.project.routines
    if obj.name in obj.references and obj.kind != "table" and not is_name_shared:
        message = f"{obj.name.dataset}.{obj.name.name} references itself, which is a dependency cycle."
        errors.add(obj, obj.references[obj.name], message, "Remove this reference.")


def _check_option_names(obj: ProjectObject, errors: DiagnosticCollector) -> None:
    for option in obj.create.options:
        if option in _COMMON_OPTIONS:
            continue
        from difflib import get_close_matches

        # BigQuery has more options than these, so only a name that is very close to one is reported.
        if matches := get_close_matches(option, _COMMON_OPTIONS, n=1, cutoff=0.85):
            offset = find_token_offset(obj, option)
            errors.add(obj, offset, f"BigQuery has no option {option}.", f"Did you mean {matches[0]}?")


def _build_signature_error(job: Job, procedure: ProjectObject, arguments: tuple[Argument, ...]) -> Diagnostic:
    signature = ", ".join(
        f"{argument.mode} {argument.name} {argument.type}".removeprefix("IN ") for argument in JOB_ARGUMENTS
    )
    offset = find_token_offset(procedure, arguments[0].name if arguments else "(")
    return procedure.build_diagnostic_at(
        offset, f"The job {job.name} calls this procedure, so it must take ({signature}), or no arguments."
    )


def _build_missing_procedure_error(job: Job, project: Project) -> Diagnostic | None:
    """Return None if the procedure is missing because of another error, which is reported separately."""
    file = f"sql/procedures/{job.domain}/{job.procedure.dataset}/{job.procedure.name}.sql"
    if job.pattern or any(error.file == file for error in project.diagnostics):
        return None
    short_name = f"{job.procedure.dataset}.{job.procedure.name}"
    candidates = {
        f"{name.dataset}.{name.name}" for name, routine in project.routines.items() if not routine.origin
    }
    return Diagnostic(
        f"The job {job.name} names {short_name}, which is not a procedure.",
        locate_setting(project.environment.root, SCHEDULES_FILE, job.name, short_name),
        format_suggestion(short_name, candidates - {short_name}) or f"Create {file}.",
    )


def find_token_offset(obj: ProjectObject, text: str, start: int = 0) -> int:
    """Return the offset of the first token `text` at or after `start` in `obj.sql`, or else `start`."""
    with suppress(SqlError):
        for token in tokenize(obj.sql):
            if token.start >= start and token.text.strip("`").lower() == text.lower():
                return token.start
    return start
