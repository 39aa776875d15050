"""`loaders sftp`."""

import os
from contextlib import suppress

import pytest

from loaders import landing
from sandbox.ftps import serve_ftps
from sandbox.sftp import serve_sftp

SALES_HEADER = "store_id,sold_on,amount,note\n"


class SimulatedKill(BaseException):
    """Ends a command without running the cleanup of an interrupt."""


@pytest.fixture
def serve():
    return serve_sftp


@pytest.fixture
def server(project, serve, monkeypatch):
    with serve(project.temp_directory) as fake_server:
        for name, value in fake_server.get_variables("sftp").items():
            monkeypatch.setenv(name, value)
        yield fake_server


def add_options(project, feed, options):
    path = f"config/feeds/{feed}.toml"
    project.write_file(path, f"{(project.root / path).read_text()}\n[options]\n{options}\n")


def upload_file(project, name, text, second=0):
    os.utime(project.write_input(name, text), (1_700_000_000 + second,) * 2)


def query_source_names(project):
    return project.query_column("SELECT source_name FROM STG.V_batches ORDER BY landed_at")


@pytest.mark.parametrize("serve", [serve_sftp, serve_ftps])
def test_named_feed_of_any_source_loads_new_and_changed_files(project, server):
    add_options(project, "sales", 'directory = "out"\nfiles = ["*.csv"]\nignore = ["*draft*"]')
    for name in ("out/a.csv", "out/draft.csv", "other/b.csv"):
        upload_file(project, name, f"{SALES_HEADER}007,2024-01-31,12.5,{name}\n")
    project.run_loaders("sftp", "sales", "--run")
    assert project.run_loaders("sftp", "sales").output == ""
    upload_file(project, "out/a.csv", f"{SALES_HEADER}007,2024-01-31,13,corrected\n", 1)
    project.run_loaders("sftp", "sales", "--run")
    assert project.query_rows("SELECT store_id, amount FROM ODS.ODS_sales ORDER BY amount") == [
        ("007", 12.5),
        ("007", 13),
    ]
    assert server.downloads == ["a.csv"] * 2


def test_feed_without_files_option_is_rejected(project, server):
    assert "[options] lacks files" in project.run_loaders("sftp", "sales", exit_code=1).stderr


def test_snapshots_apply_in_upload_order_and_old_ones_never_return(project, server):
    add_options(project, "stores", 'files = ["*.csv"]')
    project.edit_file("config/feeds/stores.toml", 'source = "file"', 'source = "sftp"')
    for second, (name, city) in enumerate([("z.csv", "Oslo"), ("y.csv", "Oslo"), ("x.csv", "Rome")]):
        upload_file(project, name, f"store_id,city\n1,{city}\n", second)
    for _ in range(2):
        project.run_loaders("sftp")
        assert query_source_names(project) == ["z.csv", "x.csv"]


def test_unreachable_server_does_not_stop_the_feeds_of_another(project, server, monkeypatch):
    add_options(project, "stores", 'server = "partner"\nfiles = ["stores*"]')
    add_options(project, "sales", 'files = ["sales*"]')
    upload_file(project, "sales.csv", f"{SALES_HEADER}1,2024-01-31,1,\n")
    for name, value in server.get_variables("partner").items():
        monkeypatch.setenv(name, "wrong" if "PASSWORD" in name else value)
    assert "OCEAN_PARTNER_PASSWORD" in project.run_loaders("sftp", "stores", "sales", exit_code=1).stderr
    assert query_source_names(project) == ["sales.csv"]


@pytest.mark.parametrize(("interruption", "recorded_count"), [(SimulatedKill, 6), (KeyboardInterrupt, 7)])
def test_interrupted_backfill_resumes_from_its_checkpoint(
    project, server, monkeypatch, interruption, recorded_count
):
    def store_until_interrupted(target, extract, *arguments, store=landing.store_extract):
        if extract.name == "7.csv":
            raise interruption
        return store(target, extract, *arguments)

    add_options(project, "sales", 'files = ["*.csv"]')
    names = [f"{number}.csv" for number in range(10)]
    for name in names:
        upload_file(project, name, f"{SALES_HEADER}{name},2024-01-31,1,\n")
    monkeypatch.setattr("loaders.sources.sftp.CHECKPOINT_FILES", 3)
    monkeypatch.setattr("loaders.sources.sftp.CHECKPOINT_SECONDS", float("inf"))
    with monkeypatch.context() as patch, suppress(SimulatedKill):
        patch.setattr(landing, "store_extract", store_until_interrupted)
        project.run_loaders("sftp", "sales", exit_code=1)
    server.downloads.clear()
    project.run_loaders("sftp", "sales", "--run")
    assert server.downloads == names[recorded_count:]
    assert project.query_column("SELECT store_id FROM ODS.ODS_sales ORDER BY store_id") == names
    logged_rows = "SELECT SUM(meta_num_lines) FROM STG.log_tables WHERE meta_step = 'Source to Bucket'"
    assert project.query_column(logged_rows) == [10]


@pytest.mark.parametrize("serve", [serve_sftp, serve_ftps])
def test_large_file_is_streamed_to_disk(project, server, monkeypatch):
    monkeypatch.setattr("loaders.sources.sftp.MAX_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("loaders.servers.sftp._PIPELINED_READ_BYTES", 70_000)
    add_options(project, "sales", 'files = ["*.csv"]')
    text = SALES_HEADER + "".join(f"{number},2024-01-31,1,\n" for number in range(10_000))
    upload_file(project, "sales.csv", text)
    server.truncated_names.add("sales.csv")
    project.run_loaders("sftp", "sales", exit_code=1)
    server.truncated_names.clear()
    assert "10,000 rows" in project.run_loaders("sftp", "sales").stdout
    assert [path.read_text() for path in project.list_bucket_files() if path.parent.name == "Archive"] == [
        text
    ]
