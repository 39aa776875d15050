"""What every loader shares: batches, the batch registry, the log and the command line."""

import gzip
import io
import re
import tempfile
from datetime import UTC, datetime

import pytest

from data_ocean.config.feeds import load_feed
from loaders import batch_registry, normalized_csv
from loaders.errors import SourceError
from loaders.extract import Extract
from loaders.landing import Landing
from loaders.readers.grid import CellGrid
from loaders.readers.table import find_feed_header, read_table
from loaders.reporter import ConsoleReporter
from loaders.sources import file
from warehouse import WarehouseError

A, B = "store_id,city\n1,Lyon\n", "store_id,city\n1,Oslo\n"
SALES = "store_id,sold_on,amount,note\n1,2024-01-31,5,\n"


def count_batches(project):
    return project.query_column("SELECT COUNT(*) FROM STG.V_batches")[0]


def add_event_to_all_batches(project, event):
    project.query_rows(f"""
        INSERT INTO STG.batch_events (feed, batch_id, event, recorded_at)
        SELECT feed, batch_id, '{event}', CURRENT_TIMESTAMP() FROM STG.batches
    """)


def run_landing(project, source, feed="sales"):
    landing = Landing(
        project.warehouse, [load_feed(feed, project.warehouse.environment)], ConsoleReporter(debug=True)
    )
    landing.load(source)
    landing.record()
    return landing


def test_original_is_archived_with_one_normalized_csv(project):
    original = gzip.compress(SALES.encode())
    result = project.land_file("sales", original, "--as-of", "2024-02-01T00:30+01:00", name="my export.gz")

    [(batch, uri)] = project.query_rows("SELECT batch_id, uri FROM STG.batches")
    archived, normalized = project.list_bucket_files()
    assert result.stdout == f"sales: landed batch {batch}, 1 row.\n"
    assert uri == project.bucket.get_uri(f"sales/sales_20240131_{batch}.csv")
    assert (archived.parent.name, archived.read_bytes()) == ("Archive", original)
    assert normalized.read_text() == (
        f"meta_batch_id,meta_source_line,store_id,sold_on,amount,note,meta_fault\n{batch},2,1,2024-01-31,5,,\n"
    )
    assert project.query_rows("""
        SELECT job_name, meta_step, meta_status, meta_num_lines
        FROM STG.run_jobs INNER JOIN STG.log_tables USING (meta_run_id)
    """) == [("sales", "Source to Bucket", "OK", 1)]


def test_snapshot_equal_to_the_latest_is_skipped_but_a_b_a_makes_three_batches(project):
    for name, content in [("a", A), ("copy of a", A), ("b", B), ("a", A), ("a", A)]:
        project.land_file("stores", content, name=name)
    assert project.query_column("SELECT source_name FROM STG.batches ORDER BY landed_at") == ["a", "b", "a"]
    assert count_batches(project) == 3


def test_snapshots_passed_together_are_not_landed_again_by_a_rerun(project):
    a, b, c = (
        project.write_input("a.csv", A),
        project.write_input("b.csv", B),
        project.write_input("c.csv", A + "2,Bern\n"),
    )
    for files in [(a, b), (a, b), (a, b, c), (a, b, c), (b, a)]:
        project.run_loaders("file", "stores", *files)
    landed = project.query_column("SELECT source_name FROM STG.V_batches ORDER BY landed_at")
    assert landed == ["a.csv", "b.csv", "c.csv", "b.csv", "a.csv"]


def test_backdated_snapshots_can_be_landed_again_as_current(project):
    files = project.write_input("a.csv", A), project.write_input("b.csv", B)
    project.land_file("stores", A + "2,Bern\n")
    for options in [("--as-of", "2024-01-01"), ("--as-of", "2024-01-01"), ()]:
        project.run_loaders("file", "stores", *files, *options)
    assert count_batches(project) == 5


def test_bucket_failure_stops_the_later_files_of_the_feed(project, monkeypatch):
    def fail_once(*_):
        patch.undo()
        raise WarehouseError("Service unavailable")

    files = project.write_input("a.csv", A), project.write_input("b.csv", B)
    with monkeypatch.context() as patch:
        patch.setattr(type(project.bucket), "put", fail_once)
        assert (
            "a.csv: Service unavailable" in project.run_loaders("file", "stores", *files, exit_code=1).stderr
        )
    assert count_batches(project) == 0


def test_only_the_last_batch_with_a_cursor_is_read_back(project):
    run_landing(project, lambda _: (Extract("api", b"", list, scope=hour, cursor=hour) for hour in "123"))
    [target] = run_landing(project, lambda _: []).targets
    assert [batch.cursor for batch in target.history.batches] == ["3"]


