import json
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tests.playback import play
from tests.scored_lake import publish, scored, unread_row, video_row

from sizzle.errors import OutageError, StorageError
from sizzle.lake import video_rows as rows
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.render import sources
from sizzle.report.curve import curve_svg, spark
from sizzle.report.site import Site, write_report
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic

EVENT = (5.5, 7.5, 0.9)
SUMMARY = "summaries/content/5x-cuts.mp3"


@pytest.fixture
def lake(videos, tmp_path):
    a, b = (video_row(videos / name) for name in ("a.mp4", "b.mp4"))
    summary_uri = f"/where/the/lake/was/{SUMMARY}"
    lake = publish(tmp_path / "lake", scored(a, [EVENT, (1, 2, 0.4)], summary_uri=summary_uri), scored(b, [EVENT]))
    lake.store.write(SUMMARY, b"sound")
    return lake


def versions(lake):
    return {entry.path: entry.version for entry in lake.store.list("report") if entry.path.count("/") > 1}


def cards(lake):
    index = lake.store.read("report/index.html").decode()
    return {card["name"]: card for card in json.loads(re.search(r'id="videos">(.*?)</script>', index)[1])}


def page(lake, name):
    return lake.store.read(f"report/videos/{cards(lake)[name]['id']}.html").decode()


def linked(lake, name, attribute):
    links = re.findall(rf' {attribute}="([^"]+)"', page(lake, name))
    return [Path(lake.uri, "report/videos", link).resolve() for link in links]


def test_a_page_links_to_the_right_clips_and_to_the_summary_of_a_moved_lake(lake):
    assert write_report(lake) == f"{lake.uri}/report/index.html"

    best, second = map(play, linked(lake, "a.mp4", "data-clip"))
    assert best.bright_s == pytest.approx(np.array([[0.5, 1.5]]), abs=0.03) and best.is_upright
    assert best.loud_s == pytest.approx(best.bright_s, abs=0.05)
    assert second.length_s == pytest.approx(1) and not len(second.bright_s)
    files = linked(lake, "a.mp4", "src")
    assert all(file.is_file() and file.is_relative_to(f"{lake.uri}/report") for file in files)
    assert [file.read_bytes() for file in files if file.suffix == ".mp3"] == [b"sound"]
    assert len({file.read_bytes() for file in files if file.suffix == ".jpg"}) == 2


def test_only_what_changed_is_made_again(lake, videos):
    Site(lake).update()
    first = versions(lake)
    assert Site(lake).update().written == 0 and versions(lake) == first

    kept, dropped = linked(lake, "a.mp4", "data-clip")
    publish(lake.uri, scored(video_row(videos / "a.mp4"), [EVENT, (3, 4, 0.5)]))
    assert Site(lake).update().written == 1
    changed = {Path(lake.uri, path) for path, version in versions(lake).items() if first.get(path) != version}
    assert sorted(path.suffix for path in changed) == [".html", ".jpg", ".mp4"]
    assert kept.exists() and kept not in changed and not dropped.exists()


def test_a_pruned_video_leaves_the_report_and_other_files_stay(lake, videos):
    Site(lake).update()
    gone = cards(lake)["a.mp4"]["id"]
    lake.store.write("report/notes.txt", b"mine")
    publish(lake.uri, unread_row(videos, "a.mp4", status="deleted"))
    Site(lake).update()

    assert list(cards(lake)) == ["b.mp4"] and not [path for path in versions(lake) if gone in path]
    assert lake.store.read("report/notes.txt") == b"mine"


def test_what_a_pruned_video_says_leaves_the_report_and_lost_speech_is_written_again(lake, videos):
    def holding(word):
        return [path for path in Path(lake.uri, "report").rglob("*.*") if word in path.read_bytes()]

    publish(lake.uri, scored(video_row(videos / "a.mp4"), [EVENT], said="Xylophone!"))
    Site(lake).update()
    (script,) = (path for path in holding(b"Xylophone") if path.suffix == ".js")
    script.unlink()
    assert Site(lake).update().written == 0 and script in holding(b"Xylophone")

    publish(lake.uri, unread_row(videos, "a.mp4", status="deleted"))
    Site(lake).update()
    assert holding(b"Xylophone") == []


