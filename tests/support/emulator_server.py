"""Starts local-bigquery, with patches for its known differences from BigQuery. Runs in its own virtualenv.

docs/going-live.md lists the differences. With the patches, the deployed SQL runs unmodified.
"""

import json
import logging
import re
import socket
from functools import cache

import uvicorn
from local_bigquery import app
from local_bigquery.catalog import tables
from local_bigquery.engine.types import bigquery_type
from local_bigquery.jobs import load, query
from local_bigquery.models import JobConfigurationLoad
from local_bigquery.sql import script
from local_bigquery.sql.rules import STATEMENT_RULES, information_schema
from sqlglot import exp

submitted_ddl = {}  # The CREATE statement of each view and routine, by name.


def patch_function(owner, name):
    """Return a decorator that replaces `owner.name` by a wrapper, whose first argument is the original."""

    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: wrapper(original, *args, **options))

    return install


def register_rewrite(rewrite):
    """Register `rewrite` to modify each statement's AST before the emulator's own rules."""
    STATEMENT_RULES.insert(0, lambda tree, context: rewrite(tree) or tree)


# 1. INFORMATION_SCHEMA has no `ddl`, lists functions as tables, and does not store source text.


@patch_function(query, "execute")
def record_submitted_ddl(execute, cursor, project, job, config, *args, **options):
    list_tables.cache_clear()
    result = execute(cursor, project, job, config, *args, **options)
    if match := re.search(r"^CREATE\s+OR\s+REPLACE\s+([A-Z\s]+`([^`]+)`.*)", config.query, re.S | re.M):
        submitted_ddl[tuple(match[2].split("."))] = f"CREATE {match[1]}"
    return result


@cache
def list_tables(*scope, read=information_schema._tables):
    return [table for table in read(*scope) if tables.fields(table)]


def format_table_ddl(name):
    """Format the emulator's table metadata as DDL, in the format of BigQuery's documentation."""
    [table] = [table for table in list_tables(name[0], None) if information_schema._identity(table) == name]

    def format_description(item):
        description = json.dumps(item.description, ensure_ascii=False)
        return f" OPTIONS(description={description})" if item.description else ""

    columns = {
        field.name: f"`{field.name}` {bigquery_type(field)}"
        + " NOT NULL" * (field.mode == "REQUIRED")
        + format_description(field)
        for field in tables.fields(table)
    }
    ddl = f"CREATE TABLE `{'.'.join(name)}`\n(\n  " + ",\n  ".join(columns.values()) + "\n)"
    if partitioning := table.timePartitioning:
        type_name = columns[partitioning.field].split()[1]
        if partitioning.type != "DAY":
            expression = f"{type_name}_TRUNC({partitioning.field}, {partitioning.type})"
        else:
            expression = partitioning.field if type_name == "DATE" else f"DATE({partitioning.field})"
        ddl += f"\nPARTITION BY {expression}"
    if table.clustering:
        ddl += f"\nCLUSTER BY {', '.join(table.clustering.fields)}"
    return f"{ddl}{format_description(table)};"


def add_ddl_column(view):
    def read(*scope):
        columns, rows = view(*scope)
        return [*columns, "ddl"], [
            [*row, submitted_ddl.get(tuple(row[:3])) or format_table_ddl(row[:3])] for row in rows
        ]

    return read


information_schema._tables = list_tables
for view in "TABLES", "ROUTINES":
    information_schema.VIEWS[view] = add_ddl_column(information_schema.VIEWS[view])


# 2. LOAD DATA is not implemented, so it is converted to a load job.


