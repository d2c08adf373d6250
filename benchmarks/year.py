"""A run with nothing new, and `status`, on a lake that has had a year of nightly runs.

Six short videos are really run, labelled and trained on, with three topics. The rest is made up from one of them: each
night's files (which are holes on the disk), their rows in the monthly files of every table, index segments, run
records and costs; and each week's labels, model version and `score`. Up to 100,000 videos have feature files, as hard
links. Lakes are kept under `.bench/lakes/`; remove one to have it made again.
"""

import json
import os
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from benchmarks.measuring import SIZZLE, WHISPER, measure
from benchmarks.media_sets import ROOT
from benchmarks.parts import run_parts
from tests.media import write_scene

from sizzle.labels.schema import as_judgement, label_table
from sizzle.labels.store import add_labels
from sizzle.lake import costs
from sizzle.lake.ids import video_id_of
from sizzle.lake.kinds import KINDS
from sizzle.lake.lake import Lake, bucket_of
from sizzle.lake.layout import COSTS, RUNS
from sizzle.lake.parquet import to_parquet
from sizzle.lake.schemas import TABLES, VIDEOS, Row
from sizzle.search.index import searchable_videos
from sizzle.search.segments import read_segment, write_segment
from sizzle.search.stamp import Stamp, segment_files
from sizzle_pipelines.registry.connection import mlflow_client
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.run.record import record_files

NIGHTS, SEED_VIDEOS, TOPICS = 365, 6, ("a goal", "a crash", "a crowd")
FAILED_EVERY = 1000
SEGMENT_VIDEOS = 830  # As many videos of five minutes as fill a segment.
MOST_WITH_FEATURES = 100_000
MOST_LINKS = 50_000  # To one file.
JUDGEMENTS_A_WEEK = 50


def _seed_lake() -> Path:
    folder = ROOT / "lakes/year-seed"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        for number in range(SEED_VIDEOS):
            write_scene(folder / f"videos/{number}.mp4", 6 + number / 10, (3, 6))
        (folder / "videos/0.srt").write_text("1\n00:00:03,200 --> 00:00:05,000\nWhat a goal!\n")
        (folder / "labels.csv").write_text("video,start,end\n" + "".join(f"{n}.mp4,3,6\n" for n in range(SEED_VIDEOS)))
        for arguments in [
            ("extract", folder / "videos", *WHISPER, "--no-speech"),
            *(("topics", "add", topic, "--prompt", topic, "--min-score", 1e-6) for topic in TOPICS),
            ("labels", "add", folder / "labels.csv"),
            ("train",),
            ("models", "promote", 1),
            ("run", folder / "videos"),
        ]:
            measure(*SIZZLE, *arguments, "--lake", folder / "lake")
        (folder / "done").touch()
    return folder


def _run_id(at: datetime) -> str:
    return f"{at:%Y%m%dT%H%M%S%f}Z-0000"


def _repeated(rows: pa.Table, times: int, **own: object) -> pa.Table:
    """`rows` so many times. Each of `own` is a column with one value for each time."""
    table, owners = rows.take(np.tile(np.arange(len(rows)), times)), np.repeat(np.arange(times), len(rows))
    columns = [
        pa.array(own[each.name], each.type).take(owners) if each.name in own else table[each.name]
        for each in rows.schema
    ]
    return pa.table(columns, rows.schema)


def _night(source: Path, seed: pa.Table, at: datetime, count: int, random: np.random.Generator) -> pa.Table:
    """Writes a night's files, and gives their rows of `videos`."""
    (source / (folder := f"{at:%Y/%m/%d}")).mkdir(parents=True)
    names = [f"{folder}/camera-{number % 7}-take-{number:05}.mp4" for number in range(count)]
    uris, sizes = [f"{source}/{name}" for name in names], random.integers(10**7, 10**9, count).tolist()
    times_ns = (int(at.timestamp() - 86_400) * 10**9 + random.integers(10**13, size=count)).tolist()
    for uri, size_bytes, time_ns in zip(uris, sizes, times_ns, strict=True):
        os.ftruncate(file := os.open(uri, os.O_CREAT | os.O_WRONLY, 0o644), size_bytes)
        os.utime(file, ns=(time_ns, time_ns))
        os.close(file)
    noise, have_failed = random.bytes(16 * count).hex(), random.random(count) < 1 / FAILED_EVERY
    contents = [noise[32 * number : 32 * number + 32] for number in range(count)]
    same = {"source": str(source), "first_seen_at": at, "processed_at": at, "run_id": _run_id(at)}
    return _repeated(
        seed,
        count,
        **{name: pa.repeat(value, count) for name, value in same.items()},
        video_id=list(map(video_id_of, uris)),
        uri=uris,
        name=names,
        content_id=contents,
        footage_id=contents,
        fingerprint=contents,
        size_bytes=sizes,
        source_version=list(map(str, times_ns)),
        source_modified_at=np.array(times_ns) // 1000,
        status=np.where(have_failed, "failed", "ok"),
        error=np.where(have_failed, "The file is cut short.", None),
    )


def _write_tables(lake: Lake, videos: pa.Table, seeds: dict[str, pa.Table]) -> None:
    """Straight into their files, which takes a fraction of the time of publishing night by night."""
    months, written = pc.strftime(videos["first_seen_at"], "%Y-%m"), lake.inventory()
    buckets = pa.array([f"-{bucket_of(each)}" for each in videos["video_id"].to_pylist()])
    shards = pc.binary_join_element_wise(months, buckets, "").combine_chunks().dictionary_encode()
    for number, shard in enumerate(shards.dictionary.to_pylist()):
        own = videos.filter(pc.equal(shards.indices, number)).combine_chunks()
        usable = own.filter(pc.equal(own["status"], "ok"))
        shared = {name: usable[name].combine_chunks() for name in ("video_id", "run_id", "uri", "name")}
        for name, schema in TABLES.items():
            rows, path = (
                own if name == "videos" else _repeated(seeds[name], len(usable), **shared),
                f"{name}/{shard}.parquet",
            )
            lake.store.write(
                path, to_parquet(schema, [lake.read_file(path, schema), rows] if path in written else [rows])
            )
            written.add(path)
    lake.write_inventory(written)


