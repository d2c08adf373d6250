"""Stores that differ from AWS, each as its users and its makers describe it."""

import base64
import hashlib

import pytest
from boto3.s3.transfer import TransferConfig
from tests.store_front import refusal

from sizzle.errors import ConflictError, OutageError, StorageError, UsageError
from sizzle.lake import retrying
from sizzle.lake.lake import Lake
from sizzle.lake.location import open_store
from sizzle.lake.publishing import Publisher
from sizzle.lake.s3 import store as s3

NOT_IMPLEMENTED = refusal(501, "NotImplemented", "A header you provided implies functionality that is not implemented")
CHANGED = refusal(412, "PreconditionFailed")
DENIED = refusal(403, "AccessDenied", "Access Denied")


@pytest.fixture
def front(store_front, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", store_front.url)
    return store_front


def append(store, byte):
    store.update("a", lambda held: (held or b"") + byte)


def puts(front):
    return [request for request in front.requests if request.method == "PUT"]


def refusing(header, answer):
    return lambda request: answer if request.method == "PUT" and header in request.headers else None


def ignoring(header):
    return lambda request: request.headers.__delitem__(header)


@pytest.mark.parametrize("takes_quotes", [False, True], ids=["ceph", "strict"])
def test_either_form_of_etag_serves_and_a_rival_loses_nothing(front, s3_bucket, takes_quotes):
    def behaviour(request):
        if etag := request.headers["If-Match"]:
            if etag.startswith('"') != takes_quotes:
                return CHANGED
            request.headers.replace_header("If-Match", '"{}"'.format(etag.strip('"')))

    def with_a_rival(held):
        if held == b"1":
            append(store, b"2")
        return held + b"3"

    front.behaviour, store = behaviour, open_store(s3_bucket)
    append(store, b"1")
    store.update("a", with_a_rival)
    with store.open(store.stat("a")) as file:
        assert file.read() == b"123"


def test_a_store_is_checked_once_and_again_where_the_lake_is_copied_to(front, s3_bucket):
    append(first := open_store(f"{s3_bucket}/lake"), b"1")
    front.requests.clear()
    append(open_store(f"{s3_bucket}/lake"), b"2")
    assert len(puts(front)) == 1

    copy = open_store(f"{s3_bucket}/copy")
    for entry in first.list():
        copy.write(entry.path, first.read(entry.path))
    front.behaviour = ignoring("If-Match")
    with pytest.raises(UsageError, match="ignores If-Match"):
        append(copy, b"3")
    assert copy.read("a") == b"12"


@pytest.mark.parametrize(
    ("behaviour", "fault"),
    [
        (ignoring("If-None-Match"), "ignores If-None-Match"),
        (ignoring("If-Match"), "ignores If-Match"),
        (refusing("If-None-Match", NOT_IMPLEMENTED), "does not implement If-None-Match"),
        (refusing("If-Match", NOT_IMPLEMENTED), "does not implement If-Match"),
        (refusing("If-Match", CHANGED), "refuses If-Match even with the right ETag"),
    ],
)
def test_a_store_without_conditional_writes_is_refused_by_name_and_left_empty(front, s3_bucket, behaviour, fault):
    front.behaviour, lake = behaviour, Lake(s3_bucket, create=True)
    with pytest.raises(UsageError, match=f"{front.url} cannot hold the lake {s3_bucket}: it {fault},"), Publisher(lake):
        pass
    assert not list(lake.store.list())


def test_an_update_that_is_always_too_late_ends_and_has_the_store_checked_again(front, s3_bucket, monkeypatch):
    monkeypatch.setattr(retrying, "MOST_TRIES", 3)
    append(store := open_store(s3_bucket), b"1")
    front.behaviour = refusing("If-Match", CHANGED)
    with pytest.raises(ConflictError, match="at every try"):
        append(store, b"2")
    with pytest.raises(UsageError, match="even with the right ETag"):
        append(store, b"2")


def test_a_write_whose_answer_was_lost_is_made_once(front, s3_bucket):
    def loses_each_first_answer(request):
        sent = (request.path, request.body, request.headers["If-Match"], request.headers["If-None-Match"])
        if request.method == "PUT" and sent not in seen:
            seen.add(sent)
            front.pass_on(request)
            return refusal(503, "ServiceUnavailable")

    front.behaviour, seen, store = loses_each_first_answer, set(), open_store(s3_bucket)
    append(store, b"1")
    append(store, b"2")
    assert store.read("a") == b"12"


def test_googles_store_takes_uploads_and_deletions(front, s3_bucket, tmp_path, monkeypatch):
    def google(request):
        if any("checksum" in name.lower() or name.lower() == "x-amz-trailer" for name in request.headers):
            return refusal(403, "SignatureDoesNotMatch", "Access denied.")
        if "x-amz-optional-object-attributes" in request.headers or request.path.endswith("?delete"):
            return refusal(400, "NotImplemented", "A header or query you provided requested a function that is not")

    monkeypatch.setattr(s3, "UPLOADS", TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20))
    front.behaviour, store = google, open_store(s3_bucket)
    files = {"empty": b"", "small": b"clip", "in parts": bytes(range(256)) * 21_000}
    store.write("bytes", b"text")
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        store.write(name, tmp_path / name)
    assert {entry.path: store.read(entry.path) for entry in store.list()} == files | {"bytes": b"text"}
    assert sum("partNumber" in request.path for request in puts(front)) == 2
    for request in puts(front):
        assert base64.b64decode(request.headers["Content-MD5"]) == hashlib.md5(request.body).digest()
    store.delete([*files, "never there"])
    assert [entry.path for entry in store.list()] == ["bytes"]


