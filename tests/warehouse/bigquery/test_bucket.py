"""Contract tests for both bucket implementations, then Cloud Storage tests with injected faults."""

import random

import pytest

from data_ocean.errors import WarehouseError
from sandbox.google.api import ApiError
from sandbox.server import disconnect
from tests.support.google_cloud import OUTAGE
from warehouse import connect

cloud_only = pytest.mark.parametrize("bucket", ["dev"], indirect=True)


@pytest.fixture(params=["dev", "local"])
def bucket(request, google, project):
    with connect(request.param, project.root) as warehouse:
        bucket = warehouse.get_bucket("shop")
        assert not bucket.exists()
        bucket.create()
        yield bucket


@pytest.fixture
def read_objects(bucket, tmp_path):
    def read(prefix):
        content_by_name = {}
        for stored_object in bucket.list(prefix):
            bucket.download(stored_object, tmp_path / "download")
            content_by_name[stored_object.name] = (tmp_path / "download").read_bytes()
        return content_by_name

    return read


def test_list_is_sorted_and_not_recursive(bucket):
    names = [f"in/{letter} é.csv" for letter in "abcde"]
    for name in [*reversed(names), "in/deeper/f.csv", "inbox/g.csv"]:
        bucket.put(name, b"abc")
    assert [(stored_object.name, stored_object.size) for stored_object in bucket.list("in")] == [
        (name, 3) for name in names
    ]
    assert bucket.list("in/") == bucket.list("in")
    assert not bucket.list("none")


def test_list_prefixes_returns_only_direct_subdirectories(bucket):
    for name in ("in/a.csv", "in/b/c/d.csv", "in/b/e.csv", "in/a/f.csv", "inbox/g/h.csv"):
        bucket.put(name, b"abc")
    assert bucket.list_prefixes("in") == bucket.list_prefixes("in/") == ["in/a", "in/b"]
    assert not bucket.list_prefixes("none")


def test_put_overwrites_only_with_replace(bucket, read_objects):
    bucket.put("in/a", b"first")
    bucket.put("in/a", b"first")
    with pytest.raises(WarehouseError, match="other content"):
        bucket.put("in/a", b"other")
    assert read_objects("in") == {"in/a": b"first"}
    bucket.put("in/a", b"", replace=True)
    assert read_objects("in") == {"in/a": b""}


def test_only_the_listed_generation_is_read_or_moved(bucket, read_objects, tmp_path):
    bucket.put("in/a", b"old")
    [old] = bucket.list("in")
    bucket.put("in/a", b"new", replace=True)
    with pytest.raises(WarehouseError, match="Run this again"):
        bucket.download(old, tmp_path / "old")
    assert not bucket.move(old, "done/a")
    [new] = bucket.list("in")
    assert [bucket.move(new, "done/a"), bucket.move(new, "done/b")] == [True, False]
    assert (read_objects("in"), read_objects("done")) == ({}, {"done/a": b"new"})


def test_move_does_not_overwrite_the_destination(bucket, read_objects):
    bucket.put("in/a", b"a")
    bucket.put("in/b", b"b")
    with pytest.raises(WarehouseError, match=r"in/b .*exists"):
        bucket.move(bucket.list("in")[0], "in/b")
    assert read_objects("in") == {"in/a": b"a", "in/b": b"b"}


@cloud_only
def test_new_bucket_is_private_and_in_the_configured_location(bucket, google):
    bucket.create()
    assert google.find_requests("POST")[0].query["project"] == "shop-dev"
    assert google.storage.buckets["shop-dev-staging"] == {
        "name": "shop-dev-staging",
        "location": "europe-west1",
        "iamConfiguration": {
            "uniformBucketLevelAccess": {"enabled": True},
            "publicAccessPrevention": "enforced",
        },
    }


@cloud_only
def test_list_omits_prefix_placeholder_objects(bucket, google):
    google.storage.write(bucket.name, "in/", b"")
    assert not bucket.list("in")


@cloud_only
@pytest.mark.parametrize("size", [10, 9 << 20])
def test_upload_is_retried_after_a_server_error_and_a_lost_response(
    bucket, google, read_objects, tmp_path, size
):
    content = random.Random(0).randbytes(size)
    (tmp_path / "file").write_bytes(content)
    google.inject_fault("/upload", OUTAGE.to_response())
    google.run_after_request("PUT" if size > 10 else "POST /upload", disconnect)
    bucket.put("in/a", tmp_path / "file")
    assert read_objects("in") == {"in/a": content}
    assert {request.query["ifGenerationMatch"] for request in google.find_requests("POST /upload")} == {"0"}


@cloud_only
@pytest.mark.parametrize("size", [10, 9 << 20])
def test_upload_with_a_checksum_mismatch_creates_no_object(bucket, monkeypatch, size):
    monkeypatch.setattr("sandbox.google.storage._compute_crc32c", lambda content: "AAAAAA==")
    with pytest.raises(WarehouseError, match="CRC32C"):
        bucket.put("in/a", b"x" * size)
    assert not bucket.list("in")


@cloud_only
def test_download_with_a_checksum_mismatch_fails(bucket, google, read_objects):
    bucket.put("in/a", b"abc")
    google.storage.get_path(bucket.name, "in/a").write_bytes(b"abd")
    with pytest.raises(WarehouseError, match="failed its checksum"):
        read_objects("in")


@cloud_only
def test_move_is_idempotent_after_a_lost_response(bucket, google, read_objects):
    bucket.put("in/a", b"a")
    google.run_after_request("moveTo", disconnect)
    bucket.move(bucket.list("in")[0], "done/a")
    assert (read_objects("in"), read_objects("done")) == ({}, {"done/a": b"a"})


@cloud_only
@pytest.mark.parametrize(
    "operation", [lambda bucket: bucket.put("in/a", b""), lambda bucket: bucket.list("in")]
)
def test_permission_error_has_the_uri_and_a_hint(bucket, google, operation):
    google.inject_fault(
        "/o", ApiError(403, "forbidden", "Permission 'storage.objects.x' denied.").to_response()
    )
    with pytest.raises(
        WarehouseError, match=r"gs://shop-dev-staging/in/a?: Permission \S+ denied\. `deploy render"
    ):
        operation(bucket)


@cloud_only
@pytest.mark.parametrize("fault", [disconnect, OUTAGE.to_response()])
def test_persistent_outage_raises_a_warehouse_error(bucket, google, tmp_path, fault):
    bucket.put("in/a", b"a")
    [stored_object] = bucket.list("in")
    google.inject_fault("/", fault, times=999)
    for operation in (
        lambda: bucket.put("in/b", b""),
        lambda: bucket.download(stored_object, tmp_path / "a"),
        bucket.exists,
    ):
        with pytest.raises(WarehouseError, match="rerun the command"):
            operation()