def _link_features(lake: Lake, seed_id: str, video_ids: list[str]) -> None:
    for kind in KINDS:
        original = Path(lake.store.uri_of(lake.features.path(kind, seed_id)))
        paths = [f"{original.parent}/{video_id}.parquet" for video_id in video_ids]
        for first in range(0, len(paths), MOST_LINKS):
            shutil.copy(original, paths[first])
            for path in paths[first + 1 : first + MOST_LINKS]:
                os.link(paths[first], path)


def _write_index(lake: Lake) -> None:
    segments = [read_segment(lake, file) for file in segment_files(lake)]
    keys = searchable_videos(lake)["key"].combine_chunks()
    keys = keys.filter(pc.invert(pc.is_in(keys, pa.concat_arrays([each["key"] for each in segments]))))
    for first in range(0, len(keys), SEGMENT_VIDEOS):
        some = keys[first : first + SEGMENT_VIDEOS]
        write_segment(lake, segments[0].take(np.zeros(len(some), int)).set_column(0, "key", some))
    Stamp.now(lake).save(lake)


def _write_record(lake: Lake, record: Row, at: datetime, videos: pa.Table, **changes: object) -> None:
    failed = videos.filter(pc.equal(videos["status"], "failed")).select(["uri", "status", "error"]).to_pylist()
    run = {"run_id": _run_id(at), "started_at": at, "ended_at": at + timedelta(hours=1), "failures": failed}
    run |= {"processed": len(videos) - len(failed), "failed": len(failed), "exit_code": 3 * bool(failed)}
    lake.store.write(f"{RUNS}/{run['run_id']}.json", json.dumps(record | run | changes, indent=1, default=str).encode())
    spent = {"video_id": videos["video_id"], "cpu_s": videos["duration_s"], "decoded_s": videos["duration_s"]}
    rows = pa.table(spent | {"run_id": pa.repeat(run["run_id"], len(videos))})
    lake.store.write(f"{COSTS}/{run['run_id']}-0.parquet", to_parquet(costs.SCHEMA, [rows]))


def _judgements(videos: pa.Table) -> Iterator[Row]:
    for place, video in enumerate(videos.select(["content_id", "name"]).slice(0, JUDGEMENTS_A_WEEK).to_pylist()):
        yield from as_judgement(video | {"start_s": 3.0, "end_s": 6.0}, is_yes=bool(place % 2))


def _simulate(folder: Path, count: int) -> None:
    seed = _seed_lake()
    shutil.copytree(seed / "lake", folder / "lake")
    measure(*SIZZLE, "run", seed / "videos", "--lake", folder / "lake")  # It follows the lake to its new place.
    lake, random = Lake(folder / "lake"), np.random.default_rng(0)
    spoken, plain, *_ = lake.read("videos").sort_by("name").to_pylist()
    seeds = {name: lake.read(name, video_ids=[spoken["video_id"]]) for name in TABLES}
    seeds["videos"] = pa.Table.from_pylist([plain], VIDEOS)  # The made-up files have no subtitles beside them.
    record, champion = json.loads(lake.store.read(record_files(lake.store)[0].path)), resolve(lake, "highlights")
    nights = []
    with mlflow_client(champion.address) as client:
        for night, numbers in enumerate(np.array_split(range(count), NIGHTS)):
            at = datetime.now(UTC) - timedelta(days=NIGHTS - night + 1)
            nights.append(videos := _night(folder / "videos", seeds["videos"], at, len(numbers), random))
            _write_record(lake, record, at, videos)
            if night % 7 == 6:
                add_labels(lake, label_table(_judgements(videos)))
                version, name = champion.version, champion.address.model_name("highlights")
                client.create_model_version(name, version.source, version.run_id, version.tags)
                _write_record(lake, record, at + timedelta(hours=10), videos.slice(0, 0), command="score")
    videos = pa.concat_tables(nights).cast(VIDEOS).combine_chunks()
    _write_tables(lake, videos, seeds)
    _write_index(lake)
    if count <= MOST_WITH_FEATURES:
        _link_features(lake, spoken["video_id"], videos["video_id"].to_pylist())


def time_year(count: int, tries_each: int) -> None:
    folder = ROOT / f"lakes/year-{count}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        _simulate(folder, count)
        (folder / "done").touch()
    commands = {
        # Should it find work after all, the time limit leaves that undone.
        "A run with nothing new": ("run", folder / "videos", "--max-runtime", 0),
        "status": ("status",),
        "status --check": ("status", "--check"),
    }
    for title, arguments in commands.items():
        tries = [measure(*SIZZLE, *arguments, "--lake", folder / "lake") for _ in range(tries_each)]
        if arguments[0] == "run" and not tries[0].out.rstrip().endswith(f": 0 processed, {count} skipped."):
            raise SystemExit(f"{tries[0].out}The lake is out of date. Remove {folder.parent}/year-*, and try again.")
        times = ", ".join(f"{each.wall_s:.2f} s ({each.cpu_s:.2f} CPU-s)" for each in tries)
        print(f"{title}, {count:,} videos: {times}; {max(each.peak_gb for each in tries):.2f} GB", flush=True)


def main(arguments: list[str]) -> None:
    run_parts(
        "year", {"100000": partial(time_year, 100_000, 3), "million": partial(time_year, 1_000_000, 2)}, arguments
    )
