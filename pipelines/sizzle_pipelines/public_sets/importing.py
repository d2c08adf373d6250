"""A public benchmark set as a lake of its own, with the tables that training reads from any other lake."""

from datetime import UTC, datetime

import pyarrow as pa

from sizzle.cache import digest
from sizzle.errors import UsageError
from sizzle.labels.benchmarks import CLIP_S, BenchmarkSet, BenchmarkVideo
from sizzle.labels.changes import merged
from sizzle.labels.schema import label_table
from sizzle.labels.store import change_labels
from sizzle.lake.features import Stamp, vectors
from sizzle.lake.ids import video_id_of
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import VIDEOS, Row


def import_benchmark(lake: Lake, found: BenchmarkSet) -> None:
    """Make `found` the lake's videos and labels. Importing again replaces both."""
    if lake.record.spaces and lake.record.imported != found.name:
        held = f"the {lake.record.imported} set" if lake.record.imported else "other videos"
        raise UsageError(f"The lake at {lake.uri} holds {held}. An imported set needs a lake of its own.")
    spaces = Spaces(f"umt-{found.name}-i3d", f"umt-{found.name}-panns", CLIP_S[found.name])
    with Publisher(lake) as publisher:
        lake.update_record(spaces=spaces, imported=found.name)
        earlier = {row["video_id"]: row for row in lake.read("videos").to_pylist()}
        gone = {"status": "deleted", "error": "It is no longer in the set.", "visual_space": None, "audio_space": None}
        rows = {video_id: row | gone for video_id, row in earlier.items()}
        for video in found.videos:
            row = _store(lake, found, video)
            rows[row["video_id"]] = row | {"first_seen_at": earlier.get(row["video_id"], row)["first_seen_at"]}
        stamped = [row | {"run_id": publisher.run_id} for row in rows.values()]
        publisher.publish({"videos": pa.Table.from_pylist(stamped, VIDEOS)})
        # An annotator who now marks nothing would otherwise keep their earlier highlights.
        labels = label_table(label for video in found.videos for label in video.labels(spaces.clip_s))
        change_labels(lake, f"import {found.name}", lambda _: merged(label_table([]), labels))


def _store(lake: Lake, found: BenchmarkSet, video: BenchmarkVideo) -> Row:
    """Write a video's features, and give its row of `videos`."""
    uri, content_id, now = f"{found.name}://{video.name}", video.content_id(), datetime.now(UTC)
    stamp = Stamp(content_id, duration_s=len(video.visual) * lake.spaces.clip_s)
    lake.features.write("visual", video_id_of(uri), pa.table({"embedding": vectors(video.visual)}), stamp)
    lake.features.write("audio", video_id_of(uri), pa.table({"embedding": vectors(video.audio)}), stamp)
    return {
        "video_id": video_id_of(uri),
        "uri": uri,
        "source": str(found.folder),
        "name": video.name,
        "content_id": content_id,
        "status": "ok",
        "duration_s": stamp.duration_s,
        "has_video": True,
        "has_audio": True,
        "visual_encoder": "i3d",
        "audio_encoder": "panns",
        "first_seen_at": now,
        "processed_at": now,
        "visual_space": lake.spaces.visual,
        "audio_space": lake.spaces.audio,
        "features_version": digest(lake.spaces.visual, lake.spaces.audio),
    }
