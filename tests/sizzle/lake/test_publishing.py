import itertools
import json
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sizzle.errors import LakeBusyError, UsageError
from sizzle.lake.ids import video_id_of
from sizzle.lake.lake import Lake
from sizzle.lake.layout import LEASE
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import CLIPS, VIDEOS

SEEN = datetime(2027, 1, 1, tzinfo=UTC)


def batch(run_id, clip_counts):
    ids = {video_id_of(name): count for name, count in clip_counts.items()}
    video = {"uri": "", "source": "", "name": "", "status": "ok", "first_seen_at": SEEN, "processed_at": SEEN}
    clip = {"start_s": 0, "end_s": 1, "score": 0, "model": "", "run_id": run_id}
    clips = [clip | {"video_id": one, "clip_index": index} for one, count in ids.items() for index in range(count)]
    videos = [video | {"video_id": one, "run_id": run_id} for one in ids]
    return {"videos": pa.Table.from_pylist(videos, VIDEOS), "clips": pa.Table.from_pylist(clips, CLIPS)}


def publish(lake, **clip_counts):
    with Publisher(lake) as publisher:
        publisher.publish(batch(publisher.run_id, clip_counts))


def clip_counts(lake, names="abc"):
    ids = lake.read("clips")["video_id"].to_pylist()
    return [ids.count(video_id_of(name)) for name in names]


def test_a_videos_rows_are_replaced_and_others_stay(place):
    lake = Lake(place, create=True)
    publish(lake, a=3, b=2, c=1)
    publish(lake, a=1, c=0)
    assert clip_counts(lake) == [1, 2, 0] and len(lake.read("videos")) == 3


def test_a_crash_at_any_write_shows_old_or_new_rows_and_is_repaired(tmp_path, monkeypatch):
    for writes in itertools.count():
        lake = Lake(tmp_path / str(writes), create=True)
        publish(lake, a=3, b=3, c=3)
        left, write = itertools.count(writes, -1), lake.store.write

        def dying(path, data, left=left, write=write):
            if next(left) <= 0:
                raise KeyboardInterrupt
            write(path, data)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(lake.store, "write", dying)
            publish(lake, a=1, b=1)
            break
        assert set(clip_counts(lake)) <= {1, 3}
        with Publisher(lake):
            assert clip_counts(lake) in ([3, 3, 3], [1, 1, 3])
        assert len(lake.read("clips").join(lake.read("videos"), ["video_id", "run_id"], join_type="left anti")) == 0
    assert writes > 4


def test_a_second_writer_is_refused_at_once(place):
    with Publisher(Lake(place, create=True)), pytest.raises(LakeBusyError):
        publish(Lake(place), a=1)
    publish(Lake(place), a=1)


@pytest.mark.parametrize("paused_at", ["pending/", "clips/"])
def test_a_writer_that_outslept_its_lease_overwrites_nothing(s3_bucket, monkeypatch, paused_at):
    lake, other = Lake(s3_bucket, create=True), Lake(s3_bucket, create=True)
    publish(lake, a=1)
    put, pauses = lake.store._put, [paused_at]

    def sleeping(path, *arguments, **options):
        if pauses and path.startswith(pauses[0]):
            pauses.clear()
            other.store.update(LEASE, lambda held: json.dumps(json.loads(held) | {"expires_at": 0}).encode())
            publish(Lake(s3_bucket), a=5)
        put(path, *arguments, **options)

    monkeypatch.setattr(lake.store, "_put", sleeping)
    with pytest.raises(LakeBusyError, match="ran out"):
        publish(lake, a=2)
    with Publisher(Lake(s3_bucket)):
        assert clip_counts(other, "a") == [5]


def test_a_folder_with_someones_videos_does_not_become_a_lake(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos" / "holiday.mp4").touch()
    with pytest.raises(UsageError, match="not a lake"):
        publish(Lake(tmp_path, create=True), a=1)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "lake.json").write_text('{"format_version": 99}')
    with pytest.raises(UsageError, match="newer Sizzle"):
        Lake(tmp_path)


def test_a_new_column_reaches_every_file_of_an_older_lake(tmp_path):
    publish(lake := Lake(tmp_path, create=True), a=1, b=1, c=1)
    for path in (paths := list((tmp_path / "videos").iterdir())):
        pq.write_table(pq.read_table(path).drop_columns("timecode_rate"), path)
    publish(lake, a=2)
    assert all(pq.read_schema(path).names == VIDEOS.names for path in paths) and len(lake.read("videos")) == 3