@patch_function(script.Interpreter, "execute")
def load_data(execute, interpreter, statement):
    sql = interpreter.evaluate(statement.text)
    match = re.fullmatch(r"LOAD DATA OVERWRITE `(.+?)` \((.+?)\) FROM FILES \((.+)\)", sql)
    if not match:
        return execute(interpreter, statement)
    options = dict(re.findall(r"(\w+) = (\[.*\]|[^,]+)", match[3]))
    job = JobConfigurationLoad(
        destinationTable=dict(zip(("projectId", "datasetId", "tableId"), match[1].split("."), strict=True)),
        schema={"fields": [{"name": name, "type": "STRING"} for name in re.findall(r"`(\w+)`", match[2])]},
        sourceUris=json.loads(options["uris"]),
        skipLeadingRows=int(options["skip_leading_rows"]),
        allowJaggedRows=options["allow_jagged_rows"] == "true",
        allowQuotedNewlines=options["allow_quoted_newlines"] == "true",
        writeDisposition="WRITE_TRUNCATE",
    )
    return load.run(interpreter.cursor, job, None)


# 3. A STRUCT's fields do not inherit names from column references or from another CASE branch.


def build_named_struct(names, values):
    fields = zip(map(exp.to_identifier, names), values, strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=name, expression=value) for name, value in fields])


@register_rewrite
def name_struct_fields(tree):
    for struct in list(tree.find_all(exp.Struct)):
        for field in struct.expressions:
            if isinstance(field, exp.Column) and not isinstance(struct.parent, exp.Cast):
                field.replace(exp.PropertyEQ(this=field.this.copy(), expression=field.copy()))
    for case in list(tree.find_all(exp.Case)):
        first, *others = [*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default")]
        for other in others:
            if isinstance(first, exp.Struct) and isinstance(other, exp.Tuple):
                other.replace(
                    build_named_struct([field.name for field in first.expressions], other.expressions)
                )


# 4. UNNEST with no alias does not expand a STRUCT's fields into columns.


@register_rewrite
def expand_unnested_structs(tree):
    for unnest in tree.find_all(exp.Unnest):
        if isinstance(unnest.parent, exp.From | exp.Join) and not unnest.args.get("alias"):
            unnest.set("explode_array", True)


# 5. ARRAY_AGG with a LIMIT drops IGNORE NULLS.


@register_rewrite
def restore_ignore_nulls(tree):
    for ignore_nulls in list(tree.find_all(exp.IgnoreNulls)):
        if isinstance(ignore_nulls.this, exp.ArrayAgg) and isinstance(
            limit := ignore_nulls.this.this, exp.Limit
        ):
            is_not_null = limit.this.this.copy().is_(exp.null()).not_()
            values = exp.Filter(this=exp.ArrayAgg(this=limit.this), expression=exp.Where(this=is_not_null))
            ignore_nulls.replace(exp.func("list_slice", values, exp.Literal.number(1), limit.expression))


# 6. A procedure's arguments are split at the commas inside STRUCT<...> too.


@patch_function(script.Parser, "arguments")
def rejoin_struct_arguments(split, parser):
    arguments = []
    for text, _ in split(parser):
        is_open = arguments and len(re.findall("ARRAY<|STRUCT<", arguments[-1])) > arguments[-1].count(">")
        arguments.append(f"{arguments.pop()}, {text}" if is_open else text)
    return [(text, None) for text in arguments]


# 7. A handler inside a handler overwrites the outer one's error.


@patch_function(script.Interpreter, "block")
def restore_outer_error(run, interpreter, statement):
    outer = {name: value for name, value in interpreter.context.system.items() if name.startswith("error.")}
    run(interpreter, statement)
    interpreter.context.system |= outer


# 8. SET (a, b) = (SELECT AS STRUCT ...) assigns only the first variable.


@patch_function(script.Interpreter, "set")
def assign_tuple(assign, interpreter, statement):
    match = re.fullmatch(r"SET \((.+?)\) = \(\s*((?:WITH|SELECT) .*)\)", statement.text, re.S)
    if not match:
        return assign(interpreter, statement)
    [select] = script.parse(match[2])
    select.set("kind", None)
    return interpreter.into(select, re.findall(r"\w+", match[1]))


logging.getLogger("sqlglot").setLevel(logging.ERROR)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