def test_a_topic_that_is_removed_leaves_the_report(lake, videos):
    tables = scored(video_row(videos / "a.mp4"), [EVENT])
    publish(lake.uri, tables | {"topic_highlights": [tables["highlights"][0] | {"topic": "dunks"}]})
    add_topic(lake, Topic.of("dunks", []))
    Site(lake).update()
    assert cards(lake)["a.mp4"]["topics"] == ["dunks"] and len(list(Path(lake.uri).glob("report/topic-*"))) == 1

    lake.update_record(topics={})
    assert Site(lake).update().written == 1
    assert not any(b"dunks" in path.read_bytes() for path in Path(lake.uri, "report").rglob("*.html"))


def test_a_lost_file_or_manifest_is_made_again(lake):
    Site(lake).update()
    (clip,) = linked(lake, "b.mp4", "data-clip")
    clip.unlink()
    assert Site(lake).update().written == 1 and clip.exists()

    lake.store.write("report/manifest.json", b'{"cut sho')
    assert Site(lake).update().written == 2


def test_a_source_that_is_away_gets_its_previews_when_it_is_back_and_keeps_them(lake, videos):
    (videos / "a.mp4").rename(videos / "away")
    report = Site(lake).update()
    assert list(report.without_previews) == [f"{videos}/a.mp4"]
    assert "is gone or has changed" in page(lake, "a.mp4") and not linked(lake, "a.mp4", "data-clip")
    assert Site(lake).update().written == 0

    (videos / "away").rename(videos / "a.mp4")
    report = Site(lake).update()
    assert (report.written, report.without_previews) == (1, {})

    row = video_row(videos / "a.mp4")
    shutil.rmtree(videos)
    publish(lake.uri, scored(row, [EVENT]))
    assert Site(lake).update().without_previews == {} and linked(lake, "a.mp4", "data-clip")[0].exists()


def test_a_source_that_has_changed_is_not_shown_under_the_old_scores(lake, videos):
    shutil.copy(videos / "b.mp4", videos / "a.mp4")

    assert list(Site(lake).update().without_previews) == [f"{videos}/a.mp4"]
    assert not re.search("data-clip=|data-original=|poster=", page(lake, "a.mp4"))


def test_a_store_that_is_away_is_waited_for_once(lake, monkeypatch):
    asked = []

    def away(video, _patience_s):
        asked.append(video["name"])
        raise OutageError("The store did not answer.")

    monkeypatch.setattr(sources, "open_source", away)
    monkeypatch.setattr("sizzle.render.side_by_side.MAX_THREADS", 1)

    assert len(Site(lake).update().without_previews) == 2 and len(asked) == 1


def test_a_full_lake_stops_the_report_and_is_not_blamed_on_a_source(lake, monkeypatch):
    write = LocalStore.write

    def full(store, path, data):
        if path.endswith(".mp4"):
            raise StorageError("The disk is full.")
        write(store, path, data)

    monkeypatch.setattr(LocalStore, "write", full)
    with pytest.raises(StorageError, match="disk is full"):
        Site(lake).update()


def test_without_previews_no_media_is_written_and_none_is_lost(lake):
    Site(lake, previews=False).update()
    assert {Path(path).suffix for path in versions(lake)} == {".html"}
    assert Path(lake.uri, SUMMARY) in linked(lake, "a.mp4", "src") and "data-original=" in page(lake, "a.mp4")

    Site(lake).update()
    Site(lake, previews=False).update()
    assert [clip.exists() for clip in linked(lake, "a.mp4", "data-clip")] == [True, True]


