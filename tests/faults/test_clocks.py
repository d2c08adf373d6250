"""A machine whose clock is a year ahead harms no later run."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from tests.sizzle.lake.test_publishing import clip_counts, publish

from sizzle.errors import LakeBusyError
from sizzle.lake import ids, lock
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher

YEAR = timedelta(days=365)


def test_a_half_published_batch_is_finished_after_a_run_from_the_future(tmp_path, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) + YEAR

    def dying(path, data):
        if path.startswith("videos/"):
            raise KeyboardInterrupt
        write(path, data)

    lake = Lake(tmp_path, create=True)
    with monkeypatch.context() as patch:
        patch.setattr(ids, "datetime", Ahead)
        publish(lake, a=3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        write = lake.store.write
        patch.setattr(lake.store, "write", dying)
        publish(lake, a=1)
    with Publisher(lake):
        assert clip_counts(lake, "a") == [1]
        assert lake.read("videos")["run_id"].to_pylist() == lake.read("clips")["run_id"].to_pylist()


def test_a_lease_lasts_as_long_as_it_says_whatever_the_clocks_show(s3_bucket, monkeypatch):
    store, now = Lake(s3_bucket, create=True).store, time.time
    with monkeypatch.context() as patch:
        patch.setattr(lock, "time", type("Ahead", (), vars(time) | {"time": lambda: now() + YEAR.total_seconds()}))
        patch.setattr(lock, "_machine", lambda: "elsewhere")
        with lock.writer_lock(store, 1):
            held = store.read("lease.json")
    store.write("lease.json", held)  # As if its writer had died.
    with pytest.raises(LakeBusyError, match=r"free in \d s"), lock.writer_lock(store):
        pass
    time.sleep(3)
    with lock.writer_lock(store):
        assert json.loads(store.read("lease.json"))["machine"] != "elsewhere"
