import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from loaders import landing
from loaders.settings import Settings
from loaders.sources.postgres import build_connection_options


@pytest.fixture
def database(postgres, monkeypatch):
    for name, value in postgres.get_variables().items():
        monkeypatch.setenv(name, value)
    with postgres.connect() as connection:
        connection.execute("""
            DROP SCHEMA public CASCADE; CREATE SCHEMA public;
            ALTER DATABASE postgres SET DateStyle = 'SQL, MDY';
            ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo';
            CREATE TABLE meteo_values (value float8, curve_id text, observed_at timestamptz);
            INSERT INTO meteo_values VALUES (-1.125, '007', '2024-02-01 00:00Z');
            CREATE TABLE "Hubs" (hub text, commodity text, country text, currency text);
            INSERT INTO "Hubs" VALUES ('TTF', E'gas, "dry"\\nand wet', '', NULL);
        """)
        yield connection


@pytest.fixture
def two_tables(project):
    project.edit_file("config/feeds/irm_hubs.toml", 'source = "sheets"', 'source = "postgres"')
    project.edit_file("config/feeds/irm_hubs.toml", 'tab = "Hubs"', 'table = "Hubs"')


def query_batches(project):
    return project.query_rows("SELECT feed, row_count FROM STG.V_batches ORDER BY landed_at")


def test_tables_load_once_regardless_of_server_defaults(project, database, two_tables):
    database.execute(
        "INSERT INTO meteo_values VALUES (NULL, '8', '2024-02-01Z'), ('NaN', '9', '2024-02-01Z')"
    )
    project.run_loaders("postgres", "--run")
    project.run_loaders("postgres")
    instant = datetime(2024, 2, 1, tzinfo=UTC)
    assert project.query_rows("SELECT curve_id, observed_at, value FROM DM.FACT_meteo_data ORDER BY 1") == [
        ("007", instant, Decimal("-1.125")),
        ("8", instant, None),
    ]
    assert project.query_rows("SELECT value FROM STG.rejected_rows") == [("NaN",)]
    assert project.query_rows("SELECT commodity, country, currency FROM DM.DIM_irm_hubs") == [
        ('gas, "dry"\nand wet', None, None)
    ]
    assert len(query_batches(project)) == 2


def test_all_tables_are_read_from_one_snapshot(project, database, two_tables, monkeypatch):
    import psycopg

    def store_while_others_write(*arguments, store=landing.store_extract):
        database.execute("INSERT INTO meteo_values VALUES (2, 'late', now()); SET lock_timeout = 20")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            database.execute("TRUNCATE meteo_values")
        return store(*arguments)

    monkeypatch.setattr(landing, "store_extract", store_while_others_write)
    project.run_loaders("postgres")
    assert query_batches(project) == [("irm_hubs", 1), ("vendohm_meteo_values", 1)]


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ("", 'relation "Hubs" does not exist'),
        (
            """CREATE VIEW "Hubs" AS
            SELECT 1 / (5000 - n) AS hub, '' AS commodity, '' AS country, '' AS currency
            FROM generate_series(1, 9000) AS n""",
            "division by zero",
        ),
    ],
)
def test_failed_copy_lands_nothing_and_other_tables_load(project, database, two_tables, replacement, message):
    database.execute(f'DROP TABLE "Hubs"; {replacement}')
    assert message in project.run_loaders("postgres", exit_code=1).stderr
    assert query_batches(project) == [("vendohm_meteo_values", 1)]


def test_wrong_password_is_reported_and_redacted(project, database, monkeypatch):
    monkeypatch.setenv("OCEAN_POSTGRES_PASSWORD", "not-this-one")
    error = project.run_loaders("postgres", exit_code=1).stderr
    assert "password authentication failed" in error and "not-this-one" not in error


def test_malformed_url_is_not_quoted(project, database, monkeypatch):
    monkeypatch.setenv("OCEAN_POSTGRES_URL", "postgresql://user:50%off@127.0.0.1/db")
    error = project.run_loaders("postgres", exit_code=1).stderr
    assert "must look like" in error and "off" not in error


def test_remote_host_defaults_to_verify_full(repository_project, postgres, monkeypatch):
    monkeypatch.setenv("PGHOST", "db.invalid")
    for address, mode in [
        ("db.invalid/x", "verify-full"),
        ("/x", "verify-full"),
        ("localhost/x", "prefer"),
        ("db.invalid/x?sslmode=require", "require"),
    ]:
        monkeypatch.setenv("OCEAN_POSTGRES_URL", f"postgresql://{address}")
        assert (
            build_connection_options(Settings(repository_project.environment, "postgres"))["sslmode"] == mode
        )


def test_missing_psycopg_prints_the_install_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "psycopg[binary]" in project.run_loaders("postgres", exit_code=1).stderr


def test_missing_root_certificate_names_ca_file(project, postgres, database, monkeypatch, tmp_path):
    monkeypatch.setenv("PGSSLROOTCERT", str(tmp_path / "root.crt"))
    monkeypatch.setenv("OCEAN_POSTGRES_URL", f"{postgres.url}?sslmode=verify-full")
    error = project.run_loaders("postgres", exit_code=1).stderr
    assert "root certificate file" in error and "Set OCEAN_POSTGRES_CA_FILE" in error
    assert "OCEAN_POSTGRES_PASSWORD" not in error
    monkeypatch.setenv("OCEAN_POSTGRES_CA_FILE", str(postgres.ca_file))
    project.run_loaders("postgres")
    assert query_batches(project) == [("vendohm_meteo_values", 1)]
