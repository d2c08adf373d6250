"""Which videos have rows that the present champions, topics and settings would not give."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import SizzleError
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import USABLE_STATUSES, Row
from sizzle_pipelines.registry.families import topic_family
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.run.versions import Versions, wanted_topics
from sizzle_pipelines.settings.groups import Settings

COLUMNS = ("video_id", "uri", "status", "model", "summary_model", "scoring_version", "visual_space", "audio_space")


@dataclass(frozen=True)
class Staleness:
    champions: dict[str, str] = field(default_factory=dict)  # By family: what the next run would score with.
    behind: dict[str, int] = field(default_factory=dict)  # By family: how many videos that has not scored.
    stale: list[Row] = field(default_factory=list)  # The `uri` of each, and `why`.
    error: str | None = None  # Why the champions are not known.


def staleness(lake: Lake, settings: Settings, videos: pa.Table) -> Staleness:
    """`videos` has at least `COLUMNS`."""
    if not lake.record.spaces or lake.record.imported:  # It has nothing that a run would score.
        return Staleness()
    try:
        highlights = resolve(lake, "highlights", settings.models.model)
        saliency = resolve(lake, "saliency", settings.models.saliency_model)
        versions = Versions(settings, lake.spaces, highlights, saliency, wanted_topics(lake, settings))
    except SizzleError as error:
        return Staleness(error=str(error))
    is_usable = pc.is_in(videos["status"], pa.array(USABLE_STATUSES))

    def differs(column: str, wanted: str) -> pa.ChunkedArray:
        return pc.and_(is_usable, pc.not_equal(videos[column], wanted).fill_null(True))

    behind = {
        "highlights": differs("model", versions.model_name),
        "saliency": differs("summary_model", versions.summary_model_name),
    }
    for family, lags in _behind_topics(lake, versions, videos["video_id"]).items():
        behind[family] = pc.and_(is_usable, lags)
    spaces = versions.spaces
    causes = {  # The first that applies is given.
        "It has only other features.": pc.or_(
            differs("visual_space", spaces.visual), differs("audio_space", spaces.audio)
        ),
        **{f"Not scored by {versions.model_names[family]} for {family}.": lags for family, lags in behind.items()},
        "Scored with other settings.": differs("scoring_version", versions.scoring),
    }
    why = pc.case_when(pc.make_struct(*causes.values()), *causes)
    stale = pa.table({"uri": videos["uri"], "why": why}).drop_null().sort_by("uri")
    counts = {family: pc.sum(lags, min_count=0).as_py() for family, lags in behind.items()}
    return Staleness(versions.model_names, counts, stale.to_pylist())


def _behind_topics(lake: Lake, versions: Versions, video_ids: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    """By family: which of the videos lack that topic's rows as it is now."""
    if not versions.topics:
        return {}
    rows, behind = lake.read("video_topics", ["video_id", "topic_version"]), {}
    places = pc.index_in(rows["video_id"], video_ids)
    for each in versions.topics:
        lags = np.ones(len(video_ids), bool)
        lags[places.filter(pc.equal(rows["topic_version"], each.version)).drop_null().to_numpy()] = False
        behind[topic_family(each.topic.name)] = pa.chunked_array([lags])
    return behind
