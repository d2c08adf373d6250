"""Doing without short runs of B-frames, where the frame just before them will do.

The decoder then skips those that nothing refers to. The others are left out too where H.264's headers show that no
P-frame refers to one, as with x264's quick presets.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from av.stream import Stream

from sizzle.media.demux import Timed
from sizzle.media.h264 import Role, Roles
from sizzle.media.sampling import MAX_GAP_S

LONGEST_RUN = 16
GROUPS_AHEAD = 4  # So many later groups are seen to refer to no B-frame, before one is left out.
# Of the B-frames that thinning takes from view, a `wanted` one is still on screen at an exact time, a `helping` one is
# decoded if others refer to it, and a `dropped` one never reaches the decoder.
Fate = Literal["wanted", "helping", "dropped"]


@dataclass
class _Group:
    """An anchor, and the B-frames that follow it in the file and come just before it on screen."""

    packets: list[Timed]
    after_s: float  # The time of the anchor before it.
    is_plain: bool  # Whether its frames are known to refer to no B-frame of another group.

    @property
    def is_short(self) -> bool:
        times_s = [each.time_s for each in self.packets if not each.packet.is_discard]
        return (
            len(times_s) == len(self.packets) and self.after_s < min(times_s) and times_s[0] - self.after_s <= MAX_GAP_S
        )

    def takes(self, timed: Timed) -> bool:
        is_earlier = timed.time_s < self.packets[0].time_s
        return is_earlier and not timed.packet.is_keyframe and len(self.packets) <= LONGEST_RUN


class Thinner:
    """`next_exact(t)` is the first time at or after t for which the very frame on screen is needed."""

    def __init__(self, take: Callable[[float], Timed | None], next_exact: Callable[[float], float]) -> None:
        self._take, self._next_exact = take, next_exact
        self._stream: Stream | None = None
        self._roles: Roles | None = None
        self._groups: deque[_Group] = deque()
        self._ready: deque[tuple[Timed, Fate | None]] = deque()
        self._anchor_s = -math.inf

    def take(self, give_up_s: float) -> tuple[Timed | None, Fate | None]:
        """Each packet in the file's order. What becomes of it depends on its neighbours alone, and not on the span."""
        if not self._ready:
            while self._must_look_further() and (timed := self._take(give_up_s)):
                self._add(timed)
            if self._groups:
                self._ready.extend(self._fates())
                self._groups.popleft()
        return self._ready.popleft() if self._ready else (None, None)

    def _must_look_further(self) -> bool:
        """The last group may yet grow, so it does not count."""
        return len(self._groups) - 1 < 1 + (GROUPS_AHEAD if self._are_all_plain() else 0)

    def _are_all_plain(self) -> bool:
        return all(group.is_plain for group in self._groups)

    def _add(self, timed: Timed) -> None:
        role = self._role_of(timed)
        if self._groups and (group := self._groups[-1]).takes(timed):
            group.packets.append(timed)
            group.is_plain &= role == "between"
        else:
            self._groups.append(_Group([timed], self._anchor_s, is_plain=role == "anchor"))
            self._anchor_s = timed.time_s

    def _role_of(self, timed: Timed) -> Role:
        packet = timed.packet
        if packet.stream is not self._stream:
            self._stream, codec = packet.stream, packet.stream.codec_context
            has_runs = codec.name == "h264" and getattr(codec, "reorder_depth", 0) > 1
            self._roles = Roles(codec.extradata or b"") if has_runs else None
        role = self._roles.of(bytes(packet)) if self._roles else "other"
        return "other" if packet.pts is None or packet.is_discard or packet.is_corrupt else role

    def _fates(self) -> list[tuple[Timed, Fate | None]]:
        group, *later = self._groups
        anchor, *between = group.packets
        if not (between and group.is_short):
            return [(each, None) for each in group.packets]
        wanted_s = self._wanted_s(group)
        # For a missing reference, FFmpeg makes up a frame just after the anchor. B-frames near it would refer to that.
        frames_before = itertools.accumulate((len(each.packets) for each in later), initial=0)
        near = (each for each, count in zip(later, frames_before, strict=False) if count <= 2 and each.packets[1:])
        helps = wanted_s or not self._are_all_plain() or any(not each.is_short or self._wanted_s(each) for each in near)
        return [(anchor, None)] + [
            (each, "wanted" if each.time_s in wanted_s else "helping" if helps else "dropped") for each in between
        ]

    def _wanted_s(self, group: _Group) -> list[float]:
        on_screen = itertools.pairwise(sorted(each.time_s for each in group.packets))
        return [start_s for start_s, end_s in on_screen if self._next_exact(start_s - 1e-6) < end_s - 1e-6]
