"""Sizzle deletes and replaces only what it wrote."""

import pytest
from tests.commands import command
from tests.media import write_scene

from sizzle.errors import UsageError


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "name", ["training/notes.txt", "report/index.html", "mlflow/mlflow.db", "labels/a.csv", "sweeps/a"]
)
def test_a_folder_that_uses_one_of_a_lakes_names_does_not_become_a_lake(job, name):
    job.source.mkdir()
    put(job.lake / name)
    with pytest.raises(UsageError, match="not a lake"):
        job.run()
    assert [path for path in job.lake.rglob("*") if path.is_file()] == [job.lake / name]


def test_no_command_deletes_a_file_that_was_put_in_the_lake_or_lies_behind_a_link(job, tmp_path):
    write_scene(job.source / "a.mp4", 6, (3, 6))
    job.run(reels=True)
    command("export", "--lake", job.lake, "--format", "csv", "--out", job.lake / "reels")
    (reel,), (summary,) = job.lake.glob("reels/*.mp4"), job.lake.glob("summaries/*/*")
    names = ["reels/final.mp4", "summaries/notes.txt", "features/visual/a/b.parquet", "pending/a/videos.parquet"]
    names += [f"staging/{reel.stem}/notes", "report/media/logo.png", "report/videos/about.html"]
    mine = [job.lake / "reels/highlights.csv", *(put(job.lake / name) for name in names)]
    mine.append(put(tmp_path / "outside" / summary.name))  # Named as Sizzle would.
    (job.lake / "summaries" / ("f" * len(summary.parent.name))).symlink_to(tmp_path / "outside")
    job.run(reels=False, clip_s=2)
    command("report", "--lake", job.lake, "--no-previews")
    command("clean", "--lake", job.lake)
    assert [path for path in mine if not path.exists()] == [] and not reel.exists()
    assert command("clean", "--lake", job.lake, "--json").json["files"] == {}


@pytest.mark.parametrize("name", ["index.html", "manifest.json", "report.css"])
def test_the_report_replaces_no_file_of_someone_else(job, name):
    job.source.mkdir()
    job.run()
    mine = put(job.lake / "report" / name)
    assert name in command("report", "--lake", job.lake, expect=2).err and mine.read_text() == "mine"
