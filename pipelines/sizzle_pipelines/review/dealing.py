"""Dealing one topic's suggestions to browser tabs, so that no two get the same."""

import threading
import time
from collections.abc import Sequence

from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.suggestions.suggester import Suggester

Place = tuple[str, float, float]  # A video's id, a start and an end.
HOLD_S = 900.0  # After so long, a tab that vanished without a word is taken to be closed.


class Dealer:
    def __init__(self, lake: Lake, topic: str | None) -> None:
        self._suggester = Suggester(lake, topic)
        self._hands: dict[str, tuple[float, list[Place]]] = {}  # By tab: when it last asked, and what it holds.
        self._skipped: set[Place] = set()
        self._lock = threading.Lock()

    def deal(self, tab: str, count: int, held: Sequence[Place], skipped: Sequence[Place]) -> list[Row]:
        """`held` are those that the tab has yet to show. `skipped` ones are not dealt again."""
        with self._lock:
            self._skipped.update(skipped)
            self._hands[tab] = (now := time.monotonic()), [*held]
            self._hands = {key: hand for key, hand in self._hands.items() if now - hand[0] < HOLD_S}
            taken = [*self._skipped, *(place for _, hand in self._hands.values() for place in hand)]
            moments = self._suggester.suggest(top=count, leave_out=taken) if count else []
            self._hands[tab][1].extend((each["video_id"], each["start_s"], each["end_s"]) for each in moments)
            return moments
