import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from data_ocean.errors import WarehouseError
from warehouse.embedded.bucket import DirectoryBucket


@pytest.fixture(params=["with links", "without links"])
def bucket(request, tmp_path, monkeypatch):
    def fail_to_link(*_):
        raise PermissionError

    if request.param == "without links":
        monkeypatch.setattr(os, "link", fail_to_link)
    bucket = DirectoryBucket(tmp_path, "b")
    bucket.create()
    return bucket


def test_put_overwrites_only_with_replace(bucket):
    bucket.put("a/x", b"1")
    [first] = bucket.list("a")
    bucket.put("a/x", b"1")
    with pytest.raises(WarehouseError, match="gs://b/a/x exists already"):
        bucket.put("a/x", b"2")
    assert bucket.list("a/") == [first]
    bucket.put("a/x", b"2", replace=True)
    assert bucket.list("a")[0].generation != first.generation


def test_list_is_not_recursive_and_includes_manually_copied_files(bucket):
    bucket.put("a/deeper/x", b"")
    bucket.put("a/z", b"12")
    (bucket.directory / "a" / "copied.csv").write_text("1")
    assert [(stored_object.name, stored_object.size) for stored_object in bucket.list("a")] == [
        ("a/copied.csv", 1),
        ("a/z", 2),
    ]
    assert bucket.list("absent") == bucket.list("") == []


def test_move_and_download_require_the_listed_generation(bucket, tmp_path):
    bucket.put("x", b"1")
    [stale] = bucket.list("")
    bucket.put("x", b"2", replace=True)
    assert not bucket.move(stale, "done/x")
    with pytest.raises(WarehouseError, match="changed or removed"):
        bucket.download(stale, tmp_path / "copy")
    [current] = bucket.list("")
    bucket.put("taken", tmp_path / "buckets/b/x")
    with pytest.raises(WarehouseError, match="exists already"):
        bucket.move(current, "taken")
    assert (bucket.move(current, "done/x"), bucket.move(current, "done/x")) == (True, False)
    bucket.download(bucket.list("done")[0], tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == b"2"


def test_object_overwritten_during_a_move_is_not_moved(bucket, monkeypatch):
    def overwrite_first(source, target):
        patch.undo()
        bucket.put("x", b"newer", replace=True)
        source.rename(target)

    bucket.put("x", b"1")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", overwrite_first)
        assert not bucket.move(bucket.list("")[0], "done/x")
    assert (bucket.get_path("x").read_bytes(), bucket.list("done")) == (b"newer", [])


def test_stale_uploads_are_deleted_after_a_day(bucket, tmp_path):
    (incoming := tmp_path / "incoming").mkdir()
    for name in ("old", "in progress"):
        (incoming / name).touch()
    os.utime(incoming / "old", (0, 0))
    bucket.put("x", b"1")
    bucket.put("x", b"1")
    assert [upload.name for upload in incoming.iterdir()] == ["in progress"]


@pytest.mark.parametrize("name", ["../x", "a/../../x", "a//x", "", "a\0"])
def test_object_name_cannot_escape_the_bucket(bucket, name):
    with pytest.raises(WarehouseError, match="Invalid object name"):
        bucket.put(name, b"")


def test_missing_bucket_error_suggests_apply(tmp_path):
    with pytest.raises(WarehouseError, match="deploy apply"):
        DirectoryBucket(tmp_path, "b").put("x", b"")


def test_exactly_one_concurrent_put_succeeds(tmp_path):
    bucket = DirectoryBucket(tmp_path, "b")
    bucket.create()
    with ThreadPoolExecutor(8) as pool:
        puts = [pool.submit(bucket.put, "a/x", bytes([n]) * 9999) for n in range(8)]
    [winner] = [n for n, put in enumerate(puts) if not put.exception()]
    assert bucket.get_path("a/x").read_bytes() == bytes([winner]) * 9999
