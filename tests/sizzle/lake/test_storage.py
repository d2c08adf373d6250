import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tests.servers import free_port

from sizzle.errors import OutageError, StorageError, UnavailableError, UsageError
from sizzle.lake.location import open_store


def test_files_are_listed_read_and_deleted(place):
    store = open_store(place)
    for path in ("a b+c.mp4", "a b+c.srt", "é/%41.mp4", "éa/x"):
        store.write(path, path.encode())
    assert [entry.path for entry in store.list("é")] == ["é/%41.mp4"]
    assert sorted(entry.path for entry in store.starting_with("a b")) == ["a b+c.mp4", "a b+c.srt"]
    assert store.stat("é/%41.mp4") == next(store.list("é"))
    store.delete(["é/%41.mp4", "never there"])
    assert store.stat("é/%41.mp4") is None
    with pytest.raises(FileNotFoundError):
        store.read("é/%41.mp4")


def test_reads_may_jump_about(place):
    store, random = open_store(place), np.random.default_rng(0)
    store.write("a", data := random.bytes(1_000_000))
    with store.open(store.stat("a")) as file:
        for start, size in random.integers(0, [1_010_000, 200_000], (30, 2)).tolist():
            file.seek(start)
            assert file.read(size) == data[start : start + size]


def test_concurrent_updates_lose_nothing(place, request):
    if place.startswith("s3") and not request.getfixturevalue("s3_server").is_real:
        pytest.skip("moto's conditional writes are not atomic")
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda byte: open_store(place).update("a", lambda held: (held or b"") + bytes([byte])), range(12))
        )
    assert sorted(open_store(place).read("a")) == list(range(12))


def test_an_object_that_is_replaced_while_it_is_read_is_noticed(s3_bucket):
    store = open_store(s3_bucket)
    store.write("a", bytes(500_000))
    with store.open(store.stat("a")) as file:
        file.read(10)
        store.write("a", b"1" * 500_000)
        file.seek(400_000)
        with pytest.raises(UnavailableError, match="changed"):
            file.read(10)


def test_wrong_credentials_and_an_absent_store_are_named(s3_server, s3_bucket, monkeypatch):
    if s3_server.is_real:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        with pytest.raises(StorageError, match="credentials"):
            open_store(s3_bucket).read("a")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(OutageError, match="did not answer"):
        open_store(s3_bucket, patience_s=0.2).read("a")


def test_a_full_disk_is_named_and_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = open_store(tmp_path)
    store.write("a", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match="disk is full"):
        store.write("a", b"new")
    assert [(entry.path, store.read(entry.path)) for entry in store.list()] == [("a", b"old")]


def test_other_schemes_are_refused():
    with pytest.raises(UsageError, match="s3://"):
        open_store("gs://bucket")
