"""`loaders meteologica`, from the fake SFTP and FTPS servers to DM."""

import os
import socket
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial

import paramiko
import pytest

from sandbox.ftps import serve_ftps
from sandbox.samples.meteologica import generate_forecast, write_month
from sandbox.sftp import serve_sftp

FACT = "DM.FACT_energy_price_forecast"
MONDAY = datetime(2024, 6, 3, 5, 33, tzinfo=UTC)
TUESDAY = MONDAY + timedelta(days=1)
PROTOCOLS = pytest.mark.parametrize("serve", [serve_sftp, serve_ftps], ids=["sftp", "ftps"])


@pytest.fixture
def serve():
    return serve_sftp


@pytest.fixture
def server(project, serve):
    with serve(project.temp_directory) as fake_server:
        yield fake_server


def run_loader(project, server, *arguments, exit_code=0, **settings):
    overrides = {f"OCEAN_METEOLOGICA_{key.upper()}": str(value) for key, value in settings.items()}
    return project.run_loaders(
        "meteologica", *arguments, env=server.get_variables("meteologica") | overrides, exit_code=exit_code
    )


def upload_file(project, name, text, age=timedelta(minutes=10)):
    path, modified_at = project.write_input(name, text), time.time() - age.total_seconds()
    os.utime(path, (modified_at, modified_at))
    return path


def generate_day(country="France", issued_at=MONDAY):
    return generate_forecast(country, issued_at, days=1)


def query_source_names(project):
    return project.query_column("SELECT source_name FROM STG.V_batches ORDER BY landed_at")


@PROTOCOLS
def test_all_six_feeds_load_over_one_connection_idempotently(project, server):
    files = write_month(project.temp_directory, date(2024, 11, 5), issues=3, days=2)
    before = {file: file.read_bytes() for file in files}

    first = run_loader(project, server, "--run")

    assert server.login_count == 1
    assert project.query_rows(f"SELECT country, COUNT(*) FROM {FACT} GROUP BY country ORDER BY country") == [
        ("DE", 144),
        ("ES", 144),
        ("FR", 144 + 49),
        ("IT", 143),
    ]
    ensembles = "ODS.ODS_MET_0000_F005_F_H_meteologica_spain_ens"
    assert project.query_rows(f"SELECT COUNT(DISTINCT series), COUNT(*) FROM {ensembles}") == [
        (54, 3 * 48 * 54)
    ]
    assert project.query_rows("SELECT feed, line, value FROM STG.rejected_rows") == [
        ("meteologica_italy", 20, "#VALUE!")
    ]
    assert "rejected 1 row" in first.stderr
    logged = project.query_column("SELECT COUNT(*) FROM STG.log_tables")

    assert run_loader(project, server, "--run").output == ""
    assert sorted(server.downloads) == sorted(file.name for file in files)
    assert project.query_column("SELECT COUNT(*) FROM STG.log_tables") == logged
    assert project.query_rows("SELECT COUNT(*), COUNTIF(new_batches = 0) FROM STG.feed_checks") == [(12, 6)]
    assert {file: file.read_bytes() for file in project.temp_directory.iterdir()} == before


def test_dst_days_and_quarter_hours_load_completely(project, server):
    generate_forecast("France", datetime(2024, 3, 30, 6, tzinfo=UTC), days=1).write(project.temp_directory)
    generate_forecast("France", datetime(2024, 10, 26, 6, tzinfo=UTC), days=1).write(project.temp_directory)
    generate_forecast("France", datetime(2025, 10, 25, 6, tzinfo=UTC), days=1, minutes=15).write(
        project.temp_directory
    )

    run_loader(project, server, "meteologica_france", "--run")

    assert project.query_rows(f"""
        SELECT DATE(period_start, 'Europe/Paris') AS day, COUNT(DISTINCT period_start),
          SUM(TIMESTAMP_DIFF(period_end, period_start, MINUTE))
        FROM {FACT} GROUP BY day ORDER BY day
    """) == [(date(2024, 3, 31), 23, 1380), (date(2024, 10, 27), 25, 1500), (date(2025, 10, 26), 100, 1500)]


def test_corrected_file_with_the_same_name_replaces_its_issue(project, server):
    file = generate_day()
    file.write(project.temp_directory)
    run_loader(project, server, "meteologica_france", "--run")

    upload_file(project, file.name, "".join(file.text.splitlines(True)[:7]).rpartition(",")[0] + ",-0.40\n")
    run_loader(project, server, "meteologica_france", "--run")

    assert project.query_column(f"SELECT price FROM {FACT}") == [Decimal("-0.4")]


def test_late_issue_is_added_but_is_not_the_latest(project, server):
    generate_forecast("France", TUESDAY, days=1).write(project.temp_directory)
    run_loader(project, server, "meteologica_france", "--run")

    generate_forecast("France", MONDAY, days=2).write(project.temp_directory)
    run_loader(project, server, "meteologica_france", "--run")

    by_issue = "SELECT issued_at, COUNT(*) FROM {} GROUP BY issued_at ORDER BY issued_at"
    assert project.query_rows(by_issue.format(FACT)) == [(MONDAY, 48), (TUESDAY, 24)]
    assert project.query_rows(by_issue.format("DM.V_FACT_energy_price_forecast_latest")) == [
        (MONDAY, 24),
        (TUESDAY, 24),
    ]


