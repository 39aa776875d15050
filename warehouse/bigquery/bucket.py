"""A Cloud Storage bucket. Every write has a precondition, so retrying a request is idempotent."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import google_crc32c
from google.api_core.exceptions import Conflict, NotFound, PreconditionFailed
from google.api_core.retry import Retry
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from data_ocean.errors import ObjectExistsError, WarehouseError
from warehouse.bigquery.errors import REQUEST_TIMEOUT_SECONDS, log_retry, translate_api_errors
from warehouse.interface import Bucket, StoredObject

# The client's public API can derive a retry policy from its default, but cannot add a callback to it.
_RETRY = Retry(DEFAULT_RETRY._predicate, initial=0.5, maximum=16, timeout=120, on_error=log_retry)
_REQUEST_OPTIONS = {"timeout": REQUEST_TIMEOUT_SECONDS, "retry": _RETRY}
_CHUNK_BYTES = 8 * 1024 * 1024  # The client's default, 100 MiB, would be buffered in memory.


class CloudBucket(Bucket):
    """The bucket `name`. `project` and `location` are used only to create it."""

    def __init__(self, client: Client, name: str, project: str, location: str) -> None:
        self.name = name
        self._client, self._bucket = client, client.bucket(name)
        self._project, self._location = project, location

    def exists(self) -> bool:
        with translate_api_errors(f"check for the bucket {self.name}"):
            return bool(self._bucket.exists(**_REQUEST_OPTIONS))

    def create(self) -> None:
        bucket = self._client.bucket(self.name)
        bucket.iam_configuration.uniform_bucket_level_access_enabled = True
        bucket.iam_configuration.public_access_prevention = "enforced"
        with translate_api_errors(f"create the bucket {self.name} in {self._project}"):
            try:
                self._client.create_bucket(
                    bucket, project=self._project, location=self._location, **_REQUEST_OPTIONS
                )
            except Conflict:  # Created by a retried request, or owned by others: then reload is denied.
                bucket.reload(**_REQUEST_OPTIONS)

    def list(self, prefix: str) -> Sequence[StoredObject]:
        prefix = f"{prefix.strip('/')}/".lstrip("/")
        with translate_api_errors(f"list {self.get_uri(prefix)}"):
            return [
                StoredObject(blob.name, blob.size, blob.updated, blob.generation)
                for blob in self._client.list_blobs(
                    self._bucket, prefix=prefix, delimiter="/", **_REQUEST_OPTIONS
                )
                if blob.name != prefix  # The Cloud console creates an empty placeholder object per prefix.
            ]

    def list_prefixes(self, prefix: str) -> Sequence[str]:
        prefix = f"{prefix.strip('/')}/".lstrip("/")
        with translate_api_errors(f"list {self.get_uri(prefix)}"):
            blobs = self._client.list_blobs(self._bucket, prefix=prefix, delimiter="/", **_REQUEST_OPTIONS)
            return sorted({name.rstrip("/") for page in blobs.pages for name in page.prefixes})

    def put(self, name: str, content: bytes | Path, *, replace: bool = False) -> None:
        stream = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
        with stream, translate_api_errors(f"write {self.get_uri(name)}"):
            checksum, size = _compute_crc32c(stream), stream.tell()
            blob = self._bucket.blob(name, chunk_size=_CHUNK_BYTES)
            blob.crc32c = checksum  # The server then rejects a corrupted upload.
            try:
                blob.upload_from_file(
                    stream,
                    rewind=True,
                    size=size,
                    if_generation_match=None if replace else 0,
                    checksum=None,
                    **_REQUEST_OPTIONS,
                )
            except PreconditionFailed:
                existing_blob = self._bucket.get_blob(name, **_REQUEST_OPTIONS)
                if not existing_blob or (existing_blob.crc32c, existing_blob.size) != (checksum, size):
                    raise ObjectExistsError(
                        f"{self.get_uri(name)} already exists with other content, and was not overwritten."
                    ) from None

    def download(self, stored_object: StoredObject, target: Path) -> None:
        blob, uri = (
            self._bucket.blob(stored_object.name, generation=stored_object.generation),
            self.get_uri(stored_object.name),
        )
        with translate_api_errors(f"read {uri}"):
            try:
                blob.download_to_filename(str(target), raw_download=True, **_REQUEST_OPTIONS)
            except NotFound:
                raise WarehouseError(
                    f"{uri} was moved or overwritten concurrently. Run this again."
                ) from None
            except DataCorruption:
                raise WarehouseError(f"{uri} failed its checksum after download. Run this again.") from None

    def move(self, stored_object: StoredObject, new_name: str) -> bool:
        with translate_api_errors(f"move {self.get_uri(stored_object.name)} to {new_name}"):
            try:
                self._bucket.move_blob(
                    self._bucket.blob(stored_object.name),
                    new_name,
                    if_generation_match=0,
                    if_source_generation_match=stored_object.generation,
                    **_REQUEST_OPTIONS,
                )
            except NotFound:
                return False
            except PreconditionFailed:  # The source was overwritten, or the destination exists.
                source = self._bucket.get_blob(stored_object.name, **_REQUEST_OPTIONS)
                if source and source.generation == stored_object.generation:
                    raise WarehouseError(
                        f"{self.get_uri(new_name)} already exists, so {stored_object.name} was not moved."
                    ) from None
                return False
        return True


def _compute_crc32c(stream: BinaryIO) -> str:
    checksum = google_crc32c.Checksum()
    while chunk := stream.read(1 << 20):
        checksum.update(chunk)
    return base64.b64encode(checksum.digest()).decode()
