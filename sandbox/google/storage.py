"""A fake of Cloud Storage's JSON API, with generations, preconditions and checksums."""

import base64
import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import google_crc32c

from sandbox.google.api import ApiError, Json, Routes, paginate, parse_body
from sandbox.server import Request, Response

_BUCKET = "/storage/v1/b/([^/]+)"


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.buckets: dict[str, Json] = {}
        self.objects: dict[tuple[str, str], Json] = {}
        self._generations = count(1_700_000_000_000_000)
        self._uploads: list[tuple[Request, Json, bytearray]] = []
        self.routes: Routes = {
            "POST /storage/v1/b": self._create_bucket,
            f"GET {_BUCKET}": lambda _, bucket: self._get_bucket(bucket),
            f"GET {_BUCKET}/o": self._list,
            f"GET {_BUCKET}/o/(.+)": self._get_object,
            f"DELETE {_BUCKET}/o/(.+)": self._delete,
            f"POST {_BUCKET}/o/(.+)/moveTo/o/(.+)": self._move,
            f"GET /download{_BUCKET}/o/(.+)": self._download,
            f"POST /upload{_BUCKET}/o": self._upload,
            rf"PUT /upload{_BUCKET}/sessions/(\d+)": self._upload_chunk,
        }

    def write(self, bucket: str, name: str, content: bytes) -> Json:
        path = self.get_path(bucket, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self.objects[bucket, name] = {
            "bucket": bucket,
            "name": name,
            "size": str(len(content)),
            "crc32c": _compute_crc32c(content),
            "generation": str(next(self._generations)),
            "updated": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z",
        }
        return self.objects[bucket, name]

    def get_path(self, bucket: str, name: str) -> Path:
        return self.root / bucket / (f"{name}.folder" if name.endswith("/") else name)

    def _create_bucket(self, request: Request) -> Json:
        if parse_body(request)["name"] in self.buckets:
            raise ApiError(409, "conflict", "The requested bucket name is not available.")
        return self.buckets.setdefault(parse_body(request)["name"], parse_body(request))

    def _get_bucket(self, bucket: str) -> Json:
        if bucket not in self.buckets:
            raise ApiError(404, "notFound", "The specified bucket does not exist.")
        return self.buckets[bucket]

    def _get_object(self, request: Request, bucket: str, name: str) -> Json:
        metadata = self.objects.get((bucket, name))
        if not metadata or request.query.get("generation", metadata["generation"]) != metadata["generation"]:
            raise ApiError(404, "notFound", f"No such object: {bucket}/{name}")
        return metadata

    def _check_precondition(self, generation: str | None, bucket: str, name: str) -> None:
        if generation not in (None, self.objects.get((bucket, name), {}).get("generation", "0")):
            raise ApiError(412, "conditionNotMet", "At least one of the pre-conditions did not hold.")

    def _list(self, request: Request, bucket: str) -> Json:
        self._get_bucket(bucket)
        prefix, delimiter = request.query.get("prefix", ""), request.query.get("delimiter")
        names = sorted(name for owner, name in self.objects if owner == bucket and name.startswith(prefix))
        level = [name for name in names if not delimiter or delimiter not in name.removeprefix(prefix)]
        prefixes = {name[: name.index("/", len(prefix)) + 1] for name in set(names) - set(level)}
        page = paginate(request, "items", [self.objects[bucket, name] for name in level])
        return {**page, "prefixes": sorted(prefixes)}

    def _delete(self, request: Request, bucket: str, name: str) -> Response:
        self._get_object(request, bucket, name)
        del self.objects[bucket, name]
        self.get_path(bucket, name).unlink()
        return Response(status=204)

    def _move(self, request: Request, bucket: str, name: str, new_name: str) -> Json:
        self._get_object(request, bucket, name)
        self._check_precondition(request.query.get("ifSourceGenerationMatch"), bucket, name)
        self._check_precondition(request.query.get("ifGenerationMatch"), bucket, new_name)
        moved = self.write(bucket, new_name, self.get_path(bucket, name).read_bytes())
        self._delete(request, bucket, name)
        return moved

    def _download(self, request: Request, bucket: str, name: str) -> Response:
        metadata = self._get_object(request, bucket, name)
        headers = {"x-goog-hash": f"crc32c={metadata['crc32c']}", "x-goog-generation": metadata["generation"]}
        return Response(body=self.get_path(bucket, name).read_bytes(), headers=headers)

    def _upload(self, request: Request, bucket: str) -> Json | Response:
        self._get_bucket(bucket)
        if request.query["uploadType"] == "resumable":
            self._uploads.append((request, parse_body(request), bytearray()))
            session = f"/upload/storage/v1/b/{bucket}/sessions/{len(self._uploads) - 1}"
            return Response(headers={"Location": f"http://{request.headers['Host']}{session}"})
        parts = request.body.split(f"--{request.headers.get_boundary()}".encode())[1:3]
        metadata, content = (part.partition(b"\r\n\r\n")[2].removesuffix(b"\r\n") for part in parts)
        return self._finish_upload(request, bucket, json.loads(metadata), content)

    def _upload_chunk(self, request: Request, bucket: str, session: str) -> Json | Response:
        first_request, metadata, content = self._uploads[int(session)]
        span, size = request.headers["Content-Range"].removeprefix("bytes ").split("/")
        content[int(span.partition("-")[0]) :] = request.body
        if str(len(content)) != size:
            return Response(status=308, headers={"Range": f"bytes=0-{len(content) - 1}"})
        return self._finish_upload(first_request, bucket, metadata, bytes(content))

    def _finish_upload(self, request: Request, bucket: str, metadata: Json, content: bytes) -> Json:
        self._check_precondition(request.query.get("ifGenerationMatch"), bucket, metadata["name"])
        if metadata.get("crc32c") not in (None, _compute_crc32c(content)):
            raise ApiError(400, "invalid", "Provided CRC32C doesn't match calculated CRC32C.")
        return self.write(bucket, metadata["name"], content)


def _compute_crc32c(content: bytes) -> str:
    return base64.b64encode(google_crc32c.Checksum(content).digest()).decode()
