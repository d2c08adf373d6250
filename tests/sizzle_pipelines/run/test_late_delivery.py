from datetime import UTC, datetime, timedelta

from tests.jobs import counts, skip_gates
from tests.media import write_scene

from sizzle.lake.lake import Lake
from sizzle.lake.video_rows import select_videos
from sizzle_pipelines.run.publish import Batches


def test_a_file_that_was_deferred_last_month_is_new_when_it_is_read(job, monkeypatch):
    skip_gates(monkeypatch)
    write_scene(job.source / "a.mp4", 6, (2, 4), audio=None)
    now = datetime.now(UTC)
    with monkeypatch.context() as earlier:
        earlier.setattr(Batches, "_now", property(lambda self: (self._publisher.run_id, now - timedelta(days=40))))
        assert counts(job.run(min_age="1h")) == {"deferred": 1}
    assert counts(job.run()) == {"processed": 1}

    assert Lake(job.lake).read("videos")["status"].to_pylist() == ["ok"]
    assert [video["name"] for video in select_videos(Lake(job.lake), [], now)] == ["a.mp4"]
