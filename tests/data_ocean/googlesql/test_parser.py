"""Source spans, statement headers, error classes and the type parser."""

import random

import pytest

from data_ocean.errors import SqlError, SqlSyntaxError
from data_ocean.googlesql import tree
from data_ocean.googlesql.fragments import get_body_fragment, iter_fragments
from data_ocean.googlesql.parser import (
    parse_ddl,
    parse_expression,
    parse_header,
    parse_script,
    parse_statement,
)
from data_ocean.googlesql.script import iter_statements
from data_ocean.googlesql.types import SCALARS, Type, make_array_type, parse_type
from deployer.project.references import find_references
from deployer.project.statements import parse_procedure_body

EXPRESSION_NODES = (tree.Operator, tree.Call, tree.Cast, tree.Subquery, tree.Literal, tree.FieldAccess)


def list_fragments(project_object):
    if project_object.kind != "procedure":
        return list(filter(None, [get_body_fragment(project_object.create)]))
    fragments = []
    for statement in iter_statements(parse_procedure_body(project_object)):
        fragments += iter_fragments(statement)
        if getattr(statement, "kind", None) == "CREATE":
            create = parse_ddl(project_object.sql, "p", statement.source.offset, statement.source.end)
            fragments += filter(None, [get_body_fragment(create)])
    return fragments


@pytest.fixture(scope="module")
def repository_fragments(repository_project):
    """The distinct queries, DML statements and expressions of this repository's SQL."""
    fragments = (fragment for item in repository_project.objects for fragment in list_fragments(item))
    return list({fragment.source.text: fragment for fragment in fragments}.values())


def test_spans_cover_the_source_text_of_nodes():
    sql = "UPDATE my-project.d.t AS t SET n = (a + 1) * f(b).c FROM d.u JOIN d.v ON x WHERE y IN (SELECT 1);"
    update = parse_statement(sql)
    [(column, value)] = update.assignments
    nodes = [update, update.target, column, value, *value.operands, update.source, update.where.query]
    assert [sql[node.span] for node in nodes] == [
        sql[:-1],
        "my-project.d.t AS t",
        "n",
        "(a + 1) * f(b).c",
        "(a + 1)",
        "f(b).c",
        "d.u JOIN d.v ON x",
        "SELECT 1",
    ]


def test_text_of_a_span_parses_to_an_equal_node(repository_fragments):
    node_count = 0
    for fragment in repository_fragments[::10]:
        for node in tree.walk(fragment.parse(), subqueries=True):
            if node.span and isinstance(node, (tree.Query, *EXPRESSION_NODES)):
                parse = parse_statement if isinstance(node, tree.Query) else parse_expression
                assert parse(fragment.source.text[node.span]) == node
                node_count += 1
    assert node_count > 100


def test_reference_scanner_agrees_with_parser(repository_fragments):
    reference_count = 0
    for fragment in repository_fragments:
        expected = set()
        for node in tree.walk(fragment.parse(), subqueries=True):
            if isinstance(node, tree.TableReference) and isinstance(node.relation, tree.Path):
                expected.add((node.relation.names[-2:], False))
            elif isinstance(node, tree.Call):
                expected.add((node.path[node.path[0] == "SAFE" :][-2:], True))
        expected = {item for item in expected if len(item[0]) == 2 and item[0][0] != "INFORMATION_SCHEMA"}
        actual = {(item.name[1:], item.is_routine) for item in find_references(fragment.source.text, "p")}
        assert actual == expected, fragment.source.text
        reference_count += len(actual)
    assert reference_count > 100


@pytest.mark.parametrize(
    ("sql", "verb", "name"),
    [
        ("INSERT INTO my-project.d.t (n) VALUES (1)", "INSERT", "my-project.d.t"),
        ("INSERT data SELECT 1", "INSERT", "data"),
        ("DELETE FROM temp WHERE TRUE", "DELETE", "temp"),
        ("MERGE /* INTO d.x */ `d`.t USING d.u ON TRUE", "MERGE", "p.d.t"),
        ("TRUNCATE TABLE _SESSION.t", "TRUNCATE", "t"),
        ("CREATE OR REPLACE TABLE FUNCTION d.f() AS SELECT 1", "CREATE", "p.d.f"),
        ("DROP PROCEDURE IF EXISTS d.f", "DROP", "p.d.f"),
        ("LOAD DATA OVERWRITE TEMP TABLE t FROM FILES ()", "LOAD DATA", "t"),
    ],
)
def test_header_gives_verb_and_target(sql, verb, name):
    header, target = parse_header(sql, "p")
    assert (header.verb, str(target.name)) == (verb, name)


def test_query_has_no_header():
    assert parse_header("SELECT * FROM d.t", "p") is None


@pytest.mark.parametrize(
    ("sql", "error_class"), [("SELECT 1 +", SqlSyntaxError), ("SELECT 99999999999999999999", SqlError)]
)
def test_fragment_error_keeps_its_class_and_has_an_absolute_position(sql, error_class):
    [_, statement] = parse_script(f"SELECT 0;\n\n{sql}")
    [fragment] = iter_fragments(statement)
    with pytest.raises(SqlError) as raised:
        fragment.parse()
    assert (type(raised.value), raised.value.line) == (error_class, 3)


def generate_type(rng, max_depth):
    if max_depth and rng.random() < 0.5:
        names = rng.choices(["", "a", "select", "a b"], k=rng.randrange(4))
        data_type = Type("STRUCT", fields=tuple((name, generate_type(rng, max_depth - 1)) for name in names))
    else:
        data_type = rng.choice([*SCALARS.values(), Type("NUMERIC", parameters=(5, 2))])
    return make_array_type(data_type) if rng.random() < 0.3 else data_type


def test_type_round_trips_through_its_sql():
    rng = random.Random(1)
    for _ in range(300):
        data_type = generate_type(rng, max_depth=4)
        assert parse_type(str(data_type)) == data_type
