"""Which clip to ask about next: the likely finds yeses, the uncertain the boundary, and the unlike surprises."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.clips import Clips
from sizzle.highlights.examples import Floats

Why = Literal["likely", "uncertain", "unlike"]
TURNS: tuple[Why, ...] = ("likely", "uncertain", "unlike", "uncertain")
SHORTLIST = 1000  # So many clips for each reason are compared with what has been seen.
MOST_SEEN = 2000
SAME_VIDEO = 0.2  # What a clip's worth is multiplied by, for each moment of its video that waits to be judged.
SOUND_WEIGHT = 0.3


class Picker:
    """Picks among the clips that are `free`. It passes over those like the `seen` ones, and like its own picks."""

    def __init__(
        self, clips: Clips, videos: NDArray[np.intp], scores: Floats, free: NDArray[np.bool_], seen: NDArray[np.intp]
    ) -> None:
        """`videos` numbers each clip's video."""
        generator, open_ones = np.random.default_rng(len(seen)), np.flatnonzero(free)
        orders = (-scores[open_ones], np.abs(scores[open_ones] - 0.5), generator.random(len(open_ones)))
        firsts = (np.argpartition(order, SHORTLIST)[:SHORTLIST] for order in orders)
        self._listed = open_ones if len(open_ones) <= 3 * SHORTLIST else open_ones[np.unique(list(firsts))]
        seen = generator.permutation(seen)[:MOST_SEEN]
        points = _points(clips.at(np.concatenate([self._listed, seen])))
        self._points, self._videos, self._scores = (
            points[: len(self._listed)],
            videos[self._listed],
            scores[self._listed],
        )
        self._novelty, self._worth = np.ones(len(self._listed)), np.ones(len(self._listed))
        self._pass_over(points[len(self._listed) :])

    def waiting_in(self, video: int) -> None:
        """Note a moment of this video that has been handed out and not judged."""
        self._worth[self._videos == video] *= SAME_VIDEO

    def pick(self, why: Why) -> int | None:
        """None when no clip is left. `take` says that it was used."""
        scores, novelty = self._scores.clip(1e-6, 1 - 1e-6), self._novelty.clip(1e-3)
        values = {
            "likely": scores * novelty,
            "uncertain": scores * (1 - scores) * novelty,
            "unlike": scores**0.5 * novelty**4,
        }[why] * self._worth
        if not values.any():
            return None
        self._worth[best := values.argmax()] = 0
        return int(self._listed[best])

    def take(self, clip: int) -> None:
        place = np.searchsorted(self._listed, clip)
        self._pass_over(self._points[[place]])
        self.waiting_in(self._videos[place])

    def _pass_over(self, seen: Floats) -> None:
        nearest = (np.square(seen).sum(axis=1) - 2 * self._points @ seen.T).min(axis=1, initial=np.inf)
        self._novelty = np.minimum(self._novelty, 1 - np.exp(-nearest - np.square(self._points).sum(axis=1)))


def _points(clips: Clips) -> NDArray[np.float32]:
    """Scaled so that two clips taken at random lie a squared distance of about 2 apart."""
    parts = []
    for part in (clips.visual, clips.audio):
        present = part.any(axis=1, keepdims=True)
        centred = (part - part.sum(axis=0) / max(present.sum(), 1)) * present
        parts.append(centred / max(np.sqrt(np.square(centred).sum() / max(present.sum(), 1)), 1e-9))
    sound_weight = np.where(clips.visual.any(axis=1, keepdims=True), SOUND_WEIGHT, 1)
    return np.hstack([parts[0], parts[1] * sound_weight], dtype=np.float32)
