"""A lake of 100,000 videos with synthetic rows and tiny files: a run with nothing new, 500 more, and a query."""

import os
import time
from datetime import UTC, datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa
from benchmarks.measuring import SIZZLE, VARIABLES, fresh_folder, measure

from sizzle.highlights.selection import Highlight
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES, TIMED_WORDS, VIDEOS
from sizzle.scoring import Moments
from sizzle_pipelines.run.ledger import Ledger
from sizzle_pipelines.run.plan import plan_run
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.results import Result
from sizzle_pipelines.run.rows import file_row, scored_tables
from sizzle_pipelines.run.sources import list_sources
from sizzle_pipelines.run.versions import wanted_versions
from sizzle_pipelines.settings.groups import EXTRACTION, SCORING
from sizzle_pipelines.settings.layers import load_settings

VIDEO_COUNT, MONTHS, CLIPS, NEW = 100_000, 10, 100, 500


def add_files(source, numbers):
    for number in numbers:
        (folder := source / str(number // 1000)).mkdir(exist_ok=True)
        (folder / f"{number}.mp4").write_text(str(number))


def video_row(file, versions, run_id):
    made = {"features_version": versions.features(None), "scoring_version": versions.scoring, "run_id": run_id}
    return file_row(file) | made | {"status": "ok", "duration_s": 3.0 * CLIPS, "model": versions.model_name}


def moments(random):
    scores = random.random(CLIPS)
    highlights = [Highlight(rank + 1, 30.0 * rank, 30.0 * rank + 6, scores[rank], ("motion",), "") for rank in range(8)]
    return Moments(3.0 * np.arange(CLIPS + 1), scores, None, highlights, [], 1.0)


def fill(lake, files, versions, random):
    """Months that end with the present one. Videos differ in their ids and scores."""
    with Publisher(lake) as publisher:
        lake.update_record(settings=versions.settings.values(*EXTRACTION, *SCORING), spaces=versions.spaces)
        for month in range(MONTHS):
            seen = dict.fromkeys(["first_seen_at", "processed_at"], datetime.now(UTC) - timedelta(days=31 * month))
            rows = [video_row(file, versions, publisher.run_id) | seen for file in files[month::MONTHS]]
            tables = {"videos": pa.Table.from_pylist(rows, VIDEOS)}
            for name, one in scored_tables(rows[0], moments(random), TIMED_WORDS.empty_table(), []).items():
                whole = one.take(np.tile(np.arange(len(one)), len(rows)))
                own = {
                    "video_id": tables["videos"]["video_id"].take(np.repeat(np.arange(len(rows)), len(one))),
                    "score": random.random(len(whole)),
                }
                tables[name] = pa.table(
                    {column: own.get(column, whole[column]) for column in whole.column_names}, TABLES[name]
                )
            publisher.publish(tables)


def main():
    os.environ.update(VARIABLES)
    source, folder, random = fresh_folder("scale-source"), fresh_folder("scale-lake"), np.random.default_rng(0)
    add_files(source, range(VIDEO_COUNT))
    lake, settings = Lake(folder, create=True), load_settings({"audio_encoder": "whisper"})
    versions = wanted_versions(lake, settings, "run")
    fill(lake, list(list_sources([source], lake.uri, settings).files.values()), versions, random)

    idle = measure(*SIZZLE, "run", source, "--lake", folder)
    print(f"Nothing new: {idle.wall_s:.1f} s, {idle.peak_gb:.2f} GB. {idle.out.strip()}")
    print(f"Status: {measure(*SIZZLE, 'status', '--lake', folder).wall_s:.1f} s")

    add_files(source, range(VIDEO_COUNT, VIDEO_COUNT + NEW))
    before = {path: path.stat().st_mtime_ns for path in folder.glob("*/*.parquet")}
    started = time.monotonic()
    with Publisher(lake) as publisher:
        plan = plan_run(list_sources([source], lake.uri, settings), lake.read("videos"), versions, scoring=True)
        ledger = Ledger(lake, publisher, versions, plan, record := RunRecord(publisher.run_id, "run", [], {}))
        for task in plan.to_read:
            video = video_row(task.file, versions, publisher.run_id)
            vitals = {
                "video_id": video["video_id"],
                "kind": "visual",
                "rows": CLIPS,
                "expected_rows": CLIPS,
                "not_finite": 0,
                "largest": 1,
            }
            tables = scored_tables(video, moments(random), TIMED_WORDS.empty_table(), [])
            ledger.add(Result(video["video_id"], video=video, tables=tables, vitals=[vitals], cue_spread=1.0))
        ledger.publish()
    months = sorted({path.name[:7] for path, mtime in before.items() if path.stat().st_mtime_ns != mtime})
    print(f"Publishing {record.processed} more: {time.monotonic() - started:.1f} s; months rewritten: {months}")

    started = time.monotonic()
    best = duckdb.sql(f"select * from '{folder}/highlights/*.parquet' order by score desc limit 100").fetchall()
    print(f"The {len(best)} best highlights in DuckDB: {time.monotonic() - started:.2f} s")


if __name__ == "__main__":
    main()
