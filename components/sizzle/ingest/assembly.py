"""Joining a video's staged windows into its feature files, and describing it in a row of `videos`."""

from collections.abc import Callable
from dataclasses import replace

from sizzle.extraction import join
from sizzle.ingest.probing import Probed
from sizzle.ingest.rows import file_row
from sizzle.lake.copies.signals import Signals
from sizzle.lake.features import FeatureStore, VideoFeatures
from sizzle.lake.kinds import KINDS
from sizzle.lake.schemas import Row
from sizzle.makers import Method
from sizzle.perceptual.features import LOUDNESS

_MEDIA_COLUMNS = ("has_video", "has_audio", "width", "height", "frame_rate", "start_timecode", "timecode_rate")


def assemble(
    video: Probed, store: FeatureStore, method: Method, on_read: Callable[[], None]
) -> tuple[Row, VideoFeatures]:
    held = {
        kind: store.table(kind, video.video_id, video.content_id)
        for kind in video.kinds
        if store.spaces.of(kind) and kind not in video.missing
    }
    if video.missing:
        joined = join(video.staging(store).read_windows(on_read))
        for kind, table in joined.tables.items():
            facts = {"duration_s": joined.duration_s, "damage": joined.damage, "method": method.describe(kind)}
            held[kind] = table, replace(video.stamp(kind), **facts)  # type: ignore[arg-type]
            store.write(kind, video.video_id, *held[kind])
    store.store.delete(store.path(kind, video.video_id) for kind in KINDS if kind not in video.kinds)
    stamps = [stamp for _, stamp in held.values()]
    damage = video.media.damage or next((stamp.damage for stamp in stamps if stamp.damage), "")
    defect = f"{damage} {video.subtitle_problem}".strip() or None
    row = file_row(video.file) | {name: getattr(video.media, name) for name in _MEDIA_COLUMNS}
    row |= {
        "content_id": video.content_id,
        "status": "partial" if damage else "ok",
        "defect": defect,
        "audio_tracks": ",".join(map(str, video.media.audio_tracks)),
        "duration_s": stamps[-1].duration_s,
        "visual_encoder": method.features.visual_encoder,
        "audio_encoder": method.features.audio_encoder,
        "visual_space": store.spaces.visual,
        "audio_space": store.spaces.audio,
    }
    tables = {kind: table for kind, (table, _) in held.items()}
    return row, VideoFeatures.from_tables(row["duration_s"], store.spaces.clip_s, tables)


def fingerprint_of(features: VideoFeatures) -> str:
    loudness_sone = None if features.perceptual is None else features.perceptual[:, LOUDNESS]
    return Signals.of(features.visual, loudness_sone).fingerprint()