def test_a_bulk_delete_has_the_checksum_that_older_stores_need(front, s3_bucket):
    (store := open_store(s3_bucket)).write("a", b"")
    store.delete(["a"])
    assert base64.b64decode(front.requests[-1].headers["Content-MD5"]) == hashlib.md5(front.requests[-1].body).digest()
    assert not store.stat("a")


def test_what_waiting_cannot_cure_is_named_at_once(front, s3_bucket, tmp_path):
    (file := tmp_path / "clip.mp4").write_bytes(b"clip")
    store = open_store(s3_bucket, patience_s=1)
    for answer, named in {
        DENIED: "access was denied .* allow PutObject",
        refusal(403, "InvalidAccessKeyId"): "does not accept the AWS credentials",
        refusal(403, "RequestTimeTooSkewed"): "clock",
        refusal(403, "AccessDenied", "No identity-based policy allows it on arn:aws:s3:::quota/a"): "access was denied",
        refusal(403, "QuotaExceeded"): "store is full",
        refusal(403, "AccessDenied", "Cannot upload files, storage cap exceeded."): "store is full",
        refusal(400, "XMinioAdminBucketQuotaExceeded", "Bucket quota exceeded"): "store is full",
        refusal(507, "XMinioStorageFull"): "store is full",
        refusal(503, "InsufficientCapacity"): "store is full",
        NOT_IMPLEMENTED: "does not implement",
    }.items():
        front.behaviour = lambda _, answer=answer: answer
        for data in (b"table", file):
            front.requests.clear()
            with pytest.raises(StorageError, match=f"^Cannot write {s3_bucket}/a: .*{named}"):
                store.write("a", data)
            assert len(front.requests) == 1


def test_a_failing_store_is_tried_again_and_then_quoted(front, s3_bucket, tmp_path):
    (file := tmp_path / "clip.mp4").write_bytes(b"clip")
    answers = [refusal(503, "SlowDown"), refusal(429, "TooManyRequests", "Rate quota exceeded")]
    front.behaviour = lambda _: answers.pop() if answers else None
    (store := open_store(s3_bucket)).write("a", file)
    assert (answers, store.read("a")) == ([], b"clip")
    front.behaviour = lambda _: refusal(500, "InternalError", "Out of volumes")
    with pytest.raises(OutageError, match=r"kept failing for 0\.1 s: InternalError: Out of volumes"):
        open_store(s3_bucket, patience_s=0.1).write("a", file)


