"""A store under an S3 prefix."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from boto3.s3.transfer import TransferConfig, create_transfer_manager

from sizzle.errors import ConflictError, StorageError, UnavailableError
from sizzle.lake.retrying import tries
from sizzle.lake.s3.bucket import Bucket
from sizzle.lake.s3.conditions import EtagForm, checked_etag_form, note_path, spelt
from sizzle.lake.s3.reader import RangedReader
from sizzle.lake.s3.refusals import Action, UnsupportedError
from sizzle.lake.storage import Entry, OnError

# The parts of a killed upload stay on the store, unlisted and paid for, so only a very large file goes up in parts.
UPLOADS = TransferConfig(multipart_threshold=1 << 30, multipart_chunksize=1 << 26, preferred_transfer_client="classic")
_ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")
Answer = dict[str, Any]


def _etag(answer: Answer) -> str:
    return answer["ETag"].removeprefix("W/").strip('"')


class S3Store:
    is_local = False

    def __init__(self, uri: str, patience_s: float) -> None:
        self.uri, self.patience_s = uri, patience_s
        prefix = uri.removeprefix("s3://").partition("/")[2]
        self._bucket, self._prefix = Bucket(uri, patience_s), f"{prefix}/" if prefix else ""
        self._deletes_in_bulk = True

    def __reduce__(self) -> tuple[Callable[[str, float], "S3Store"], tuple[str, float]]:
        return _store_of_worker, (self.uri, self.patience_s)

    def uri_of(self, path: str) -> str:
        return f"{self.uri}/{path}"

    def _call(self, action: Action, path: str, operation: str, **options: Any) -> Answer:
        """One operation of boto3's client on the bucket."""

        def send(client: Any) -> Answer:
            answer = getattr(client, operation)(Bucket=self._bucket.name, **options)
            return answer | {"Body": answer["Body"].read()} if "Body" in answer else answer

        return self._bucket.request(action, self.uri_of(path), send)

    def _pages(self, start: str, **options: Any) -> Iterator[Answer]:
        options["Prefix"] = self._prefix + start
        tokens: set[str | None] = {None, ""}
        while True:
            page = self._call("list", start, "list_objects_v2", **options)
            if any(item.get("StorageClass") in _ARCHIVES for item in page.get("Contents", ())):
                with suppress(UnsupportedError):  # Few stores but AWS know this option, so it is sent only if needed.
                    asked = options | {"OptionalObjectAttributes": ["RestoreStatus"]}
                    page = self._call("list", start, "list_objects_v2", **asked)
            yield page
            if not page.get("IsTruncated"):
                return
            if (token := page.get("NextContinuationToken")) in tokens:
                raise StorageError(f"Cannot list {self.uri_of(start)}: the store does not go on to the next page.")
            tokens.add(token)
            options["ContinuationToken"] = token

    def now(self) -> datetime:
        return parsedate_to_datetime(next(self._pages("", MaxKeys=1))["ResponseMetadata"]["HTTPHeaders"]["date"])

    def list(self, folder: str = "", *, on_error: OnError | None = None, follow_links: bool = True) -> Iterator[Entry]:
        return self._entries(f"{folder}/" if folder else "")

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        return self._entries(prefix, Delimiter="/")

    def _entries(self, start: str, **options: Any) -> Iterator[Entry]:
        for page in self._pages(start, **options):
            for item in page.get("Contents", ()):
                if not item["Key"].endswith("/"):
                    restored = "RestoreExpiryDate" in item.get("RestoreStatus", {})
                    archived = item.get("StorageClass") in _ARCHIVES and not restored
                    path = item["Key"].removeprefix(self._prefix)
                    modified_at = item["LastModified"].replace(microsecond=0)  # As precise as `stat` has it.
                    yield Entry(path, item["Size"], modified_at, _etag(item), archived)

    def folders(self, folder: str) -> Iterator[str]:
        for page in self._pages(f"{folder}/", Delimiter="/"):
            yield from (item["Prefix"].rsplit("/", 2)[-2] for item in page.get("CommonPrefixes", ()))

    def stat(self, path: str) -> Entry | None:
        try:
            head = self._call("read", path, "head_object", Key=self._prefix + path)
        except FileNotFoundError:
            return None
        return Entry(path, head["ContentLength"], head["LastModified"], _etag(head))

    def _get(self, path: str, **options: str) -> Answer:
        return self._call("read", path, "get_object", Key=self._prefix + path, **options)

    def read(self, path: str) -> bytes:
        return self._get(path)["Body"]

    def open(self, entry: Entry) -> BinaryIO:
        def fetch(start: int, stop: int) -> bytes:
            """The answer's ETag is compared, since stores differ in what they make of `If-Match`."""
            with suppress(ConflictError, FileNotFoundError):
                answer = self._get(entry.path, Range=f"bytes={start}-{stop - 1}")
                if _etag(answer) == entry.version:
                    if len(answer["Body"]) != stop - start:
                        raise StorageError(f"Cannot read {self.uri_of(entry.path)}: the store ignores byte ranges.")
                    return answer["Body"]
            raise UnavailableError(f"{self.uri_of(entry.path)} changed while it was read.")

        return io.BufferedReader(RangedReader(fetch, entry.size_bytes), buffer_size=1)

    def write(self, path: str, data: bytes | Path) -> None:
        if isinstance(data, bytes):
            return self._put(path, data)

        def upload(client: Any) -> None:
            with create_transfer_manager(client, UPLOADS) as manager:  # `upload_file` would hide the store's answer.
                manager.upload(str(data), self._bucket.name, self._prefix + path).result()

        self._bucket.request("write", self.uri_of(path), upload)

    def _put(self, path: str, data: bytes, **condition: str) -> None:
        self._call("write", path, "put_object", Key=self._prefix + path, Body=data, **condition)

    @cached_property
    def _etag_form(self) -> EtagForm:
        return checked_etag_form(self, self._bucket.endpoint, self._put)

    def update(self, path: str, change: Callable[[bytes | None], bytes | None]) -> None:
        form, sent = self._etag_form, None
        for _ in tries():
            try:
                answer = self._get(path)
                present, etag = answer["Body"], _etag(answer)
            except FileNotFoundError:
                present = etag = None
            if sent is not None and present == sent:  # The write arrived, and only its answer was lost.
                return
            if (sent := change(present)) is None:
                return
            with suppress(ConflictError, FileNotFoundError):
                return self._put(path, sent, **{"IfMatch": spelt(etag, form)} if etag else {"IfNoneMatch": "*"})
        self.delete([note_path(self, self._bucket.endpoint)])  # The store may have changed, so it is checked again.
        vars(self).pop("_etag_form", None)
        raise ConflictError(f"Cannot write {self.uri_of(path)}: the store said at every try that it had just changed.")

    def delete(self, paths: Iterable[str]) -> None:
        remaining = iter(paths)
        while some := list(itertools.islice(remaining, 1000)):
            if self._deletes_in_bulk:
                try:
                    self._delete_in_bulk(some)
                    continue
                except UnsupportedError:  # As on Google's store.
                    self._deletes_in_bulk = False
            for path in some:
                with suppress(FileNotFoundError):
                    self._call("delete", path, "delete_object", Key=self._prefix + path)

    def _delete_in_bulk(self, paths: Sequence[str]) -> None:
        keys = [{"Key": self._prefix + path} for path in paths]
        answer = self._call("delete", paths[0], "delete_objects", Delete={"Objects": keys, "Quiet": True})
        for refused in answer.get("Errors", ()):
            if refused.get("Code") != "NoSuchKey":
                raise StorageError(f"Cannot delete s3://{self._bucket.name}/{refused['Key']}: {refused['Message']}")


@lru_cache(64)
def _store_of_worker(uri: str, patience_s: float) -> S3Store:
    """Each piece of work brings its store along, and a new one would have to find its credentials and connect again."""
    return S3Store(uri, patience_s)
