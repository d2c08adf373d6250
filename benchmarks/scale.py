"""Sizzle at size: a three-hour video, a lake of 100,000 videos, and a report on 10,000."""

import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from benchmarks.measuring import SIZZLE, WHISPER, measure, prepare
from benchmarks.media_sets import fresh_folder, media_s, media_set
from benchmarks.parts import run_parts
from tests.scored_lake import publish, scored, unread_row

from sizzle.lake.ids import video_id_of
from sizzle.lake.lake import Lake
from sizzle.lake.location import open_store
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES, VIDEOS
from sizzle_pipelines import api

FAST = ("--visual-encoder", "resnet18", *WHISPER, "--no-speech")
LAKE_VIDEOS, MONTHS = 100_000, 10
REPORT_VIDEOS = 10_000
WORDS = "goal save corner keeper header crowd striker what a the is and brilliant finish wide post over"


def long_video() -> None:
    prepare(*FAST)
    for name in ("one-long", "three-hours"):
        took = measure(*SIZZLE, "run", media_set(name), "--lake", lake := fresh_folder(name), *FAST)
        print(f"{media_s(name)} s of video: {took}", flush=True)
    measure(*SIZZLE, "run", *sorted(media_set("200-short").iterdir())[:8], "--lake", lake)  # Training needs several.
    measure(*SIZZLE, "train", "--recipe", "self-supervised", "--lake", lake)
    print(f"Scoring again on one core: {measure(*SIZZLE, 'score', '--model', 'latest', '--lake', lake, cores=1)}")


def _rows_of_tiny_files(source: Path, template: dict) -> list[dict]:
    """Writes the files, and returns rows of `videos` that say they were processed as `template` was."""
    for number in range(LAKE_VIDEOS):
        (folder := source / str(number // 1000)).mkdir(exist_ok=True)
        (folder / f"{number}.mp4").write_text(str(number))
    rows = []
    for entry in open_store(source).list(""):
        uri = f"{source}/{entry.path}"
        place = {"video_id": video_id_of(uri), "uri": uri, "source": str(source), "name": entry.path}
        state = {
            "size_bytes": entry.size_bytes,
            "source_version": entry.version,
            "source_modified_at": entry.modified_at,
        }
        rows.append(template | place | state | {"content_id": place["video_id"], "duration_s": 300.0})
    return rows


def _with_scores(videos: list[dict], random: np.random.Generator) -> dict[str, pa.Table]:
    """Tables in which each video has 100 clips and 8 highlights, with random scores."""
    tables = {"videos": pa.Table.from_pylist(videos, VIDEOS)}
    one_video = scored(videos[0], [(30.0 * rank, 30.0 * rank + 6, 0.5) for rank in range(8)])
    for name in ("clips", "highlights"):
        rows = pa.Table.from_pylist([videos[0] | row for row in one_video[name]], TABLES[name])
        repeated = rows.take(np.tile(np.arange(len(rows)), len(videos)))
        own = {
            "video_id": tables["videos"]["video_id"].take(np.repeat(np.arange(len(videos)), len(rows))),
            "score": random.random(len(repeated)),
        }
        tables[name] = pa.table({key: own.get(key, repeated[key]) for key in rows.column_names}, TABLES[name])
    return tables


def large_lake() -> None:
    source, lake, random = fresh_folder("scale-source"), fresh_folder("scale-lake"), np.random.default_rng(0)
    measure(*SIZZLE, "run", media_set("one-30s"), "--lake", lake, *FAST)
    rows = _rows_of_tiny_files(source, api.read_table(lake, "videos").to_pylist()[0])
    with Publisher(Lake(lake)) as publisher:
        for month in range(MONTHS):
            seen_at = datetime.now(UTC) - timedelta(days=31 * month)
            seen = {"first_seen_at": seen_at, "processed_at": seen_at, "run_id": publisher.run_id}
            publisher.publish(_with_scores([row | seen for row in rows[month::MONTHS]], random))

    measure(*SIZZLE, "run", source, "--lake", lake)  # It brings the index up to date with those rows.
    idle = measure(*SIZZLE, "run", source, "--lake", lake, "--json")
    print(f"A run that skips {json.loads(idle.out)['skipped']} of {LAKE_VIDEOS} videos: {idle}")
    started_s = time.monotonic()
    best = duckdb.sql(f"select * from '{lake}/highlights/*.parquet' order by score desc limit 100").fetchall()
    print(f"The {len(best)} best highlights in DuckDB: {time.monotonic() - started_s:.2f} s")


def _made_up_video(number: int, seed: int = 0) -> dict:
    random = np.random.default_rng([number, seed])
    name = f"season {number // 1000}/camera {number % 7}/match-{number:05}.mp4"
    facts = {"duration_s": 180.0, "has_video": True, "has_audio": True, "model": "benchmark/1"}
    highlights = [(start_s, start_s + 9.0, random.uniform(0.2, 1)) for start_s in (30.0, 90.0, 150.0)]
    return scored(unread_row("/absent", name, **facts), highlights, said=" ".join(random.choice(WORDS.split(), 15)))


def large_report() -> None:
    lake = fresh_folder("scale-report")
    for first in range(0, REPORT_VIDEOS, 2000):
        publish(lake, *map(_made_up_video, range(first, min(first + 2000, REPORT_VIDEOS))))
    report = (*SIZZLE, "report", "--lake", lake, "--no-previews")
    print(f"The first report on {REPORT_VIDEOS} videos: {measure(*report)}", flush=True)
    publish(lake, *(_made_up_video(number, seed=1) for number in range(100)))
    print(f"With 100 changed: {measure(*report)}")


def main(arguments: list[str]) -> None:
    run_parts("scale", {"long-video": long_video, "lake": large_lake, "report": large_report}, arguments)