def test_recompressed_snapshot_is_a_duplicate(project):
    for compressed_at in (1, 2):
        project.land_file("stores", gzip.compress(A.encode(), mtime=compressed_at))
    assert count_batches(project) == 1


def test_backdated_snapshot_lands_once_and_does_not_block_equal_content_later(project):
    project.land_file("stores", B, "--as-of", "2024-02-01")
    project.land_file("stores", A, "--as-of", "2024-01-01")
    project.land_file("stores", A, "--as-of", "2024-01-01")
    project.land_file("stores", B)
    assert count_batches(project) == 2

    project.land_file("stores", A)
    assert count_batches(project) == 3


def test_months_land_again_only_if_another_load_has_replaced_one_of_them(project):
    two_months = "202401,1,5\n202402,1,6\n"
    for content in [two_months, "202403,1,7\n", two_months, "202402,1,9\n", two_months]:
        project.land_file("counts", content)
    scopes = project.query_column("SELECT scope FROM STG.V_batches ORDER BY landed_at")
    assert scopes == ["202401,202402", "202403", "202402", "202401,202402"]


def test_failed_batch_is_landed_again(project):
    project.land_file("sales", SALES)
    add_event_to_all_batches(project, "FAILED")
    project.land_file("sales", SALES)
    assert project.query_column("SELECT state FROM STG.V_batches ORDER BY landed_at") == ["FAILED", "PENDING"]


def test_discarded_file_is_skipped_with_a_warning(project):
    project.land_file("sales", SALES)
    [batch_id] = project.query_column("SELECT batch_id FROM STG.batches")
    add_event_to_all_batches(project, "DISCARDED")
    assert f"equals batch {batch_id}, which was discarded" in project.land_file("sales", SALES).stderr
    assert count_batches(project) == 1


def test_discarded_snapshot_lands_again_from_a_local_file(project):
    project.land_file("stores", A)
    add_event_to_all_batches(project, "DISCARDED")
    project.land_file("stores", A)
    assert count_batches(project) == 2


@pytest.mark.parametrize("state", ["DISCARDED", "REVERTED"])
@pytest.mark.parametrize(
    ("feed", "first_day", "second_day", "expected_count"),
    [("stores", None, None, 1), ("stores", 1, 1, 1), ("stores", 1, 2, 2), ("sales", 1, 2, 1)],
    ids=["polled snapshot", "unchanged snapshot file", "redelivered snapshot file", "touched file"],
)
def test_withdrawn_content_lands_again_only_as_a_new_snapshot_delivery(
    project, state, feed, first_day, second_day, expected_count
):
    def land_delivery(day):
        modified = day and datetime(2024, 1, day, tzinfo=UTC)
        run_landing(project, lambda _: [Extract("export", b"same", list, modified=modified)], feed)

    land_delivery(first_day)
    add_event_to_all_batches(project, state)
    land_delivery(second_day)
    assert count_batches(project) == expected_count


def test_concurrent_loaders_produce_the_same_batch(project):
    path = project.write_input("a.csv", SALES)

    def iter_extracts_after_concurrent_run(target):
        project.run_loaders("file", "sales", path)
        yield from file.iter_extracts([path], target)

    assert not run_landing(project, iter_extracts_after_concurrent_run).has_failed
    project.run_loaders("file", "sales", path, "--run")
    assert project.query_rows("SELECT COUNT(*), COUNT(DISTINCT batch_id) FROM STG.batches") == [(2, 1)]
    assert project.query_column("SELECT COUNT(*) FROM ODS.ODS_sales") == [1]


def test_on_commit_runs_only_after_the_batch_is_registered(project, monkeypatch):
    batch_counts = []

    def iter_extracts(target):
        yield Extract("a", b"a", lambda: [], on_commit=lambda: batch_counts.append(count_batches(project)))

    def fail_request(*_):
        raise WarehouseError("Service unavailable")

    with monkeypatch.context() as patch:
        patch.setattr(batch_registry, "record_run", fail_request)
        assert run_landing(project, iter_extracts).has_failed
    assert batch_counts == []

    run_landing(project, iter_extracts)
    run_landing(project, iter_extracts)
    assert batch_counts == [1, 1]
    assert len(project.list_bucket_files()) == 2


def test_failed_page_stops_the_cursor_and_its_error_is_redacted(project):
    def iter_extracts(target):
        token = target.settings.register_secret("s3cret/token")

        def read_page(number):
            rows = [["Store", "sold_on", "amount", "note"], [number, None, 1.5, ""]]
            yield from read_table(target, find_feed_header(target, [CellGrid(rows, first_line=0)]))
            if number == 2:
                raise SourceError(f"refused {token} in ?token=s3cret%2Ftoken")

        for number in (1, 2, 3):
            yield Extract(f"page {number}", bytes(number), lambda n=number: read_page(n), cursor=str(number))

    run_landing(project, iter_extracts)

    assert project.query_column("SELECT cursor FROM STG.batches") == ["1"]
    assert project.read_normalized_rows() == [["1", "1", "", "1.5E0", "", ""]]
    assert project.query_rows("SELECT status, message FROM STG.feed_checks") == [
        ("ERROR", "page 2: refused *** in ?token=***")
    ]


