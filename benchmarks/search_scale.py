"""Search on a lake of made-up videos of an hour each, which all talk throughout.

Each scene blends the embeddings of two stretches of real video, and adds noise. Only the last night's videos have
feature files: the others go straight into the index. The lake is then grown tenfold by repeating its entries.
"""

import itertools
import shutil
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from benchmarks.measuring import SIZZLE, measure
from benchmarks.media_sets import ROOT, fresh_folder
from tests.scored_lake import publish, unread_row
from tests.searchable_lake import add_video, new_lake

from sizzle.encoders import siglip2
from sizzle.encoders.text_side import everyday_descriptions
from sizzle.lake.features import VideoFeatures, vectors
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import TIMED_WORDS
from sizzle.search import pictures
from sizzle.search.entries import entry_of
from sizzle.search.index import searchable_videos
from sizzle.search.opening import open_index
from sizzle.search.segments import packed, read_segment, write_segment
from sizzle.search.stamp import segment_files
from sizzle.search.updating import update_index
from sizzle_pipelines import api

FOLDER = "search"
VIDEOS, CLIPS, SCENE_CLIPS = 834, 1200, 5
NIGHT_VIDEOS = 10
TEXT_SIDE = siglip2.ENCODER.embed_texts
TALK = {5.0 * place: f"{text}." for place, text in enumerate(everyday_descriptions() * 3)}


def _talk_entry() -> pa.RecordBatch:
    words = [
        {"word": word, "written": f"{word} ", "origin": "subtitles", "start_s": from_s, "end_s": from_s + 0.3}
        for start_s, sentence in TALK.items()
        for word, from_s in zip(sentence.split(), np.arange(start_s, start_s + 5, 0.3), strict=False)
    ]
    return entry_of("", VideoFeatures(3.0 * CLIPS, 3.0, words=pa.Table.from_pylist(words, TIMED_WORDS)), None)


def _fill(lake: Lake, real: np.ndarray, queries: np.ndarray) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Returns each video's key, and its ten best clips for each query with their float32 values."""
    random, talk, everyday, best = np.random.default_rng(0), _talk_entry(), TEXT_SIDE.everyday(), []

    def entries() -> Iterator[pa.RecordBatch]:
        for key in searchable_videos(lake)["key"].to_pylist():
            firsts = random.integers(len(real) - SCENE_CLIPS, size=(2, CLIPS // SCENE_CLIPS, 1))
            one, other = real[(firsts + np.arange(SCENE_CLIPS)).reshape(2, CLIPS)]
            embeddings = 0.6 * one + 0.4 * other + 0.02 * (random.random(one.shape, np.float32) - 0.5)
            exact, commonness = pictures.picture_vectors(embeddings, 3.0, everyday)
            values = queries @ exact.T - pictures.COMMONNESS_SHARE * commonness
            clips = np.argpartition(values, -10)[:, -10:].copy()
            best.append((key, clips, np.take_along_axis(values, clips, 1)))
            seen = entry_of(
                key, VideoFeatures(3.0 * CLIPS, 3.0, pa.table({"embedding": vectors(embeddings)})), everyday
            )
            columns = [(seen if name.startswith(("key", "picture")) else talk)[name] for name in talk.schema.names]
            yield pa.RecordBatch.from_arrays(columns, schema=talk.schema)

    for segment in packed(entries()):
        write_segment(lake, segment)
    update_index(lake)
    return best


def _share_of_exact(lake: Lake, texts: list[str], best: list[tuple[str, np.ndarray, np.ndarray]]) -> float:
    """The index numbers clips in its own order, which the keys give."""
    index, shares = open_index(lake), []
    firsts = dict(zip(index.videos["key"].to_pylist(), index.pictures.firsts[index.entry_of_video], strict=True))
    clips = np.hstack([firsts[key] + own for key, own, _ in best])
    values = np.hstack([own for *_, own in best])
    for text, its_clips, its_values in zip(texts, clips, values, strict=True):
        found = np.argpartition(pictures.match_description(index, text, TEXT_SIDE, 3.0).values, -10)[-10:]
        shares.append(np.isin(its_clips[np.argsort(its_values)[-10:]], found).mean())
    return float(np.mean(shares))


def _publish(lake: Lake, numbers: range) -> None:
    known = {"duration_s": 3.0 * CLIPS, "has_video": True, "has_audio": False, "visual_space": lake.spaces.visual}
    publish(lake.uri, *(unread_row("/videos", f"{each}.mp4", content_id=str(each), **known) for each in numbers))


def _repeat_entries(lake: Lake) -> None:
    """Give the videos that have no entry those of the others, in turn."""
    segments = [read_segment(lake, file) for file in segment_files(lake)]
    held = {key for segment in segments for key in segment["key"].to_pylist()}
    keys = (key for key in searchable_videos(lake)["key"].to_pylist() if key not in held)
    for segment in itertools.cycle(segments):
        if not (some := list(itertools.islice(keys, len(segment)))):
            break
        write_segment(lake, segment.slice(0, len(some)).set_column(0, "key", pa.array(some)))
    update_index(lake)


def _time_searches(lake: Lake, texts: list[str]) -> None:
    index, size_gb = open_index(lake), sum(each.size_bytes for each in segment_files(lake)) / 1e9
    print(f"{len(index.pictures):,} clips and {len(index.sentences):,} sentences in {size_gb:.2f} GB")
    for text in texts[:3]:
        print("Cold:", measure(*SIZZLE, "search", text, "--lake", lake.uri))
    times_ms = []
    for text in texts:
        started = time.perf_counter(), time.process_time()
        api.search(lake.uri, text)
        times_ms.append((1000 * (time.perf_counter() - started[0]), 1000 * (time.process_time() - started[1])))
    for clock, each in zip(("wall", "CPU"), zip(*times_ms, strict=True), strict=True):
        print(f"Warm, {clock}: median {np.median(each):.0f} ms, 95th percentile {np.quantile(each, 0.95):.0f} ms")


def measure_million(real: np.ndarray, texts: list[str]) -> None:
    lake = new_lake(fresh_folder(FOLDER))
    _publish(lake, range(VIDEOS))
    best = _fill(lake, real, TEXT_SIDE(texts))
    print(f"Share of the exact top ten clips, over {len(texts)} texts: {_share_of_exact(lake, texts, best):.1%}")
    _time_searches(lake, texts)

    for number in range(NIGHT_VIDEOS):
        add_video(lake, f"night-{number}.mp4", CLIPS, says=TALK)
    files, started_s = segment_files(lake), time.process_time()
    update_index(lake)
    rewritten = len(set(files) - set(segment_files(lake)))
    print(f"Adding {NIGHT_VIDEOS} hours: {time.process_time() - started_s:.1f} CPU-s, {rewritten} segments rewritten")


def measure_ten_million(texts: list[str]) -> None:
    """It grows the lake that `measure_million` left to 11 GB, and then removes it."""
    lake = Lake(ROOT / "out" / FOLDER)
    _publish(lake, range(VIDEOS, 10 * VIDEOS))
    _repeat_entries(lake)
    _time_searches(lake, texts)
    shutil.rmtree(lake.uri)