def test_rows_of_two_runs_are_never_shown_together(lake, videos):
    Site(lake).update()
    clips = linked(lake, "a.mp4", "data-clip")
    row = video_row(videos / "a.mp4")
    shutil.copytree(f"{lake.uri}/videos", old := videos.parent / "old")
    publish(lake.uri, scored(row, [EVENT]))
    shutil.copytree(f"{lake.uri}/videos", new := videos.parent / "new")
    shutil.copytree(old, f"{lake.uri}/videos", dirs_exist_ok=True)  # As just before a run's last write.
    lake.store.delete(["report/manifest.json"])
    Site(lake).update()
    assert "A run was publishing" in page(lake, "a.mp4") and clips[0].exists()

    shutil.copytree(new, f"{lake.uri}/videos", dirs_exist_ok=True)
    Site(lake).update()
    assert linked(lake, "a.mp4", "data-clip") == clips[:1]


def test_every_kind_of_video_gets_a_page_with_its_own_rows(videos, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_VIDEOS", 1)
    lake = publish(
        tmp_path / "lake",
        scored(video_row(videos / "a.mp4"), [EVENT], sentinel=0.25, said="What a goal!"),
        scored(video_row(videos / "b.mp4")),
        unread_row(videos, "bad.mp4", status="failed", error="The file is empty."),
        *(unread_row(videos, f"extracted {number}.mp4", duration_s=5.0) for number in range(9)),
    )
    assert Site(lake).update().written == 12

    trained, dull = page(lake, "a.mp4"), page(lake, "b.mp4")
    assert "noise sentinel: 25%" in trained and 'id="sentinel"' in trained and "<mark>What a goal!" in trained
    assert "sentinel" not in dull and "Nothing in this video stands out" in dull
    assert linked(lake, "b.mp4", "poster")[0].exists()
    assert "The file is empty." in page(lake, "bad.mp4") and "not been scored" in page(lake, "extracted 8.mp4")


def test_an_empty_lake_gets_an_index_that_says_so(tmp_path):
    (lake := Lake(tmp_path, create=True)).update_record()

    assert "no videos yet" in Path(write_report(lake)).read_text()


def test_the_curve_of_a_day_stays_small_and_keeps_a_lone_peak_in_place():
    starts_s, scores = 3.0 * np.arange(28_800), np.random.default_rng(0).uniform(0, 0.2, 28_800)
    scores[21_601] = 1
    clips = pa.table([starts_s, starts_s + 3, scores, pa.nulls(28_800)], rows._COLUMNS["clips"])

    svg = str(curve_svg(clips))
    width = float(re.search(r'viewBox="0 0 (\S+)', svg)[1])
    points = np.array(re.findall(r"[ML] (\S+) (\S+)", svg.partition('id="score"')[2]), float)
    assert len(svg) < 100_000 and points[:, 1].min() < 1
    assert points[points[:, 1].argmin(), 0] / width == pytest.approx(0.75, abs=0.002)
    assert spark(clips).index("z") / len(spark(clips)) == 0.75


def test_a_lake_and_its_sources_may_be_on_s3(s3_bucket, videos):
    bucket = Lake(s3_bucket, create=True).store
    bucket.write("raw/a.mp4", videos / "a.mp4")
    lake = publish(f"{s3_bucket}/lake", scored(video_row(f"{s3_bucket}/raw/a.mp4"), [EVENT]))

    assert write_report(lake) == f"{s3_bucket}/lake/report/index.html"
    (clip,) = (path for path in versions(lake) if path.endswith(".mp4"))
    (videos / "clip.mp4").write_bytes(lake.store.read(clip))
    assert play(videos / "clip.mp4").bright_s == pytest.approx(np.array([[0.5, 1.5]]), abs=0.03)
    assert "data-original=" not in page(lake, "a.mp4") and Site(lake).update().written == 0
