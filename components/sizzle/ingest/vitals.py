"""What the features gate needs to know of a video's features. Workers measure it, so the features stay with them."""

import numpy as np
import pyarrow as pa

from sizzle.lake.features import VideoFeatures
from sizzle.lake.schemas import VIDEO_ID, Row, column
from sizzle.timeline import Grid, frames_before

FEATURE_VITALS = pa.schema(
    [
        VIDEO_ID,
        column("kind", pa.string(), "`visual`, `audio` or `perceptual`."),
        column("rows", pa.int64(), "Clips or frames.", within=(1, None)),
        column("expected_rows", pa.int64(), "As many as the duration holds."),
        column("not_finite", pa.int64(), "How many values are NaN or infinite."),
        column("largest", pa.float64(), "The largest finite magnitude."),
    ]
)


def feature_vitals(video_id: str, features: VideoFeatures) -> list[Row]:
    clips = Grid(features.clip_s).clip_count(features.duration_s)
    kinds = {
        "visual": (features.visual_embeddings, clips),
        "audio": (features.audio_embeddings, clips),
        "perceptual": (features.perceptual, frames_before(features.duration_s)),
    }
    vitals = []
    for kind, (values, expected_rows) in kinds.items():
        if values is not None:
            finite = np.isfinite(values)
            largest = max(values.max(initial=0, where=finite), -values.min(initial=0, where=finite))
            measured = (video_id, kind, len(values), expected_rows, finite.size - int(finite.sum()), float(largest))
            vitals.append(dict(zip(FEATURE_VITALS.names, measured, strict=True)))
    return vitals


def are_plausible(vitals: list[Row]) -> bool:
    """Whether the features can be scored at all. Where they cannot, the features gate says why."""
    return all(row["rows"] == row["expected_rows"] and not row["not_finite"] for row in vitals)
