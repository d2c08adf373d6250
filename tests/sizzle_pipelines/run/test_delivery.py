import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from tests.commands import command
from tests.jobs import counts
from tests.lakes import query, videos
from tests.media import picture, write_scene
from tests.playback import play

from sizzle.errors import StorageError, UsageError
from sizzle.export import nightly
from sizzle.lake.lake import Lake

pytestmark = pytest.mark.usefixtures("without_gates")
TOP_TEN = re.search(r"WITH best_copies.*?;", (Path(__file__).parents[3] / "docs/tables.md").read_text(), re.S)[0]


def film(path, seed):
    """Each has a voice of its own, and all are as long and have their event at the same time."""
    random = np.random.default_rng(seed)
    voice = random.uniform(0, 0.02, 72).repeat(3675) * random.standard_normal(6 * 44_100)
    voice[3 * 44_100 :] *= 10
    return write_scene(path, 6, (3, 6), seed=seed, samples=voice)


def smaller(original, path):
    options = {"size": (80, 48), "video_options": {"crf": "32"}, "samples": 0.5 * play(original).sound[0]}
    return write_scene(path, 6, (3, 6), draw=picture, **options)


def names(record):
    (listing,) = (path for path in record.exports if path.endswith("clips.csv"))
    with Path(listing).open(encoding="utf-8-sig") as file:
        return sorted(row["name"] for row in csv.DictReader(file))


def test_nights_deliver_each_footage_once_and_never_take_in_what_they_wrote(job):
    wanted = {"export": ["clips", "reel"], "export_to": str(job.source / "posts"), "report": True}
    shutil.copy(original := film(job.source / "a.mp4", 0), job.source / "copy.mp4")
    first = job.run(**wanted)
    assert names(first) == ["a.mp4"] and first.exit_code == 0 and len(first.exports) == 3

    Path(first.exports[-1]).rename(job.source / "holiday.mov")
    smaller(original, job.source / "small.mp4"), film(job.source / "b.mp4", 1)
    second = job.run(**wanted)
    assert names(second) == ["b.mp4"] and {name for name, *_ in job.decoded} == {"small.mp4", "b.mp4"}
    assert counts(second) == {"processed": 2, "skipped": 2} and second.passed_over["Sizzle's exports"] == 2
    assert Path(second.report).read_text().count('"copy_of":"a.mp4"') == 2

    assert not job.run(job.source / "holiday.mov", **wanted).exports and len(videos(job.lake)) == 4
    out = job.lake.with_name("out")
    command("export", "--lake", job.lake, "--format", "csv", "--top", 10, "--out", out)
    for sql in (TOP_TEN.replace("'lake/", "'@/"), f"FROM '{out}/highlights.csv'"):
        assert sorted(row["name"] for row in query(job.lake, sql)) == ["a.mp4", "b.mp4"]

    found = videos(job.lake)
    for path in job.lake.glob("videos/*.parquet"):  # As format 1 had them.
        pq.write_table(pq.read_table(path).drop_columns(["defect", "footage_id", "fingerprint"]), path)
    Lake(job.lake).update_record(format_version=1)
    assert counts(job.run()) == {"skipped": 4} and not job.decoded
    groups = "SELECT list(name ORDER BY name) AS names FROM '@/videos/*.parquet' GROUP BY footage_id ORDER BY 1"
    assert [row["names"] for row in query(job.lake, groups)] == [["a.mp4", "copy.mp4", "small.mp4"], ["b.mp4"]]
    assert all(row["fingerprint"] == found[name]["fingerprint"] for name, row in videos(job.lake).items())


def test_the_next_run_makes_up_for_an_export_that_broke_off_and_a_lost_source_is_reported(job, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise StorageError("No space left.")

    wanted = {"export": ["clips"], "export_to": str(tmp_path / "posts")}
    film(job.source / "a.mp4", 0), film(job.source / "b.mp4", 1)
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(nightly, "export", full_disk)
        job.run(**wanted)
    (job.source / "b.mp4").unlink()

    record = job.run(**wanted)
    assert names(record) == ["a.mp4"] and record.exit_code == 3 and [*record.not_exported] == [f"{job.source}/b.mp4"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"export": ["clips"]}, "needs export_to"),
        ({"export_top": 3}, "need export, such as clips"),
        ({"export": ["edl"], "export_to": "posts", "export_captions": True}, "to be clips or reel"),
        ({"export": ["clips"], "export_to": __file__}, "is a file"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_work(job, settings, message):
    with pytest.raises(UsageError, match=message):
        job.run(**settings)
    assert not job.lake.exists()
