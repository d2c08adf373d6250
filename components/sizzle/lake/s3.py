"""A store under an S3 prefix. Credentials, region and endpoint come from the usual AWS settings."""

import io
import itertools
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import boto3
from botocore import exceptions
from botocore.config import Config
from urllib3.exceptions import HTTPError

from sizzle.errors import ConflictError, OutageError, StorageError, UnavailableError
from sizzle.lake.storage import Entry, OnError, without_credentials

log = logging.getLogger(__name__)
T = TypeVar("T")

BLOCK_BYTES = 1 << 13
MAX_BLOCKS_AHEAD = 512
MAX_BLOCKS_HELD = 4096
MAX_BLOCKS_SKIPPED = 16  # Reading that jumps no further still counts as in order.
_ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")
_BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
_PASSING = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError, HTTPError)


def _refusal(error: exceptions.ClientError, uri: str) -> Exception | None:
    """What the store's answer means, or None where asking again may help."""
    code, message = (error.response["Error"].get(key, "") for key in ("Code", "Message"))
    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
    if code == "NoSuchBucket":
        return StorageError(f"The bucket of {uri} does not exist.")
    if code == "InvalidObjectState":
        return UnavailableError(f"{uri} is archived. Restore it, and the next run reads it.")
    if code == "XMinioStorageFull" or status == 507:
        return StorageError(f"Cannot write {uri}: the store's disk is full. Free some space and run again.")
    if code in _BAD_CREDENTIALS or status == 403:
        return StorageError(f"Access to {uri} was refused ({code}). Check the AWS credentials and what they allow.")
    if status == 404:
        return FileNotFoundError(uri)
    if status in (409, 412):
        return ConflictError(f"{uri} was changed by someone else.")
    if status >= 500 or status in (408, 429) or code == "RequestTimeout":
        return None
    return StorageError(f"The store refused a request for {uri}: {code} {message}")