def test_batch_landed_before_a_column_was_added_still_loads(project, server):
    generate_day().write(project.temp_directory)
    run_loader(project, server, "meteologica_france")
    project.edit_file(
        "sql/tables/*/ODS/*france.sql", "  meta_run_id", "  content_name STRING,\n  meta_run_id"
    )
    project.apply_changes()
    generate_day(issued_at=TUESDAY).write(project.temp_directory)

    run_loader(project, server, "meteologica_france", "--run")

    assert project.query_rows("""
        SELECT content_name, COUNT(*) FROM ODS.ODS_MET_0000_F001_F_H_meteologica_france
        GROUP BY content_name ORDER BY content_name
    """) == [(None, 24), ("France power price forecast", 24)]
    assert project.query_column(f"SELECT COUNT(*) FROM {FACT}") == [48]


def test_touched_file_is_downloaded_once_more_without_a_new_batch(project, server):
    file = generate_day()
    file.write(project.temp_directory)
    run_loader(project, server)
    upload_file(project, file.name, file.text)

    assert run_loader(project, server).output == run_loader(project, server).output == ""
    assert server.downloads == [file.name] * 2
    assert query_source_names(project) == [file.name]


def test_manual_correction_is_not_overridden_by_the_server_file(project, server):
    file = generate_day()
    file.write(project.temp_directory)
    run_loader(project, server)
    project.land_file("meteologica_france", file.text.replace("EUR", "GBP"), name=f".corrected/{file.name}")

    assert run_loader(project, server).output == ""
    assert len(query_source_names(project)) == 2


@pytest.mark.parametrize(
    ("truncate", "age", "message"),
    [
        (lambda text: "".join(text.splitlines(True)[:15]), timedelta(seconds=5), "must be 60 s old"),
        (lambda text: text[:-20], timedelta(hours=1), "middle of a row"),
        (lambda text: text[:-2], timedelta(hours=1), "middle of a row"),
        (lambda text: text.rpartition(",")[0] + ",", timedelta(hours=1), "middle of a row"),
        (lambda text: text[:50], timedelta(hours=1), "middle of a row"),
        (lambda text: "", timedelta(hours=1), "is empty"),
    ],
    ids=["young", "in a time", "in a price", "before a price", "in the preamble", "empty"],
)
def test_partial_upload_is_deferred_until_complete(project, server, truncate, age, message):
    file = generate_day()
    upload_file(project, file.name, truncate(file.text), age)

    assert message in run_loader(project, server).stderr
    assert query_source_names(project) == []

    upload_file(project, file.name, file.text.rstrip("\n"))
    assert "24 rows" in run_loader(project, server).stdout


def test_abandoned_partial_upload_fails_by_name(project, server):
    upload_file(project, generate_day().name, generate_day().text[:-20], timedelta(days=2))

    assert (
        f"{generate_day().name}: it ends in the middle of a row"
        in run_loader(project, server, exit_code=1).stderr
    )


@PROTOCOLS
def test_file_that_grows_during_download_is_deferred(project, server):
    upload_file(project, generate_day().name, "".join(generate_day().text.splitlines(True)[:15]))
    server.on_download = lambda path: path.write_text(generate_day().text)

    assert "changed during the download" in run_loader(project, server).stderr
    assert query_source_names(project) == []


@PROTOCOLS
def test_truncated_transfer_fails_only_that_file(project, server):
    truncated, complete = (
        generate_day().write(project.temp_directory),
        generate_day(issued_at=TUESDAY).write(project.temp_directory),
    )
    server.truncated_names.add(truncated.name)

    assert f"{truncated.name}: 127.0.0.1" in run_loader(project, server, exit_code=1).stderr
    assert query_source_names(project) == [complete.name]

    server.truncated_names.clear()
    run_loader(project, server)
    assert query_source_names(project) == [complete.name, truncated.name]


@PROTOCOLS
def test_stalled_transfer_times_out_and_other_files_land(project, server):
    stalled, other = (
        generate_day().write(project.temp_directory),
        generate_day("Italy").write(project.temp_directory),
    )
    server.stalled_names.add(stalled.name)

    assert "timed out after 1 s" in run_loader(project, server, timeout_seconds=1, exit_code=1).stderr
    assert query_source_names(project) == [other.name]


def test_consecutive_timeouts_abort_the_run(project, server):
    server.stalled_names.update(
        generate_day(issued_at=MONDAY + timedelta(n)).write(project.temp_directory).name for n in range(9)
    )

    assert run_loader(project, server, timeout_seconds=0.5, exit_code=1).stderr.count("timed out") <= 3
    assert project.query_column("SELECT status FROM STG.feed_checks") == ["ERROR"] * 6


