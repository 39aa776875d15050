import pytest

from data_ocean.config.environment import load_environment
from deployer.project import read_project
from deployer.project.references import find_references


def read_definitions(project):
    return read_project(load_environment("local", project.root))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT 1 FROM `p-1.d.a` JOIN `p-1`.d.b ON TRUE, p-1.d.c", "p-1.d.a p-1.d.b p-1.d.c"),
        ("SELECT 1 FROM d.a, `d.b` AS x LEFT JOIN `d`.`c` USING (k), d . e", "p.d.a p.d.b p.d.c p.d.e"),
        ("SELECT d.a, d.b FROM d.c AS d WHERE d.e IN (d.f, d.g) ORDER BY d.h, d.i", "p.d.c"),
        (
            "SELECT 1 FROM (d.a JOIN d.b ON IF(x.y, x.z, x.w)), (SELECT x.u, x.v FROM d.c)",
            "p.d.a p.d.b p.d.c",
        ),
        ("SELECT 1 FROM d.a JOIN d.b ON CASE WHEN x.y THEN x.z END, d.c", "p.d.a p.d.b p.d.c"),
        ("SELECT EXTRACT(DAY FROM x.y), x.a IS NOT DISTINCT FROM x.b, x.c FROM d.a", "p.d.a"),
        ("SELECT 'FROM d.x', r'''\nFROM d.y''' -- FROM d.z\n/* FROM d.w */ FROM # d.v\n d.a", "p.d.a"),
        (
            "SELECT d.f(1), SAFE.d.g(2), SAFE.PARSE_DATE(a, b), NET.HOST(u) FROM d.t(3)",
            "p.d.f() p.d.g() p.d.t()",
        ),
        ("INSERT INTO d.a (n) SELECT 1; INSERT d.b (n) VALUES (x.y); CALL d.c()", "p.d.a p.d.b p.d.c()"),
        ("UPDATE d.a SET x.y = 1, x.z = 2 FROM d.b WHERE TRUE; DELETE d.c WHERE TRUE", "p.d.a p.d.b p.d.c"),
        ("MERGE d.a USING d.b ON x.k WHEN MATCHED THEN UPDATE SET n = x.n, m = x.m", "p.d.a p.d.b"),
        ("TRUNCATE TABLE d.a; LOAD DATA OVERWRITE d.b (n STRING) FROM FILES (uris = x.y)", "p.d.a p.d.b"),
        ("SELECT 1 FROM d.INFORMATION_SCHEMA.TABLES, UNNEST([x.a, x.b])", ""),
    ],
)
def test_references_exclude_columns_strings_and_comments(sql, expected):
    actual = [f"{reference.name}{'()' * reference.is_routine}" for reference in find_references(sql, "p")]
    assert actual == expected.split()


def test_an_array_of_a_joined_table_is_no_reference(project):
    project.write_view("v", "SELECT item FROM RAW.orders AS o, o.items AS item")
    assert list(map(str, read_definitions(project).objects[0].references)) == ["acme-shop-local.RAW.orders"]


def test_all_errors_are_reported_together_with_locations(project):
    project.write_view("a", "SELECT * FROM `${shop}.DM.b`")
    project.write_view("b", "SELECT * FROM DM.a")
    project.write_view("c", "SELECT '${shopp}',\n  '${other}'")
    project.write_table("d", "(n INTEGR)")
    project.write_table("e", "(n INT64);\nDROP TABLE DM.d")
    project.write_table("f", "AS SELECT 1 AS n")
    project.write_file("sql/views/shop/DM/g.sql", "CREATE VIEW DM.G AS SELECT 1 AS n")
    project.write_file("sql/views/shop/DM/h.sql", "CREATE TABLE DM.h (n INT64)")
    project.write_file("sql/views/shop/DM/i.sql", "CREATE VIEW DM.i AS SELECT 'é' AS n".encode("cp1252"))
    project.write_file("sql/views/shop/DM/j.sql", "DROP VIEW DM.j")
    project.write_file("sql/views/shop/k.sql", "")
    project.write_file("sql/views/shopp/DM/l.sql", "")
    project.write_table("m", "(n INT64)")
    project.write_view("m", "SELECT 1 AS n")
    project.write_file("config/feeds/n.toml", "domain = 'shop'\ntable = \n")
    project.write_file("config/feeds/o.toml", "domain = 'shop'\n# snapshoot\n  snapshoot = true\n")
    expected = [
        ("config/feeds/n.toml:2:9", "not valid TOML"),
        ("config/feeds/o.toml:3:3", "Did you mean snapshot?"),
        ("sql/tables/shop/DM/d.sql:1:32", "Did you mean INTEGER?"),
        ("sql/tables/shop/DM/e.sql:2:1", "Expected the end of the statement"),
        ("sql/tables/shop/DM/f.sql:1:1", "declares no columns"),
        ("sql/views/shop/DM/a.sql:2:15", "cycle: DM.a > DM.b > DM.a"),
        ("sql/views/shop/DM/c.sql:2:9", "Did you mean shop?"),
        ("sql/views/shop/DM/c.sql:3:4", "unknown placeholder ${other}"),
        ("sql/views/shop/DM/g.sql:1:1", "Write `${shop}.DM.g`"),
        ("sql/views/shop/DM/h.sql:1:1", "Move the file to sql/tables/shop/DM/h.sql"),
        ("sql/views/shop/DM/i.sql:1:1", "Save it as UTF-8"),
        ("sql/views/shop/DM/j.sql:1:1", "holds one CREATE"),
        ("sql/views/shop/DM/m.sql:1:1", "also defined by sql/tables/shop/DM/m.sql"),
        ("sql/views/shop/k.sql:1:1", "Invalid path"),
        ("sql/views/shopp/DM/l.sql:1:1", "Did you mean shop?"),
    ]
    lines = project.run_deploy("apply", exit_code=1).stderr.removeprefix("Error: ").splitlines()
    assert [line.split(": ")[0] for line in lines] == [location for location, _ in expected]
    assert all(message in line for line, (_, message) in zip(lines, expected, strict=True))
    assert not (project.root / ".ocean").exists()


def test_bom_crlf_and_hidden_files_are_handled(project):
    project.write_file("sql/views/shop/DM/v.SQL", "\ufeff-- é\r\ncreate view DM.v as\r\nselect 1 as n -- end")
    project.write_file("sql/views/shop/DM/._v.sql", b"\x00\xff")
    project.write_file("sql/views/README.md", "Notes")
    assert project.run_deploy("render").stdout.splitlines()[1:] == [
        "-- é",
        "CREATE OR REPLACE VIEW DM.v as",
        "select 1 as n; -- end",
    ]


def test_render_substitutes_placeholders_and_sorts_topologically(project):
    project.write_view("a", "SELECT * FROM DM.z")
    project.write_file("sql/tables/shop/DM/z.sql", "CREATE OR REPLACE TABLE `${shop}.DM.z` (n INT64)")
    output = project.run_deploy("render", "--env", "prod").stdout
    assert output.index("TABLE IF NOT EXISTS `acme-shop-prod.DM.z`") < output.index("VIEW")
    for name in ("a", "DM.a", "dm.A", "shop.DM.a", "`${shop}.DM.a`", "sql/views/shop/DM/a.sql"):
        assert project.run_deploy("render", name).stdout.count("CREATE") == 1
    assert "Did you mean DM.a?" in project.run_deploy("render", "DM.aa", exit_code=2).stderr
