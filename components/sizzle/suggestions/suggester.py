"""Moments to judge next, from a correction that is fitted to the labels as they now are."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit

from sizzle.errors import UsageError
from sizzle.highlights.correction import Correction
from sizzle.highlights.examples import Floats
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.sample import Sample, even_share
from sizzle.labels.schema import by_content, of_topic
from sizzle.labels.store import stored_labels
from sizzle.labels.targets import clip_ratings, clip_targets
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.moments.edges import cut_moment
from sizzle.search.index import Index
from sizzle.search.opening import open_index
from sizzle.suggestions.picking import TURNS, Picker
from sizzle.suggestions.pool import Pool
from sizzle.topics.store import topic_named
from sizzle.variety.top import footage_of

MOST_MOMENTS = 500
MOST_LEARNED_CLIPS = 2048
SHORTEST_S, LONGEST_S = 3.0, 5.0  # A short moment is soon watched, and is all yes or all no.
LEAST_ROOM_S = 2.0
UNSCORED = 0.3
Stretch = tuple[float, float]


@dataclass(frozen=True)
class _Learned:
    labels: pa.Table
    scores: Floats  # Of the pool's clips.
    watched: dict[str, list[Stretch]]  # By `footage_of`, so that no copy of a labelled moment is suggested.


class Suggester:
    """Keep one for each topic: only its first call is slow. It follows the lake, and may be called from any thread."""

    def __init__(self, lake: Lake, topic: str | None = None) -> None:
        self._uri, self._topic, self._lock = lake.uri, topic, threading.Lock()
        self._index: Index | None = None
        self._pool: Pool | None = None
        self._learned: _Learned | None = None

    def suggest(self, top: int = 10, leave_out: Iterable[tuple[str, float, float]] = ()) -> list[Row]:
        """In the order in which to judge them. None overlaps a label, or a `(video_id, start_s, end_s)` left out."""
        if not 1 <= top <= MOST_MOMENTS:
            raise UsageError(f"From 1 to {MOST_MOMENTS} moments are suggested at a time, not {top}.")
        with self._lock:
            lake = Lake(self._uri)
            topic = topic_named(lake, self._topic) if self._topic else None
            if lake.record.spaces is None:
                return []
            index = open_index(lake)  # It is the same object until the lake's videos change.
            if not self._pool or index is not self._index or topic != self._pool.topic:
                self._pool, self._index, self._learned = Pool(lake, topic, self._pool), index, None
            labels = stored_labels(lake).filter(of_topic(topic.name if topic else None))
            if not self._learned or not labels.equals(self._learned.labels):
                self._learned = _learn(self._pool, labels)
            return _Round(self._pool, index, self._learned, leave_out).moments(top)


def _learn(pool: Pool, labels: pa.Table) -> _Learned:
    labelled = [(pool.by_content[key], own) for key, own in by_content(labels).items() if key in pool.by_content]
    clips = pool.read([video for video, _ in labelled])
    watched, taught = defaultdict[str, list[Stretch]](list), []
    for video, own in labelled:
        edges_s = pool.grid.clip_edges_s(video["duration_s"])
        targets, reviewed = clip_targets(clip_ratings(own, edges_s))
        rows = own.select(["kind", "start_s", "end_s"]).to_pylist()
        stretches = [(row["start_s"], row["end_s"]) for row in rows if row["kind"] in ("highlight", "reviewed")]
        watched[footage_of(video)] += [(0.0, video["duration_s"])] if reviewed.all() else stretches
        if reviewed.any() and video["video_id"] in clips and own["assigned_split"][0].as_py() != "test":
            taught.append((clips[video["video_id"]], targets, reviewed))
    if not taught:
        return _Learned(labels, np.nan_to_num(pool.clips.prior.astype(float), nan=UNSCORED), watched)
    taught = taught[:MOST_LEARNED_CLIPS]
    most = even_share([int(reviewed.sum()) for *_, reviewed in taught], MOST_LEARNED_CLIPS)
    sample = Sample.joined([Sample.of(*each, number, most) for number, each in enumerate(taught)])
    recipe = RecipeSettings().resolved_recipe()
    return _Learned(labels, expit(Correction.fit(sample, recipe).logits(pool.clips)), watched)


class _Round:
    """One call's picks, and the stretches that they must keep clear of."""

    def __init__(self, pool: Pool, index: Index, learned: _Learned, leave_out: Iterable[tuple[str, float, float]]):
        self._pool, self._index, self._scores = pool, index, learned.scores
        self._taken = defaultdict[int, list[Stretch]](list)  # By the video's number in the pool.
        for footage, stretches in learned.watched.items():
            if footage in pool.numbers:
                self._taken[pool.numbers[footage]] += stretches
        waiting = []
        for video_id, start_s, end_s in leave_out:
            if (number := pool.numbers.get(video_id)) is not None and (start_s, end_s) not in self._taken[number]:
                self._taken[number].append((start_s, end_s))
                waiting.append(number)
        self._turn = sum(len(set(stretches)) for stretches in self._taken.values())
        is_taken = self._taken_clips()
        self._picker = Picker(pool.clips, pool.video_of_clip, self._scores, ~is_taken, np.flatnonzero(is_taken))
        for number in waiting:
            self._picker.waiting_in(number)

    def _taken_clips(self) -> NDArray[np.bool_]:
        taken = np.zeros(len(self._scores), bool)
        for number, stretches in self._taken.items():
            edges_s = self._pool.grid.clip_edges_s(self._pool.videos[number]["duration_s"])
            places = self._pool.firsts[number] + np.searchsorted((edges_s[:-1] + edges_s[1:]) / 2, stretches)
            for first, stop in places:
                taken[first:stop] = True
        return taken

    def moments(self, top: int) -> list[Row]:
        moments: list[Row] = []
        while len(moments) < top:
            why = TURNS[(self._turn + len(moments)) % len(TURNS)]
            if (clip := self._picker.pick(why)) is None:
                break
            if moment := self._moment_at(clip):
                self._picker.take(clip)
                moments.append(moment | {"why": why})
        return moments

    def _moment_at(self, clip: int) -> Row | None:
        """None where there is no room for one between those that are taken."""
        number = int(self._pool.video_of_clip[clip])
        video, taken = self._pool.videos[number], self._taken[number]
        own = clip - self._pool.firsts[number]
        from_s, to_s = self._pool.grid.clip_edges_s(video["duration_s"])[own : own + 2].tolist()
        middle_s = (from_s + to_s) / 2
        low_s = max((end_s for start_s, end_s in taken if start_s <= middle_s), default=0.0)
        high_s = min((start_s for start_s, _ in taken if start_s > middle_s), default=video["duration_s"])
        entry = self._index.entry_of(video["video_id"])
        if entry is None or low_s > middle_s or high_s - low_s < min(LEAST_ROOM_S, video["duration_s"]):
            return None
        lengths = {"shortest_s": SHORTEST_S, "longest_s": LONGEST_S, "peak_s": middle_s}
        start_s, end_s = cut_moment(self._index.outline(entry), from_s, to_s, within=(low_s, high_s), **lengths)
        taken.append((start_s, end_s))
        moment = {"start_s": start_s, "end_s": end_s, "score": float(self._scores[clip])}
        text = self._index.said(entry, start_s, end_s)
        return {key: video[key] for key in ("video_id", "name", "uri")} | moment | {"text": text}
