"""Lists the files to generate, each with its template and data. Nothing here builds SQL text.

The data is independent of the environment: every project id is replaced by its domain's placeholder.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.config.feeds import Feed, get_source_columns
from data_ocean.config.jobs import Job, Pattern
from data_ocean.config.pipelines import SCHEDULES_FILE, Pipeline
from deployer.codegen.validation import get_copied_columns, get_retired_columns, get_table_key

Context = Mapping[str, Any]
_WATERMARK_STEP = "move_watermarks"
# Each call of a parse function is expanded in the query plan. More columns of one type share one call, which
# is quicker to plan and slower per cell.
_MAX_INLINED_COLUMNS = 3


class FileSpec(NamedTuple):
    path: str  # Relative to the project root.
    template: str
    context: Context  # The files of one origin share this object.
    inputs: tuple[str, ...]
    origin: str | None  # The feed, job or pipeline that the file belongs to.


class Transformation(NamedTuple):
    """What a job's procedure looks like to its caller."""

    takes_arguments: bool
    tables: tuple[tuple[str, Table], ...]  # The tables that it writes, each with its domain.


class _Field(NamedTuple):
    """The properties of a column that generated SQL depends on."""

    name: str
    type: Any
    required: bool
    renamed_from: str | None


class _Step(NamedTuple):
    pipeline: Pipeline
    name: str
    triggers: list[str]
    feed: Feed | None = None
    job: Job | None = None


@dataclass(frozen=True)
class GeneratorInput:
    """A validated project, as far as the generated files depend on it."""

    projects: Mapping[str, str]  # By domain.
    feeds: Mapping[str, Feed]
    pipelines: Mapping[str, Pipeline]
    tables: Mapping[QualifiedName, Table]
    transformations: Mapping[str, Transformation]  # By job.

    @property
    def jobs(self) -> list[Job]:
        return [job for pipeline in self.pipelines.values() for job in pipeline.jobs]


def list_file_specs(source: GeneratorInput) -> Iterator[FileSpec]:
    """Yield the specification of every file that `source` generates."""
    feeds = {name: _make_feed_portable(feed) for name, feed in source.feeds.items()}
    pipelines = [_make_pipeline_portable(pipeline) for pipeline in source.pipelines.values()]
    for feed in source.feeds.values():
        yield from _list_feed_files(source, feed, feeds[feed.name])
    for job in source.jobs:
        yield from _list_job_files(source, job)
        if job.pattern:
            yield from _list_pattern_files(source, job, job.pattern, [feeds[name] for name in job.reads])
    yield from _list_pipeline_files(source, pipelines, feeds)


def _list_feed_files(source: GeneratorInput, feed: Feed, portable_feed: Feed) -> Iterator[FileSpec]:
    columns = _to_fields(get_source_columns(source.tables[feed.table]))
    by_name = {column.name: column for column in columns}
    patterns = [(job, job.pattern) for job in source.jobs if job.pattern and feed.name in job.reads]
    counted_column = feed.window_column or (None if feed.snapshot else feed.scope_column)
    columns_by_type: dict[str, list[_Field]] = {}
    for column in columns:
        columns_by_type.setdefault(column.type.name, []).append(column)
    context = {
        "stg": _get_staging_dataset(feed.domain),
        "owner": feed.name,
        "feed": portable_feed,
        "columns": columns,
        "columns_by_type": columns_by_type,
        "repeated_types": [
            name for name, group in columns_by_type.items() if len(group) > _MAX_INLINED_COLUMNS
        ],
        "key": [column for column in columns if column.name in feed.key],
        # The `newest` pattern expects several versions of a key in one batch.
        "has_unique_key": bool(feed.key) and not any(pattern.newest_by for _, pattern in patterns),
        "month_column": by_name.get(feed.month_column or ""),
        "counted_column": by_name.get(counted_column or ""),
        "mirror_tables": [
            _make_portable(pattern.table, job.domain)
            for job, pattern in patterns
            if pattern.kind == "mirror" and feed.window_column and not pattern.feed_column
        ],
    }
    templates = {
        f"tables/{feed.staging_table.name}": "feed/staging_table",
        f"tables/lock_{feed.name}": "lock_table",
        f"views/V_staged_{feed.name}": "feed/staged_view",
        f"views/V_typed_{feed.name}": "feed/typed_view",
        f"procedures/load_{feed.name}": "feed/load_procedure",
    }
    if counted_column:
        templates[f"procedures/count_rows_{feed.name}"] = "feed/count_procedure"
    inputs = feed.file, _get_path("tables", feed.domain, feed.table)
    return _build_specs(templates, feed.domain, context, inputs, feed.name)