@pytest.mark.parametrize("token", ["", "<NextContinuationToken>same</NextContinuationToken>"])
def test_a_listing_that_never_gets_further_ends(front, s3_bucket, token):
    front.behaviour = lambda _: (200, f"<Result><IsTruncated>true</IsTruncated>{token}</Result>".encode())
    with pytest.raises(StorageError, match="next page"):
        list(open_store(s3_bucket).list())


def test_archived_objects_are_told_from_restored_ones(front, s3_bucket):
    def listing(request):
        restored = "<RestoreStatus><RestoreExpiryDate>2030-01-01T00:00:00Z</RestoreExpiryDate></RestoreStatus>"
        asked = request.headers["x-amz-optional-object-attributes"] == "RestoreStatus"
        item = "<Contents><Key>{}</Key><Size>1</Size><ETag>e</ETag><StorageClass>GLACIER</StorageClass>{}{}</Contents>"
        date = "<LastModified>2027-01-01T00:00:00Z</LastModified>"
        return 200, f"<R>{item.format('cold', date, '')}{item.format('warm', date, restored * asked)}</R>".encode()

    front.behaviour = listing
    assert {entry.path: entry.archived for entry in open_store(s3_bucket).list()} == {"cold": True, "warm": False}


def test_a_store_that_ignores_ranges_gives_no_wrong_bytes(front, s3_bucket):
    front.behaviour, store = ignoring("Range"), open_store(s3_bucket)
    store.write("a", bytes(100_000))
    with store.open(store.stat("a")) as file, pytest.raises(StorageError, match="ignores byte ranges"):
        file.seek(50_000)
        file.read(10)


@pytest.mark.parametrize("has_keys", [False, True], ids=["no credentials", "another store's"])
def test_a_public_bucket_is_read_but_never_written_anonymously(front, s3_bucket, monkeypatch, has_keys):
    open_store(s3_bucket).write("a", b"film")
    if not has_keys:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    front.behaviour = lambda request: request.key_id and refusal(403, "InvalidAccessKeyId")
    (entry,) = (store := open_store(s3_bucket)).list()
    front.requests.clear()
    with open_store(s3_bucket).open(entry) as file:
        assert (file.read(), store.stat("missing")) == (b"film", None)
    assert [request.key_id for request in front.requests] == [None, None]
    with pytest.raises(StorageError, match="does not accept" if has_keys else "no AWS credentials"):
        store.write("a", b"")
    front.behaviour = lambda _: DENIED
    with pytest.raises(StorageError, match="access was denied" if has_keys else "no AWS credentials.*not public"):
        store.read("a")


def test_wrong_credentials_do_not_make_a_private_file_look_missing(front, s3_bucket):
    front.behaviour = lambda request: (
        refusal(403, "InvalidAccessKeyId") if request.key_id else refusal(404, "NoSuchKey")
    )
    with pytest.raises(StorageError, match="does not accept"):
        open_store(s3_bucket).read("a")


def test_a_public_source_does_not_make_a_lake_in_its_bucket_be_read_anonymously(front, s3_bucket):
    def behaviour(request):
        if "/open/" in request.path:
            return request.key_id and DENIED
        return None if request.key_id else refusal(404, "NoSuchKey")

    source, lake = open_store(f"{s3_bucket}/open"), open_store(f"{s3_bucket}/lake")
    for store in (source, lake):
        store.write("a", b"kept")
    front.behaviour = behaviour
    assert (source.read("a"), lake.read("a")) == (b"kept", b"kept")


def test_a_requester_pays_bucket_is_used_only_once_the_user_agrees_to_pay(front, s3_bucket, monkeypatch):
    open_store(s3_bucket).write("a", b"1")
    front.behaviour = lambda request: None if request.headers["x-amz-request-payer"] and request.key_id else DENIED
    with pytest.raises(StorageError, match="AWS_REQUEST_PAYER=requester"):
        open_store(s3_bucket).read("a")
    assert not any("x-amz-request-payer" in request.headers for request in front.requests)

    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    store = open_store(s3_bucket)
    assert store.stat("missing") is None
    append(store, b"2")
    assert [store.read(entry.path) for entry in store.starting_with("a")] == [b"12"]