@pytest.mark.parametrize("scheme", ["sftp", "ftps"])
def test_server_without_greeting_times_out(project, server, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://ocean@127.0.0.1:{silent.getsockname()[1]}/"
        assert (
            "timed out after 0.2 s"
            in run_loader(project, server, url=url, timeout_seconds=0.2, exit_code=1).stderr
        )


def test_file_with_unknown_layout_fails_by_name_and_others_load(project, server):
    generate_day().write(project.temp_directory)
    upload_file(project, "France_invoice.csv", "number,total\n17,250.00\n")
    upload_file(project, "France_load.csv", generate_day().text.replace(",forecast\n", ",perc50\n"))

    errors = run_loader(project, server, "meteologica_france", "--run", exit_code=1).stderr

    assert "France_invoice.csv: none of its first 100 rows is a header" in errors
    assert "France_load.csv: has no column forecast, but perc50" in errors
    assert project.query_column(f"SELECT COUNT(*) FROM {FACT}") == [24]
    [message] = project.query_column("SELECT message FROM STG.log_tables WHERE meta_status = 'ERROR'")
    assert "France_invoice.csv" in message


@PROTOCOLS
def test_wrong_password_is_not_retried_and_is_redacted(project, server):
    result = run_loader(project, server, password="hunter2", exit_code=1)

    assert "rejected the login of ocean" in result.stderr
    assert "OCEAN_METEOLOGICA_PASSWORD" in result.stderr
    assert server.login_count == 1
    messages = project.query_column("SELECT message FROM STG.log_tables WHERE meta_status = 'ERROR'")
    assert len(messages) == 6
    assert "hunter2" not in result.output + "".join(messages)


@pytest.mark.parametrize(
    ("serve", "message"),
    [
        (partial(serve_sftp, wrong_key=True), "not the one in"),
        (partial(serve_ftps, wrong_key=True), "is not trusted"),
    ],
)
def test_untrusted_server_never_receives_the_password(project, server, message):
    assert message in run_loader(project, server, exit_code=1).stderr
    assert server.login_count == 0


def test_unknown_host_error_prints_a_valid_known_hosts_line(project, server):
    known_hosts = project.write_input(".known_hosts", "")
    error = run_loader(project, server, known_hosts=known_hosts, exit_code=1).stderr
    assert server.login_count == 0

    known_hosts.write_text(error[error.index("[127.0.0.1]") :].splitlines()[0])
    run_loader(project, server, known_hosts=known_hosts)


def test_password_is_read_from_a_file_and_rejected_in_the_url(project, server):
    run_loader(
        project,
        server,
        password="",
        password_file=project.write_input(".secret", server.settings["password"] + "\n"),
    )

    error = run_loader(
        project, server, url=server.settings["url"].replace("@", ":hunter2@"), exit_code=1
    ).stderr
    assert "contains a password" in error
    assert "hunter2" not in error


@pytest.mark.parametrize("serve", [serve_sftp, serve_ftps, partial(serve_ftps, mlsd=False)])
def test_subdirectories_are_searched_and_special_characters_are_preserved(project, server):
    name = "France/Power Price/it's `${env}` %s*\x1b[2J é..1.csv"
    upload_file(project, name, generate_day().text)
    upload_file(project, "France/next.csv.part", generate_day().text)
    upload_file(project, "a line\nbreak in.txt", "")

    assert "%s*\\x1b[2J é" in run_loader(project, server, "--dry-run").stdout
    run_loader(project, server)
    run_loader(project, server)

    assert query_source_names(project) == [name]
    assert len(server.downloads) == 2
    assert project.list_bucket_files()[0].name.endswith("_it_s_env_s_2J__1.csv")


@PROTOCOLS
def test_non_utf8_file_name_does_not_fail_the_listing(project, server, monkeypatch):
    describe = paramiko.SFTPAttributes.from_stat
    monkeypatch.setattr(
        paramiko.SFTPAttributes, "from_stat", lambda status, name="": describe(status, os.fsencode(name))
    )
    monkeypatch.setattr("sandbox.ftps.TLS_FTPHandler.unicode_errors", "surrogateescape")
    upload_file(project, os.fsdecode("Léeme.txt".encode("cp1252")), "")
    upload_file(project, "France.csv", generate_day().text)

    run_loader(project, server, "meteologica_france")

    assert query_source_names(project) == ["France.csv"]


@PROTOCOLS
def test_missing_directory_is_named_in_the_error(project, server):
    assert (
        "list the directory /gone"
        in run_loader(project, server, url=server.settings["url"] + "gone", exit_code=1).stderr
    )


def test_unmatched_file_is_assigned_by_content_name_or_reported(project, server):
    upload_file(project, "20240603.csv", generate_day("Italy").text)
    upload_file(project, "Germany.csv", generate_day("Germany").text)
    notes = upload_file(project, "notes.csv", "Call us.\n")

    assert "no feed takes notes.csv," in run_loader(project, server, "meteologica_italy").stderr
    assert project.query_rows("SELECT feed, source_name FROM STG.batches") == [
        ("meteologica_italy", "20240603.csv")
    ]

    notes.unlink()
    downloads = list(server.downloads)
    assert run_loader(project, server, "meteologica_italy").output == ""
    assert server.downloads == downloads