def _list_job_files(source: GeneratorInput, job: Job) -> Iterator[FileSpec]:
    transformation = source.transformations[job.name]
    feeds = [source.feeds[name] for name in job.reads if name in source.feeds]
    context = {
        **_build_job_context(source, job),
        "owner": job.name,
        "takes_arguments": transformation.takes_arguments,
        "reads_feeds": bool(feeds),
        "reads_snapshots": any(feed.snapshot for feed in feeds),
        "batch_tables": [
            _make_portable(table.name, domain)
            for domain, table in transformation.tables
            if job.reads and any(column.name == "meta_batch_id" for column in table.columns)
        ],
        "retired_tables": [
            {
                "table": _make_portable(table.name, domain),
                "columns": [column.name for column in get_retired_columns(table)],
                "key": _to_fields(get_table_key(job, table, source.feeds, source.tables)),
                "version": job.pattern.scd2_columns["valid_from"]
                if job.pattern and job.pattern.kind == "scd2" and job.pattern.table == table.name
                else None,
            }
            for domain, table in transformation.tables
            if job.reads and get_retired_columns(table)
        ],
    }
    templates = {f"procedures/{job.name}": "job/job_procedure"}
    if job.transaction:
        templates[f"tables/lock_{job.name}"] = "lock_table"
    if job.reads:
        templates[f"views/V_inputs_{job.name}"] = "job/inputs_view"
    is_handwritten = not job.pattern or job.pattern.procedure != job.procedure
    inputs = (SCHEDULES_FILE, *[_get_path("procedures", job.domain, job.procedure)] * is_handwritten)
    return _build_specs(templates, job.domain, context, inputs, job.name)


def _list_pattern_files(
    source: GeneratorInput, job: Job, pattern: Pattern, feeds: Sequence[Feed]
) -> Iterator[FileSpec]:
    table = source.tables[pattern.table]
    columns = _to_fields(get_copied_columns(pattern, table))
    by_name = {column.name: column for column in columns}
    key = _to_fields(get_table_key(job, table, source.feeds, source.tables))
    feed_key = [column for column in key if column.name != pattern.feed_column]
    job_context = _build_job_context(source, job)
    spans_view = pattern.table._replace(name=f"V_{pattern.table.name}_spans")
    context = {
        **job_context,
        "pattern": job_context["job"].pattern,
        "table": _make_portable(pattern.table, job.domain),
        "spans_view": _make_portable(spans_view, job.domain),
        "feeds": feeds,
        "columns": columns,
        "key": key,
        "feed_key": feed_key,
        "scope_column": by_name.get(feeds[0].scope_column or ""),
        "window_column": by_name.get(feeds[0].window_column or ""),
        "partition_column": next(
            (column for column in feed_key if column.name in _list_words(table.partition_by)), feed_key[0]
        ),
        "scd2_columns": list(pattern.scd2_columns.values()),
    }
    inputs = SCHEDULES_FILE, _get_path("tables", job.domain, pattern.table)
    procedure_path = _get_path("procedures", job.domain, pattern.procedure)
    yield FileSpec(procedure_path, f"pattern/{pattern.kind}_procedure", context, inputs, job.name)
    if pattern.kind == "scd2":
        yield FileSpec(
            _get_path("views", job.domain, spans_view), "pattern/spans_view", context, inputs, job.name
        )
    if pattern.kind != "newest":
        templates = {
            f"views/V_rows_{job.name}": "pattern/rows_view",
            f"views/V_snapshots_{job.name}": "pattern/snapshots_view",
        }
        if pattern.kind == "scd2":
            templates[f"procedures/validate_{job.name}"] = "pattern/scd2_checks_procedure"
        if pattern.kind == "mirror" and feeds[0].window_column:
            templates[f"procedures/undo_mistyped_{job.name}"] = "pattern/mistyped_procedure"
        yield from _build_specs(templates, job.domain, context, inputs, job.name)