class S3Store:
    is_local = False

    def __init__(self, uri: str, patience_s: float) -> None:
        self.uri, self.patience_s = uri, patience_s
        self._bucket, _, prefix = uri.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def __reduce__(self) -> tuple[Callable[[str, float], "S3Store"], tuple[str, float]]:
        return _store_of_worker, (self.uri, self.patience_s)

    @cached_property
    def _client(self) -> Any:
        config = Config(retries={"total_max_attempts": 1}, connect_timeout=10, max_pool_connections=32)
        return boto3.session.Session().client("s3", config=config)

    def _request(self, path: str, send: Callable[[dict[str, str]], T]) -> T:
        """`send` the request for an object, again and again while the store is away."""
        uri, deadline, pause_s = self.uri_of(path), time.monotonic() + self.patience_s, 0.1
        while True:
            try:
                return send({"Bucket": self._bucket, "Key": self._prefix + path})
            except exceptions.ClientError as error:
                if refusal := _refusal(error, uri):
                    raise refusal from error
                cause = str(error)
            except (*_PASSING, boto3.exceptions.S3UploadFailedError) as error:
                cause = str(error)
            except exceptions.BotoCoreError as error:
                raise StorageError(f"Cannot use {uri}: {error}. Check the AWS credentials and settings.") from error
            if time.monotonic() > deadline:
                raise OutageError(
                    f"The store of {uri} did not answer for {self.patience_s:g} s: {without_credentials(cause)}"
                )
            if pause_s == 0.8:
                log.warning("The store of %s is not answering; trying for up to %g s.", self.uri, self.patience_s)
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 3.0)

    def uri_of(self, path: str) -> str:
        return f"{self.uri}/{path}"

    def _pages(self, start: str, **options: Any) -> Iterator[dict[str, Any]]:
        options |= {"Bucket": self._bucket, "Prefix": self._prefix + start}
        while True:
            yield (page := self._request(start, lambda _: self._client.list_objects_v2(**options)))
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def now(self) -> datetime:
        return parsedate_to_datetime(next(self._pages("", MaxKeys=1))["ResponseMetadata"]["HTTPHeaders"]["date"])

    def list(self, folder: str = "", *, on_error: OnError | None = None, follow_links: bool = True) -> Iterator[Entry]:
        return self._entries(f"{folder}/" if folder else "")

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        return self._entries(prefix, Delimiter="/")

    def _entries(self, start: str, **options: Any) -> Iterator[Entry]:
        for page in self._pages(start, OptionalObjectAttributes=["RestoreStatus"], **options):
            for item in page.get("Contents", ()):
                if not item["Key"].endswith("/"):
                    restored = "RestoreExpiryDate" in item.get("RestoreStatus", {})
                    archived = item.get("StorageClass") in _ARCHIVES and not restored
                    path = item["Key"].removeprefix(self._prefix)
                    modified_at = item["LastModified"].replace(microsecond=0)  # As precise as `stat` has it.
                    yield Entry(path, item["Size"], modified_at, item["ETag"].strip('"'), archived)

    def folders(self, folder: str) -> Iterator[str]:
        for page in self._pages(f"{folder}/", Delimiter="/"):
            yield from (item["Prefix"].rsplit("/", 2)[-2] for item in page.get("CommonPrefixes", ()))

    def stat(self, path: str) -> Entry | None:
        try:
            head = self._request(path, lambda key: self._client.head_object(**key))
        except FileNotFoundError:
            return None
        return Entry(path, head["ContentLength"], head["LastModified"], head["ETag"].strip('"'))

    def _get(self, path: str, **options: str) -> tuple[bytes, str]:
        def send(key: dict[str, str]) -> tuple[bytes, str]:
            response = self._client.get_object(**key, **options)
            return response["Body"].read(), response["ETag"]

        return self._request(path, send)

    def read(self, path: str) -> bytes:
        return self._get(path)[0]

    def open(self, entry: Entry) -> BinaryIO:
        def fetch(start: int, stop: int) -> bytes:
            try:
                return self._get(entry.path, Range=f"bytes={start}-{stop - 1}", IfMatch=f'"{entry.version}"')[0]
            except (ConflictError, FileNotFoundError) as error:
                raise UnavailableError(f"{self.uri_of(entry.path)} changed while it was read.") from error

        return io.BufferedReader(_RangedReader(fetch, entry.size_bytes), buffer_size=1)

    def write(self, path: str, data: bytes | Path) -> None:
        if isinstance(data, Path):
            self._request(path, lambda key: self._client.upload_file(str(data), **key))
        else:
            self._put(path, data)

    def _put(self, path: str, data: bytes, **condition: str) -> None:
        self._request(path, lambda key: self._client.put_object(**key, Body=data, **condition))

    def update(self, path: str, change: Callable[[bytes | None], bytes | None]) -> None:
        sent = None
        while True:
            try:
                present, etag = self._get(path)
                condition = {"IfMatch": etag}
            except FileNotFoundError:
                present, condition = None, {"IfNoneMatch": "*"}
            if sent is not None and present == sent:  # The write arrived, and only its answer was lost.
                return
            if (sent := change(present)) is None:
                return
            try:
                return self._put(path, sent, **condition)
            except (ConflictError, FileNotFoundError):
                continue

    def delete(self, paths: Iterable[str]) -> None:
        keys = ({"Key": self._prefix + path} for path in paths)
        while some := list(itertools.islice(keys, 1000)):
            request = {"Bucket": self._bucket, "Delete": {"Objects": some, "Quiet": True}}
            answer = self._request("", lambda _: self._client.delete_objects(**request))  # noqa: B023
            for refused in answer.get("Errors", ()):
                raise StorageError(f"Cannot delete s3://{self._bucket}/{refused['Key']}: {refused['Message']}")


@lru_cache(64)
def _store_of_worker(uri: str, patience_s: float) -> S3Store:
    """Each piece of work brings its store along, and making a client takes a tenth of a second."""
    return S3Store(uri, patience_s)


class _RangedReader(io.RawIOBase):
    """Reads ahead only as far as the reading so far has been in order, so probing is cheap and streaming is quick.

    Recent blocks are kept, since a demuxer steps back and forth between its tracks.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size_bytes: int) -> None:
        self._fetch, self._size_bytes = fetch, size_bytes
        self._position = 0
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self._next_block, self._blocks_in_order = 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size_bytes)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size_bytes:
            return 0
        block, offset = divmod(self._position, BLOCK_BYTES)
        if block not in self._blocks:
            self._load(block, wanted=-(-(offset + len(buffer)) // BLOCK_BYTES))
        self._blocks.move_to_end(block)
        data = self._blocks[block][offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load(self, first: int, wanted: int) -> None:
        if not 0 <= first - self._next_block <= MAX_BLOCKS_SKIPPED:
            self._blocks_in_order = 0
        most = min(max(wanted, self._blocks_in_order // 4), MAX_BLOCKS_AHEAD)
        count = next((ahead for ahead in range(1, most) if first + ahead in self._blocks), most)
        data = self._fetch(first * BLOCK_BYTES, min((first + count) * BLOCK_BYTES, self._size_bytes))
        for index in range(count):
            self._blocks[first + index] = data[index * BLOCK_BYTES : (index + 1) * BLOCK_BYTES]
        while len(self._blocks) > MAX_BLOCKS_HELD:
            self._blocks.popitem(last=False)
        self._next_block, self._blocks_in_order = first + count, self._blocks_in_order + count