def test_directory_lands_in_name_order_and_continues_after_a_failure(project, monkeypatch):
    monkeypatch.setattr(batch_registry, "_BATCHES_PER_STATEMENT", 2)
    for name in ["d.csv", "a.csv", "c.CSV", "~$a.xlsx", ".hidden.csv", "notes.pdf"]:
        project.write_input(name, SALES)
    project.write_input("b.csv", "nothing")

    assert "b.csv" in project.run_loaders("file", "sales", project.temp_directory, exit_code=1).stderr
    assert project.query_column("SELECT source_name FROM STG.batches ORDER BY landed_at") == [
        "a.csv",
        "c.CSV",
        "d.csv",
    ]


def test_dry_run_reads_everything_and_writes_nothing(project):
    assert project.land_file("sales", SALES, "--dry-run").stdout == "sales: would land export.csv, 1 row.\n"
    project.land_file("sales", "nothing", "--dry-run", exit_code=1)
    assert project.list_bucket_files() == []
    assert (
        project.query_rows("SELECT feed FROM STG.feed_checks UNION ALL SELECT message FROM STG.log_tables")
        == []
    )


@pytest.mark.parametrize(("ending", "exit_code"), [("", 0), ('"', 1)])
def test_large_file_is_spooled_and_its_temporary_files_are_deleted(
    project, monkeypatch, tmp_path, ending, exit_code
):
    (temporary_directory := tmp_path / "temporary_directory").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    monkeypatch.setattr(normalized_csv, "MAX_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(file, "MAX_IN_MEMORY_BYTES", 1000)

    project.land_file("sales", SALES + "2,2024-01-31,5,\n" * 30_000 + ending, exit_code=exit_code)

    assert list(temporary_directory.iterdir()) == []
    assert project.list_bucket_files() == [] if exit_code else len(project.read_normalized_rows()) == 30_001


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["file", "sale", "."], "Did you mean sales?"),
        (["file", "sales", "no-such.csv"], "does not exist"),
        (["file", "sales", ".", "--as-of", "yesterday"], "--as-of takes a time"),
        (["file", "sales", ".", "--as-of", "2999-01-01"], "--as-of 2999-01-01 is in the future"),
        (["meteologica", "sales"], "Its source is file."),
        (["meteologica", "--dry-run", "--run"], "mutually exclusive"),
    ],
)
def test_usage_error_exits_2(project, arguments, message):
    assert message in project.run_loaders(*arguments, exit_code=2).stderr


def test_missing_setting_and_missing_deployment_have_a_hint(project, tmp_path):
    assert (
        "Set OCEAN_METEOLOGICA_URL, OCEAN_METEOLOGICA_PASSWORD."
        in project.run_loaders("meteologica", exit_code=1).stderr
    )
    empty = {"OCEAN_HOME": str(tmp_path / "empty")}
    assert "Run `deploy apply` first" in project.run_loaders("meteologica", env=empty, exit_code=1).stderr


def test_progress_shows_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with (reporter := ConsoleReporter()).manage_progress():
        for item in reporter.track([1, 2], "[sales]"):
            reporter.warn(f"item {item} \x1b[2J")
    assert re.search(r"\[sales\].*50%", terminal.getvalue())
    assert r"Warning: item 2 \x1b[2J" in terminal.getvalue()


@pytest.mark.parametrize(("feed", "content"), [("sales", SALES), ("stores", A)], ids=["file", "snapshot"])
def test_reverted_local_file_is_skipped_with_the_command_that_restores_it(project, feed, content):
    project.land_file(feed, content)
    [batch_id] = project.query_column("SELECT batch_id FROM STG.batches")
    add_event_to_all_batches(project, "REVERTED")
    assert f"run `deploy release {batch_id}`" in project.land_file(feed, content).stderr
    assert count_batches(project) == 1


def test_reverted_pages_with_a_cursor_land_again_under_new_ids(project):
    def iter_pages(_):
        return (Extract("api", hour.encode(), list, scope=hour, cursor=hour) for hour in "123")

    run_landing(project, iter_pages)
    add_event_to_all_batches(project, "REVERTED")
    run_landing(project, iter_pages)
    states = project.query_column("SELECT state FROM STG.V_batches ORDER BY landed_at")
    assert states == ["REVERTED"] * 3 + ["PENDING"] * 3
