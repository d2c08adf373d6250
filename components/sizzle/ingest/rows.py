"""The rows of the published tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sizzle.ingest.discovery import SourceFile
from sizzle.lake.features import VideoFeatures
from sizzle.lake.ids import highlight_id_of
from sizzle.lake.schemas import TABLES, VIDEOS, Row

if TYPE_CHECKING:
    from sizzle.highlights.selection import Highlight
    from sizzle.scoring import Moments
    from sizzle.topics.finding import TopicMoments


def file_row(file: SourceFile) -> Row:
    """What a listing tells of a video."""
    return dict.fromkeys(VIDEOS.names) | {
        "video_id": file.video_id,
        "uri": file.uri,
        "source": file.store.uri,
        "name": file.name,
        "source_modified_at": file.entry.modified_at,
        "size_bytes": file.entry.size_bytes,
        "source_version": file.entry.version,
        "retry": False,
    }


def scored_tables(
    video: Row, moments: "Moments", features: VideoFeatures, summary_uris: Sequence[str]
) -> dict[str, pa.Table]:
    count, words = len(moments.scores), features.words
    clips = {
        "clip_index": np.arange(count, dtype=np.int32),
        "start_s": moments.edges_s[:-1],
        "end_s": moments.edges_s[1:],
        "score": moments.scores,
        "sentinel_attention": pa.nulls(count) if moments.sentinel_attention is None else moments.sentinel_attention,
    }
    segments = [
        vars(segment) | {"rate": summary.rate, "summary_uri": uri, "model": video["summary_model"]}
        for summary, uri in zip(moments.summaries, summary_uris, strict=True)
        for segment in summary.segments
    ]
    tables = {
        "clips": pa.table(clips),
        "highlights": pa.Table.from_pylist([_highlight_row(video, each) for each in moments.highlights]),
        "summary_segments": pa.Table.from_pylist(segments),
        "words": words.append_column("word_index", pa.array(np.arange(len(words), dtype=np.int32))),
    }
    if shots := features.shots:
        tables["shots"] = shots.append_column("shot_index", pa.array(np.arange(len(shots), dtype=np.int32)))
    return {name: _filled(name, rows, video) for name, rows in tables.items() if len(rows)}


def topic_tables(video: Row, topics: Sequence["TopicMoments"]) -> dict[str, pa.Table]:
    highlights = [
        _highlight_row(video, each) | {"topic": topic.topic, "model": topic.model}
        for topic in topics
        for each in topic.highlights
    ]
    overviews = [vars(topic) | {"highlights": len(topic.highlights)} for topic in topics]
    tables = {"topic_highlights": highlights, "video_topics": overviews}
    return {name: _filled(name, pa.Table.from_pylist(rows), video) for name, rows in tables.items() if rows}


def _highlight_row(video: Row, highlight: "Highlight") -> Row:
    return vars(highlight) | {"highlight_id": highlight_id_of(video["video_id"], highlight.start_s, highlight.end_s)}


def _filled(name: str, rows: pa.Table, video: Mapping[str, object]) -> pa.Table:
    """`rows` in the table's schema, with what they lack from the video's own row."""
    schema = TABLES[name]
    columns = [
        rows[field.name].cast(field.type)
        if field.name in rows.column_names
        else pa.repeat(pa.scalar(video[field.name], field.type), len(rows))
        for field in schema
    ]
    return pa.table(columns, schema)
