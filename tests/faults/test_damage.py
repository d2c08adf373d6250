"""`run --retry-failed` rebuilds what a lake has lost. Any other command that meets the loss names it and the cure."""

import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.commands import command
from tests.jobs import CUES, in_process_job
from tests.lakes import contents, query
from tests.media import write_scene


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        job = in_process_job(tmp_path_factory.mktemp("whole"), patch)
        write_scene(job.source / "a.mp4", 9, (6, 9))
        (job.source / "a.srt").write_text(CUES.format("Goal!"))
        job.run()
    return job


@pytest.fixture
def job(job, whole):
    shutil.copytree(whole.lake, job.lake)
    job.source = whole.source
    return job


def lose(path):
    path.unlink()


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "harm", "meets_it"),
    [
        ("highlights/2*", lose, ["score"]),
        ("words/2*", lose, ["clean"]),
        ("clips/2*", truncate, ["report", "--no-previews"]),
        ("videos/2*", truncate, ["status"]),
        ("highlights/empty.parquet", truncate, ["report", "--no-previews"]),
        ("features/visual/*/*", flip_a_bit, ["score", "--max-highlights", 19]),
        ("summaries/*/*", truncate, None),
    ],
)
def test_a_lost_or_damaged_file_is_named_and_rebuilt(job, whole, pattern, harm, meets_it):
    (path,) = job.lake.glob(pattern)
    size_bytes = path.stat().st_size
    harm(path)
    if meets_it and "empty" not in pattern:
        told = command(*meets_it, "--lake", job.lake, expect=3 if "features" in pattern else 1).err
        assert str(path) in told and "--retry-failed" in told
    assert job.run(retry_failed=True, max_highlights=20).exit_code == 0
    assert bool(job.decoded) == ("features" in pattern)
    assert without_dates(contents(job.lake)) == without_dates(contents(whole.lake))
    assert path.stat().st_size > 0.9 * size_bytes and query(job.lake, "from '@/highlights/*.parquet'")


def without_dates(tables):
    return tables | {"videos": [row["status"] for row in tables["videos"]]}


def test_score_makes_lost_summaries_again(job):
    shutil.rmtree(job.lake / "summaries")
    command("score", "--lake", job.lake)
    (row,) = query(job.lake, "select distinct summary_uri from '@/summary_segments/*.parquet'")
    assert [str(path) for path in job.lake.glob("summaries/*/*")] == [row["summary_uri"]]


def test_losing_an_earlier_months_videos_gives_no_duplicate_rows(job, whole):
    for path in job.lake.glob("*/2*.parquet"):
        rows = pq.read_table(path)
        if "first_seen_at" in rows.column_names:
            place, seen = rows.schema.get_field_index("first_seen_at"), datetime(2020, 5, 9, tzinfo=UTC)
            rows = rows.set_column(place, rows.field(place), pa.array([seen], rows.field(place).type))
        pq.write_table(rows, path.with_name("2020-05" + path.name[7:]))
        path.unlink()
        if (inventory := job.lake / "tables.json").exists():
            inventory.write_text(inventory.read_text().replace(path.name[:7], "2020-05"))
    next(job.lake.glob("videos/2020*")).unlink()
    assert "--retry-failed" in command("run", job.source, "--lake", job.lake, expect=1).err
    job.run(retry_failed=True)
    assert without_dates(contents(job.lake)) == without_dates(contents(whole.lake)) and not job.decoded


def test_an_empty_run_record_and_stray_files_block_nothing(job):
    (record,) = job.lake.glob("runs/*")
    record.write_bytes(b"")
    for folder in ("videos", "highlights", "runs", "pending"):
        (job.lake / folder / "._x.parquet").write_bytes(b"\0\5\26\7")
    assert str(record) in command("status", "--lake", job.lake).err
    assert "videos/._x.parquet" in command("score", "--lake", job.lake, "--max-highlights", 3).err


def test_a_damaged_half_published_batch_is_named_and_dropped(job, whole):
    (path := job.lake / "pending/20270101T000000000000Z-abcd-000000/videos.parquet").parent.mkdir()
    path.write_bytes(b"PAR1")
    assert str(path) in command("clean", "--lake", job.lake, expect=1).err
    job.run(retry_failed=True)
    assert contents(job.lake) == contents(whole.lake) and not path.exists()
