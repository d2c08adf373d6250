"""A lake's clips in memory, small enough to be scored again after every judgement."""

import logging
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sizzle.errors import DamageError
from sizzle.highlights.clips import Clips
from sizzle.highlights.examples import Example, Widths
from sizzle.labels.videos import distinct_videos
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.search.search import search
from sizzle.timeline import Grid
from sizzle.topics.prompt_scorer import prompt_scorer
from sizzle.topics.topic import Topic
from sizzle.variety.top import copies_by_footage, footage_of

log = logging.getLogger(__name__)
MOST_CLIPS = 200_000
WIDTHS = Widths(visual=256, audio=64)
SPOKEN_MOMENTS = 100  # For each prompt. Only their videos' speech is matched, since that takes a network.
READERS = 4


class Pool:
    """The clips of `videos`, one video after another. It reads again only what an earlier pool of its topic lacks."""

    def __init__(self, lake: Lake, topic: Topic | None, earlier: "Pool | None" = None) -> None:
        self._lake, self.topic, self.grid = lake, topic, Grid(lake.spaces.clip_s)
        self.by_content = distinct_videos(lake)  # With the pruned ones whose labels still count.
        self._held: dict[str, Clips] = dict(earlier._held) if earlier and earlier.topic == topic else {}
        self._prior = prompt_scorer(topic, lake.record.settings["visual_encoder"]) if topic else None
        self._spoken = _spoken_of_in(lake, topic) if topic and topic.is_in_speech else set()
        chosen = self._chosen()
        parts = self.read(chosen)
        self.videos = [video for video in chosen if video["video_id"] in parts]
        self.numbers = {  # Of each video, by its `video_id` and by its `footage_of`.
            key: number for number, video in enumerate(self.videos) for key in (video["video_id"], footage_of(video))
        }
        self.firsts = np.cumsum([0, *(len(part.prior) for part in parts.values())])
        self.video_of_clip = np.repeat(np.arange(len(self.videos)), np.diff(self.firsts))
        self.clips = Clips.joined([_small(Example(np.empty((0, 1)), None)), *parts.values()])
        if not topic:
            self._take_published_scores()
        spans = map(slice, self.firsts, self.firsts[1:])
        self._held = {_key(video): self.clips.at(span) for video, span in zip(self.videos, spans, strict=True)}

    def read(self, videos: Collection[Row]) -> dict[str, Clips]:
        """By `video_id`, whether they are in the pool or not. One whose features are damaged is left out."""
        if lacking := [video for video in videos if _key(video) not in self._held]:
            with ThreadPoolExecutor(READERS) as readers:
                for video, clips in zip(lacking, readers.map(self._read_one, lacking), strict=True):
                    self._held |= {_key(video): clips} if clips else {}
        return {video["video_id"]: clips for video in videos if (clips := self._held.get(_key(video)))}

    def _read_one(self, video: Row) -> Clips | None:
        """The perceptual features are most of a lake, so they are left to training."""
        kinds = ["visual", "audio", *["words"] * (video["video_id"] in self._spoken)]
        try:
            features = self._lake.features.read(video, kinds)
        except DamageError as error:
            log.warning("Nothing of %s is suggested: %s", video["name"], error)
            return None
        example = Example.of(features, self._prior.score(features) if self._prior else None)
        return _small(replace(example, cues={name: cue for name, cue in example.cues.items() if name != "speech"}))

    def _chosen(self) -> list[Row]:
        """The best copy of each video. Of a large lake, the best scored ones and, in equal number, any others."""
        present = (video for video in self.by_content.values() if video["status"] != "deleted")
        videos = sorted((copies[0] for copies in copies_by_footage(present).values()), key=lambda one: one["video_id"])
        if sum(self.grid.clip_count(video["duration_s"]) for video in videos) <= MOST_CLIPS:
            return videos
        table, columns = ("video_topics", ["topic"]) if self.topic else ("highlights", [])
        rows = self._lake.read(table, ["video_id", "score", *columns]).sort_by("score").to_pylist()
        best = {row["video_id"]: row["score"] for row in rows if not self.topic or row["topic"] == self.topic.name}
        likely = sorted(videos, key=lambda video: -best.get(video["video_id"], 0))
        chosen, room = dict[str, Row](), MOST_CLIPS
        for video in chain.from_iterable(zip(likely, videos, strict=True)):
            if room > 0 and video["video_id"] not in chosen:
                chosen[video["video_id"]] = video
                room -= self.grid.clip_count(video["duration_s"])
        return list(chosen.values())

    def _take_published_scores(self) -> None:
        """For highlights in general, the prior is what the lake's tables hold now."""
        for part in self._lake.parts(
            "clips", ["video_id", "clip_index", "score"], [video["video_id"] for video in self.videos]
        ):
            ids = part["video_id"].combine_chunks().dictionary_encode()
            video = np.array([self.numbers[one] for one in ids.dictionary.to_pylist()], np.intp)[ids.indices.to_numpy()]
            clip = self.firsts[video] + part["clip_index"].to_numpy()
            fits = clip < self.firsts[video + 1]  # A run may be replacing the video.
            self.clips.prior[clip[fits]] = part["score"].to_numpy()[fits]


def _spoken_of_in(lake: Lake, topic: Topic) -> set[str]:
    """The ids of the videos whose speech comes nearest to a prompt."""
    found = (search(lake, prompt, SPOKEN_MOMENTS, within="speech") for prompt in topic.prompts)
    return {video_id for moments in found for video_id in moments["video_id"].to_pylist()}


def _key(video: Row) -> str:
    return " ".join(str(video[key]) for key in ("video_id", "content_id", "features_version", "duration_s"))


def _small(example: Example) -> Clips:
    own = Widths(*(1 if part is None else part.shape[1] for part in (example.visual, example.audio)))
    clips = Clips.of(example, own)
    visual, audio = (part @ _projection(part.shape[1], width) for part, width in zip(clips[:2], WIDTHS, strict=True))
    return clips._replace(visual=visual, audio=audio)


@cache
def _projection(before: int, after: int) -> NDArray[np.float32]:
    """A random rotation, cut to `after` numbers. It keeps distances nearly in proportion, whatever the lake holds."""
    size = max(before, after)
    return np.linalg.qr(np.random.default_rng(0).normal(size=(size, after)))[0][:before].astype(np.float32)
