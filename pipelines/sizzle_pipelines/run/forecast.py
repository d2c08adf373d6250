"""For a dry run: which of a plan's files would be decoded, which would reuse stored features, and how long they are."""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import PurePath

import pyarrow as pa

from sizzle.errors import MediaError, OutageError
from sizzle.ingest.discovery import ToRead
from sizzle.ingest.probing import compared_with_lake, open_file
from sizzle.lake.features import FeatureStore, Stamp
from sizzle.lake.kinds import Kind, kinds_of
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FEATURES
from sizzle_pipelines.run.plan import Plan

MOST_NEW_FILES_OPENED = 200  # The length of the others is estimated from their size.
READERS = 8
_NEW_CONTENT = "new"  # In place of the hash of a file that can match nothing in the lake.


@dataclass(frozen=True)
class Work:
    uris: list[str]
    media_s: float
    is_estimate: bool = False


@dataclass(frozen=True)
class _Look:
    decodes: bool
    media_s: float | None  # None if the file does not say.


class _ReadOnly(FeatureStore):
    def write(self, kind: Kind, video_id: str, table: pa.Table, stamp: Stamp) -> None:
        """A run copies the features of a renamed file here."""


def forecast(lake: Lake, plan: Plan) -> dict[str, Work]:
    """By action: `decode`, `reuse` and `score`. A file that the lake may know is judged as a run judges it.

    Subtitles are not checked against the sound, so a file whose subtitles a run moves or rejects counts as decoded.
    """
    features = _ReadOnly(lake.store, plan.versions.spaces)
    has_features = _has_features(lake, plan)
    familiar, new, looks = list[ToRead](), list[ToRead](), dict[str, _Look]()
    for task in plan.to_read:
        row = plan.known.whole(task.video_id)
        if not task.redo and any(map(has_features, [task.video_id, *task.same_size_videos])):
            familiar.append(replace(task, content_id=task.content_id or _twin_content(plan, task)))
        elif row and row["duration_s"] and task.file.is_as_in(row):
            looks[task.video_id] = _Look(True, row["duration_s"])
        else:
            new.append(replace(task, content_id=_NEW_CONTENT))
    opened = familiar + random.Random(0).sample(new, min(len(new), MOST_NEW_FILES_OPENED))
    with ThreadPoolExecutor(READERS) as pool:
        found = pool.map(partial(_look_at, plan, features), opened)
        looks |= {task.video_id: look for task, look in zip(opened, found, strict=True)}
    reused = {video_id for video_id, look in looks.items() if not look.decodes}
    return {
        "decode": _work([task for task in plan.to_read if task.video_id not in reused], looks),
        "reuse": _work([task for task in plan.to_read if task.video_id in reused], looks),
        "score": Work(
            [each.row["uri"] for each in plan.to_score], sum(each.row["duration_s"] for each in plan.to_score)
        ),
    }


def _has_features(lake: Lake, plan: Plan) -> Callable[[str], bool]:
    """Gives a test of whether a `video_id` has a file of each kind in the wanted spaces. It reads none of them."""
    spaces = plan.versions.spaces

    @cache
    def holders(kind: Kind) -> set[str]:
        return {PurePath(file.path).stem for file in lake.own_files(f"{FEATURES}/{kind}/{spaces.of(kind)}")}

    def has_features(video_id: str) -> bool:
        row = plan.known.whole(video_id) or {}  # A killed run leaves features without a row.
        kinds = kinds_of(has_video=bool(row.get("has_video")), has_audio=bool(row.get("has_audio")))
        return all(video_id in holders(kind) for kind in kinds if spaces.of(kind))

    return has_features


def _twin_content(plan: Plan, task: ToRead) -> str | None:
    """That of a video with the same size and the same ETag or date, which saves reading the file to hash it."""
    rows = map(plan.known.whole, task.same_size_videos)
    return next((row["content_id"] for row in rows if row and task.file.is_as_in(row)), None)


def _look_at(plan: Plan, features: FeatureStore, task: ToRead) -> _Look:
    settings = plan.versions.settings
    try:
        video = open_file(task, settings.features, settings.words, lambda: None)
    except OutageError:
        raise
    except MediaError:
        return _Look(True, 0)
    except Exception:  # It costs a run one video, and so must not end a dry run.
        return _Look(True, None)
    is_new = task.content_id == _NEW_CONTENT
    return _Look(is_new or bool(compared_with_lake(features, task, video).missing), video.media.claimed_s)


def _work(tasks: Sequence[ToRead], looks: dict[str, _Look]) -> Work:
    lengths_s = {task.video_id: look.media_s for task in tasks if (look := looks.get(task.video_id))}
    timed = [task for task in tasks if lengths_s.get(task.video_id) is not None]
    timed_bytes, all_bytes = (sum(task.file.entry.size_bytes for task in each) for each in (timed, tasks))
    media_s = sum(filter(None, lengths_s.values())) * all_bytes / max(timed_bytes, 1)
    return Work([task.file.uri for task in tasks], media_s, len(timed) < len(tasks))
