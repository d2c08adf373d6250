"""Closing the jumps of a broadcast's clock, as players do."""

import math

MAX_JUMP_S = {"mpegts": 10.0, "mpeg": 10.0, "flv": math.inf}  # By format: a longer jump ahead is a splice,
MAX_STEP_BACK_S = 1.0  # and so is a longer one back.
MAX_SKEW_S = 1.5


class Splices:
    def __init__(self) -> None:
        self._tracks: dict[int, tuple[float, float]] = {}  # Each one's offset, and where its next packet is due.

    def offset_s(
        self, track: int, decoded_s: float, shown_s: float, length_s: float, latest_s: float, end_s: float
    ) -> tuple[float, bool]:
        """What to add to a packet's times, and whether that is new.

        Past `latest_s` a packet has jumped, and goes at `end_s`, where the video ends.
        """
        # A track that comes after the first picture and sound is due about where they are.
        dues_s = [due_s for _, due_s in self._tracks.values()]
        offset_s, due_s = self._tracks.get(track, (0.0, min(dues_s) - MAX_SKEW_S if len(dues_s) > 1 else -math.inf))
        before_s = offset_s
        if self._tracks:
            # The other tracks meet the same splice a little later, and take the same offset to stay in step.
            known = [offset_s, *(other for other, _ in self._tracks.values())]
            fitting = (each for each in known if due_s - MAX_STEP_BACK_S < decoded_s + each < latest_s)
            offset_s = next(fitting, max(due_s, end_s) - shown_s)
        self._tracks[track] = (offset_s, decoded_s + offset_s + length_s)
        return offset_s, offset_s != before_s
