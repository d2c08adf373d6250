"""Lakes of made-up features, in which one stretch of each video stands out and is labelled."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.lake.features import Stamp, vectors
from sizzle.lake.ids import video_id_of
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TIMED_WORDS, VIDEOS
from sizzle.perceptual.features import FEATURE_NAMES, LOUDNESS, TEAGER
from sizzle.timeline import frames_before

SPACES = Spaces("pictures-1", "sounds-1", 3.0, "frames-1", "words-1")
WIDTHS = {"visual": 16, "audio": 8}
QUICK = ("--network-width", 16, "--epochs", 6, "--learning-rate", 0.01, "--dropout", 0)


def event_clips(index):
    first = 1 + index * 5 % 7
    return range(first, first + 2)


def label(index, **columns):
    clips = event_clips(index)
    row = {"content_id": f"content-{index}", "name": f"{index}.mp4", "kind": "highlight"}
    return row | {"start_s": 3.0 * clips.start, "end_s": 3.0 * clips.stop} | columns


def planted_lake(location, count=10, *, labelled=True, spaces=SPACES):
    lake = Lake(location, create=True)
    plant(lake, range(count), spaces)
    if labelled:
        add_labels(lake, label_table(map(label, range(count))))
    return lake


def plant(lake, indices, spaces=SPACES, **columns):
    """Publish videos of unequal lengths. `columns` override those of their rows."""
    with Publisher(lake) as publisher:
        lake.update_record(spaces=spaces, settings={"visual_encoder": "resnet18"})  # Its cues need no weights.
        rows = [_video(lake, index, columns) | {"run_id": publisher.run_id} for index in indices]
        publisher.publish({"videos": pa.Table.from_pylist(rows, VIDEOS)})


def _video(lake, index, columns):
    generator, n_clips, uri = np.random.default_rng(index), 10 + index % 5, f"/videos/{index}.mp4"
    row = {
        "video_id": video_id_of(uri),
        "uri": uri,
        "source": "/videos",
        "name": f"{index}.mp4",
        "content_id": f"content-{index}",
        "status": "ok",
        "duration_s": 3.0 * n_clips,
        "has_video": True,
        "has_audio": True,
        "visual_space": lake.spaces.visual,
        "audio_space": lake.spaces.audio,
        "first_seen_at": datetime(2026, 1, 1, tzinfo=UTC),
        "processed_at": datetime.now(UTC),
    } | columns
    event = np.isin(np.arange(n_clips), event_clips(index))
    tables = {}
    for kind, width in WIDTHS.items():
        embeddings = generator.random((n_clips, width))
        embeddings[event, :4] += 1.5
        tables[kind] = pa.table({"embedding": vectors(embeddings)})
    for name in ("brightness", "contrast", "colourfulness", "flatness", "motion"):
        tables["visual"] = tables["visual"].append_column(name, [generator.uniform(0.1, 0.3, n_clips)])
    frames = 1e-4 * generator.lognormal(0, 0.5, (frames_before(row["duration_s"]), len(FEATURE_NAMES)))
    frames[:, LOUDNESS] = generator.uniform(5, 10, len(frames))
    frames[:, TEAGER][event.repeat(200), :8] *= 0.01  # The event differs in timbre, and is no louder.
    tables["perceptual"] = pa.table(list(frames.T.astype(np.float32)), names=list(FEATURE_NAMES))
    words = [
        {"word": "w", "start_s": 3.0 * clip, "end_s": 3.0 * clip + 1, "origin": "subtitles", "written": "w "}
        | {"pos_weight": 0.5, "valence": 0.0, "arousal": 0.0, "dominance": 0.6 * event[clip] + generator.random() / 9}
        for clip in range(n_clips)
    ]
    tables["words"] = pa.Table.from_pylist(words, TIMED_WORDS)
    for kind, table in tables.items():
        lake.features.write(kind, row["video_id"], table, Stamp(row["content_id"]))
    return row
