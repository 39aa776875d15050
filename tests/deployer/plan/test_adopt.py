LIVE = r"""
CREATE SCHEMA DM;
CREATE TABLE DM.t (
  id INT64 NOT NULL OPTIONS (description = "It's\nthe key"), `order` STRING(5) DEFAULT 'x',
  at_ TIMESTAMP, parts ARRAY<STRUCT<n NUMERIC(5, 2) OPTIONS (description = 'N'), `from` DATE>>,
  PRIMARY KEY (id) NOT ENFORCED
) PARTITION BY DATE(at_) CLUSTER BY id OPTIONS (description = 'T', partition_expiration_days = 30);
CREATE FUNCTION DM.t(x INT64) RETURNS STRING AS (CONCAT('gs://${shop_bucket}/', CAST(x AS STRING)));
CREATE FUNCTION DM.same(x ANY TYPE) AS (x);
CREATE TABLE FUNCTION DM.above(p_id INT64) AS SELECT id FROM `${shop}`.DM.t WHERE id > p_id;
CREATE VIEW DM.v OPTIONS (description = 'V') AS SELECT id, -- why
  DM.t(id) AS uri FROM `${shop}.DM.t`;
CREATE VIEW DM.listed (a OPTIONS (description = 'A')) AS SELECT 1 AS n;
CREATE VIEW DM.renamed (a) AS SELECT 1 AS n;
CREATE PROCEDURE DM.p(p_id INT64, OUT p_n INT64) BEGIN SET p_n = (SELECT COUNT(*) FROM DM.v); END;
"""


def test_adopted_files_give_an_empty_plan_and_build_another_environment(project):
    project.query_records(LIVE)
    assert len(project.run_deploy("adopt", "shop.DM").stdout.splitlines()) == 8
    assert project.run_deploy("plan").stdout == "No changes: local matches the files.\n"
    assert "local" not in project.run_deploy("render", "--env", "prod").stdout
    project.run_deploy("apply", "--env", "prod", "--yes")
    assert (
        project.run_deploy("sql", "--env", "prod", "--format", "csv", "SELECT * FROM DM.renamed").stdout
        == "a\n1\n"
    )
    assert "Nothing to adopt" in project.run_deploy("adopt", "shop.DM").stdout


def test_an_existing_file_gains_columns_only_on_request(project):
    project.query_records(
        "CREATE SCHEMA DM; CREATE TABLE DM.t (a INT64, old INT64, extra DATE NOT NULL, more STRING)"
    )
    file = project.write_table(
        "t", "(\n  a INT64,\n  b INT64  -- renamed from old\n)\nOPTIONS (description = '${env}')"
    )
    original = file.read_text()
    assert "deploy adopt shop.DM --columns" in project.run_deploy("apply", exit_code=1).stderr
    project.run_deploy("adopt", "shop.DM")
    assert file.read_text() == original
    assert "added extra, more" in project.run_deploy("adopt", "shop.DM", "--columns").stdout
    assert file.read_text() == original.replace(
        "  -- renamed from old\n", ",  -- renamed from old\n  extra DATE,\n  more STRING\n"
    )
    project.apply_changes()


def test_placeholder_syntax_in_a_live_string_is_escaped(project):
    project.query_records("CREATE SCHEMA DM; CREATE VIEW DM.v AS SELECT '$${env}' /* ${x} */ AS s")
    project.run_deploy("adopt", "shop.DM")
    assert "'$${env}' /* ${x} */" in (project.root / "sql/views/shop/DM/v.sql").read_text()
    project.run_deploy("plan", "--exit-code")
    assert project.query_records("SELECT s FROM DM.v") == [{"s": "${env}"}]


def test_invalid_dataset_names_are_reported(project):
    project.query_records("CREATE SCHEMA DM")
    assert "Did you mean DM?" in project.run_deploy("adopt", "shop.dm", exit_code=1).stderr
    assert "Name a domain and a dataset" in project.run_deploy("adopt", "DM", exit_code=2).stderr
