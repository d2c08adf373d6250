"""Which stream carries on the pictures, or a track of sound, when the one that had them ends."""

from collections.abc import Mapping, Sequence

import av
from av.container import InputContainer
from av.stream import Stream

from sizzle.media.probe import moving_pictures, preference

LATE_S = 2.0  # A stream that starts after this long may be there to replace another.
TAKEOVER_S = 2.0  # It does, once it has run alone for this long.
OVERLAP_S = 1.0
FEWEST_PACKETS = 3  # A broadcast gives the last frames of a stream that has ended only at its own end.


def counterparts(earlier: Sequence[Stream], container: InputContainer) -> dict[int, Stream]:
    """The stream of the next container for each of the `earlier` that has one, by its place among them.

    It is the one of the same language, or else of the same id, or else the one that a player would take.
    """
    free: list[Stream] = [*moving_pictures(container), *container.streams.audio]
    found = {}
    for place, old in enumerate(earlier):
        alike = [each for each in free if each.type == old.type and each.codec_context]
        ranks = [(each.language == old.language, each.id == old.id, each.index == old.index) for each in alike]
        if alike:
            found[place] = max(zip(ranks, alike, strict=True), key=lambda pair: (pair[0], preference(pair[1])))[1]
            free.remove(found[place])
    return found


class Newcomers:
    """Holds back the packets of a container's spare streams, until it is clear whether one replaces a played one."""

    def __init__(self, spare: Sequence[Stream], start_s: float) -> None:
        self._start_s = start_s
        self._firsts_s: dict[int, tuple[float, float]] = {}  # Each stream's first time, and the video's at that point.
        self.held: dict[int, list[av.Packet]] = {each.index: [] for each in spare if each.codec_context}

    def hold(self, packet: av.Packet, time_s: float, clock_s: float) -> bool:
        """Whether its stream has now run for long enough to be judged. `clock_s` is how far the video has come."""
        if not self.held[index := packet.stream_index]:
            if clock_s < self._start_s + LATE_S:
                del self.held[index]
                return False
            self._firsts_s[index] = time_s, clock_s
        self.held[index].append(packet)
        return time_s > self._firsts_s[index][0] + TAKEOVER_S

    def judge(self, index: int, ends_s: Mapping[int, float]) -> tuple[int | None, list[av.Packet]]:
        """Which of the tracks that have come as far as `ends_s` the stream replaces, if any, and its packets so far."""
        held = self.held.pop(index)
        if len(held) < FEWEST_PACKETS:
            return None, []
        ended = (track for track, end_s in ends_s.items() if end_s < self._firsts_s[index][1] + OVERLAP_S)
        return next(ended, None), held
