"""The videos that a model is trained on, chosen on and reported on."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from sizzle.cache import digest
from sizzle.errors import UsageError
from sizzle.labels.schema import LABELS, SPLITS
from sizzle.labels.splits import Member, set_aside_for_validation, videos_needed
from sizzle.labels.videos import LabelledVideo, distinct_videos, lake_labels
from sizzle.lake.lake import Lake

log = logging.getLogger(__name__)

FEWEST = Counter(train=2, validation=1, test=1)


class TooFewLabelsError(UsageError):
    """Every lake starts so."""


@dataclass(frozen=True)
class Splits:
    train: list[LabelledVideo]
    validation: list[LabelledVideo]
    test: list[LabelledVideo]

    @property
    def videos(self) -> list[LabelledVideo]:
        return [*self.train, *self.validation, *self.test]

    @property
    def counts(self) -> Counter[str]:
        return Counter({split: len(getattr(self, split)) for split in SPLITS})

    @property
    def labels(self) -> pa.Table:
        return pa.concat_tables([LABELS.empty_table(), *(video.labels for video in self.videos)])

    def fingerprint(self) -> str:
        """Changes with any video, label, split or version of the features; not with a video's name."""
        return digest(
            [
                digest(video.content_id, video.split, video.row["features_version"], _described(video.labels))
                for video in self.videos
            ]
        )

    def unseen(self, split: str, seen: Collection[str]) -> list[LabelledVideo]:
        """The videos of `split`, but for those in `seen` and those that share a group with one of them."""
        groups = {video.group for video in self.videos if video.group and video.content_id in seen}
        return [video for video in getattr(self, split) if video.content_id not in seen and video.group not in groups]

    def require_enough(self) -> None:
        if (
            len(self.train) >= FEWEST.total()
        ):  # Judged videos are all trained on, and cross-validation compares on them.
            return
        wanted = FEWEST - Counter(test=1) if any(map(_has_given_split, self.videos)) else FEWEST
        if needed := videos_needed(self.counts, wanted):
            have, need = (", ".join(f"{counts[s]} {s}" for s in wanted) for counts in (self.counts, wanted))
            raise TooFewLabelsError(
                f"Too few labelled videos: label at least {needed} more. Training, choosing and reporting use separate "
                f"videos, so at least {wanted.total()} are needed ({need}), and there are {have}. A group stays in "
                "one split. `--recipe self-supervised` needs no labels."
            )


def labelled_splits(
    lake: Lake, takes: Callable[[LabelledVideo], bool], category: str | None = None, topic: str | None = None
) -> Splits:
    """The videos that have labels of `topic`, or of highlights in general, and that `takes` accepts."""
    found = lake_labels(lake, topic)
    if found.set_aside:
        names = sorted(found.set_aside.values())
        log.warning(
            "The labels of %d videos are set aside, as their content has changed or has no features: %s.",
            len(names),
            ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5),
        )
    categories = sorted({video.category for video in found.videos if video.category})
    if category and category not in categories:
        raise UsageError(f"No labelled video has the category {category!r}. There are: {categories or 'none'}.")
    videos = [video for video in _with_validation(found.videos) if takes(video) and category in (None, video.category)]
    return Splits(*([video for video in videos if video.split == split] for split in SPLITS))


def without_training_labels(lake: Lake, splits: Splits, category: str | None, topic: str | None) -> Splits:
    """For a recipe that needs no labels: every video that is not held out is trained on, and none shows its labels."""
    labelled = {video.content_id: video for video in _with_validation(lake_labels(lake, topic).videos)}
    none = LABELS.empty_table()
    videos = [labelled.get(key) or LabelledVideo(row, none) for key, row in sorted(distinct_videos(lake).items())]
    train = [replace(v, labels=none) for v in videos if v.split == "train" and category in (None, v.category)]
    if len(train) < FEWEST["train"]:
        raise UsageError(f"Training needs at least {FEWEST['train']} videos that are not held out, not {len(train)}.")
    return replace(splits, train=train)


def _with_validation(videos: Sequence[LabelledVideo]) -> Sequence[LabelledVideo]:
    """Where the label files gave splits but no `validation`, some of each category's training videos serve as that."""
    if any(video.split == "validation" for video in videos) or not any(map(_has_given_split, videos)):
        return videos
    training = defaultdict(list)
    for video in videos:
        if video.split == "train":
            training[video.category].append(Member(video.content_id, video.row["name"], group=video.group))
    chosen = {one for alike in training.values() if len(alike) > 2 for one in set_aside_for_validation(alike)}
    groups = {video.group for video in videos if video.group and video.content_id in chosen}
    return [replace(v, split="validation") if v.content_id in chosen or v.group in groups else v for v in videos]


def _has_given_split(video: LabelledVideo) -> bool:
    return video.labels["split"].null_count < len(video.labels)


def _described(labels: pa.Table) -> dict[str, list[object]]:
    return labels.select(["kind", "start_s", "end_s", "score", "annotator", "category", "group"]).to_pydict()
