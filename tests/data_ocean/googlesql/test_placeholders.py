from random import Random

import pytest

from data_ocean.googlesql.placeholders import escape_placeholders, substitute_placeholders


def render(sql):
    return substitute_placeholders(sql, lambda match: match[1].upper())


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT '${a}' FROM `${b}.d.t`", "SELECT 'A' FROM `B.d.t`"),
        ("${a} -- ${b}\n${c} # ${d}\n/* ${e}\n${f} */ ${g}", "A -- ${b}\nC # ${d}\n/* ${e}\n${f} */ G"),
        ("'-- ${a}', \"# ${b}\", 'gs://x/*', ${c}, '*/'", "'-- A', \"# B\", 'gs://x/*', C, '*/'"),
        ("-- it's\n'${a}'", "-- it's\n'A'"),
        ("'''\n-- ${a}\n'''", "'''\n-- A\n'''"),
        ("`a--b`.${c}", "`a--b`.C"),
        ("'$${a} ${b} $$${c} $$'", "'${a} B $${c} $$'"),
        ("-- $${a}", "-- $${a}"),
    ],
)
def test_placeholders_are_substituted_unless_commented_or_escaped(sql, expected):
    assert render(sql) == expected


def test_escaped_text_renders_to_the_original():
    random, fragments = Random(1), ["$", "${a}", "${", "}", "'", "--", "/*", "*/", "\n", "`", " "]
    for _ in range(2000):
        sql = "".join(random.choices(fragments, k=random.randrange(10)))
        assert render(escape_placeholders(sql)) == sql
