"""Publishing chosen highlights of real files, as a run would, with no Ray and no network."""

import itertools
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from sizzle.lake.ids import content_id_of, highlight_id_of, video_id_of
from sizzle.lake.lake import Lake
from sizzle.lake.location import open_store
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES, VIDEOS
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.stated_timecode import stated_timecode
from sizzle.timeline import Grid

SEEN_AT = datetime(2027, 1, 1, tzinfo=UTC)


def unread_row(source, name, **changes):
    """A row of `videos` for a file that need not exist."""
    uri = f"{source}/{name}"
    row = {"video_id": video_id_of(uri), "uri": uri, "source": str(source), "name": name, "status": "ok"}
    return dict.fromkeys(VIDEOS.names) | row | {"first_seen_at": SEEN_AT, "processed_at": SEEN_AT} | changes


def video_row(path, **changes):
    source, _, name = str(path).rpartition("/")
    store = open_store(source)
    with store.open(entry := store.stat(name)) as file:
        content_id = content_id_of(file)
        with open_container(file) as (container, part):
            media = probe(container)
            timecode = stated_timecode(container, media, part.bytes_at)
    row = {key: getattr(media, key) for key in ("has_video", "has_audio", "width", "height", "frame_rate")}
    row["start_timecode"], row["timecode_rate"] = timecode
    row |= {"duration_s": media.claimed_s, "content_id": content_id}
    row |= {"size_bytes": entry.size_bytes, "source_version": entry.version, "source_modified_at": entry.modified_at}
    return unread_row(store.uri, name, model="test/1", **row) | changes


def scored(video, highlights=(), *, said="", sentinel=None, summary_uri=None):
    """A video's rows by table. Each highlight is a start, an end and a score, and `said` is said in each."""
    edges_s = Grid(3).clip_edges_s(video["duration_s"])
    scores = np.full(len(edges_s) - 1, 0.05)
    tables = {name: [] for name in TABLES} | {"videos": [video]}
    for rank, (start_s, end_s, score) in enumerate(sorted(highlights, key=lambda each: -each[2]), 1):
        scores[(edges_s[1:] > start_s) & (edges_s[:-1] < end_s)] = score
        row = {"start_s": start_s, "end_s": end_s, "score": score, "text": said}
        highlight_id = highlight_id_of(video["video_id"], start_s, end_s)
        tables["highlights"].append(row | {"highlight_id": highlight_id, "rank": rank, "reasons": ["sound", "motion"]})
        if summary_uri:
            tables["summary_segments"].append(row | {"rate": 5.0, "summary_uri": summary_uri})
        times_s = itertools.pairwise(np.linspace(start_s, end_s, len(said.split()) + 1))
        for word, (from_s, to_s) in zip(said.split(), times_s, strict=True):
            word_row = {"word": word, "written": f"{word} ", "origin": "subtitles", "start_s": from_s, "end_s": to_s}
            tables["words"].append(word_row | {"word_index": len(tables["words"])})
    for index, (start_s, end_s) in enumerate(itertools.pairwise(edges_s)):
        clip = {"clip_index": index, "start_s": start_s, "end_s": end_s, "score": scores[index]}
        tables["clips"].append(clip | {"sentinel_attention": sentinel})
    return tables


def publish(location, *videos):
    """Each of `videos` is what `scored` gives, or a bare row of `videos`. Returns the lake."""
    lake = Lake(location, create=True)
    videos = [each if "videos" in each else {"videos": [each]} for each in videos]
    with Publisher(lake) as publisher:
        run, tables = {"run_id": publisher.run_id}, {}
        for name, schema in TABLES.items():
            rows = [each["videos"][0] | row | run for each in videos for row in each.get(name, ())]
            tables[name] = pa.Table.from_pylist(rows, schema)
        publisher.publish(tables)
    return lake