def _list_pipeline_files(
    source: GeneratorInput, pipelines: Sequence[Pipeline], feeds: Mapping[str, Feed]
) -> Iterator[FileSpec]:
    inputs = SCHEDULES_FILE, "config/feeds/*.toml"
    steps = []
    pipelines_by_project: dict[str, list[Pipeline]] = {}
    for pipeline in sorted(pipelines, key=lambda pipeline: pipeline.name):
        pipelines_by_project.setdefault(source.projects[pipeline.domain], []).append(pipeline)
        steps += _list_steps(pipeline, feeds)
        context = {
            "stg": _get_staging_dataset(pipeline.domain),
            "pipeline": pipeline,
            "has_watermarks": any(feeds[name].watermark for name in pipeline.feeds),
        }
        templates = {f"procedures/{pipeline.name}": "pipeline/pipeline_procedure"}
        yield from _build_specs(templates, pipeline.domain, context, inputs, pipeline.name)
    for project_pipelines in pipelines_by_project.values():
        domain = project_pipelines[0].domain
        jobs = [job for pipeline in project_pipelines for job in pipeline.jobs if job.reads]
        backlog_context = {"stg": _get_staging_dataset(domain), "jobs": jobs}
        templates = {"views/V_job_backlog": "pipeline/backlog_view"}
        yield from _build_specs(templates, domain, backlog_context, (SCHEDULES_FILE,), domain)
    steps_context = {"stg": _get_staging_dataset("project"), "steps": steps}
    yield from _build_specs(
        {"views/V_pipeline_steps": "pipeline/steps_view"}, "common", steps_context, inputs, None
    )


def _list_steps(pipeline: Pipeline, feeds: Mapping[str, Feed]) -> list[_Step]:
    steps = {name: _Step(pipeline, name, [name], feed=feeds[name]) for name in pipeline.feeds}
    if watermark_feeds := [name for name in pipeline.feeds if feeds[name].watermark]:
        steps[_WATERMARK_STEP] = _Step(pipeline, _WATERMARK_STEP, watermark_feeds)
    for job in pipeline.jobs:
        upstream = (trigger for name in job.reads if name in steps for trigger in steps[name].triggers)
        steps[job.name] = _Step(pipeline, job.name, [*dict.fromkeys(upstream), job.name], job=job)
    return list(steps.values())


def _build_job_context(source: GeneratorInput, job: Job) -> dict[str, Any]:
    domains = {feed.name: feed.domain for feed in source.feeds.values()}
    domains |= {other.name: other.domain for other in source.jobs}
    return {
        "stg": _get_staging_dataset(job.domain),
        "input_stg": _get_staging_dataset(domains[job.reads[0]] if job.reads else job.domain),
        "job": _make_job_portable(job),
    }


def _build_specs(
    templates: Mapping[str, str], domain: str, context: Context, inputs: tuple[str, ...], origin: str | None
) -> Iterator[FileSpec]:
    """Yield specs for objects in STG. `templates` maps `DIRECTORY/OBJECT_NAME` to a template name."""
    for target, template in templates.items():
        directory, name = target.split("/")
        yield FileSpec(f"sql/{directory}/{domain}/STG/{name}.sql", template, context, inputs, origin)


def _get_path(directory: str, domain: str, name: QualifiedName) -> str:
    return f"sql/{directory}/{domain}/{name.dataset}/{name.name}.sql"


def _get_staging_dataset(domain: str) -> str:
    return f"${{{domain}}}.STG"


def _list_words(expression: str | None) -> list[str]:
    return (expression or "").replace("(", " ").replace(",", " ").replace(")", " ").replace("`", "").split()


def _to_fields(columns: Sequence[Column]) -> list[_Field]:
    return [_Field(column.name, column.type, column.required, column.renamed_from) for column in columns]


def _make_portable(name: QualifiedName, domain: str) -> QualifiedName:
    return name._replace(project=f"${{{domain}}}")


def _make_feed_portable(feed: Feed) -> Feed:
    """Also clears the settings that only loaders use, so that they do not change the input digest."""
    file_format = type(feed.format)(feed.format.decimal, feed.format.date_order, feed.format.time_zone)
    return replace(
        feed,
        table=_make_portable(feed.table, feed.domain),
        staging_table=_make_portable(feed.staging_table, feed.domain),
        format=file_format,
        folder="",
        headers={},
    )


def _make_job_portable(job: Job) -> Job:
    return replace(
        job,
        procedure=_make_portable(job.procedure, job.domain),
        pattern=job.pattern and replace(job.pattern, table=_make_portable(job.pattern.table, job.domain)),
        assertions=tuple(
            assertion._replace(view=_make_portable(assertion.view, job.domain))
            for assertion in job.assertions
        ),
    )


def _make_pipeline_portable(pipeline: Pipeline) -> Pipeline:
    return replace(
        pipeline,
        procedure=_make_portable(pipeline.procedure, pipeline.domain),
        jobs=tuple(map(_make_job_portable, pipeline.jobs)),
        schedule=None,
        paused=False,
    )
