"""How far subtitles are from the speech: by a start timecode, by an offset, or by a drift from another frame rate."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.text.cues import Cue
from sizzle.text.word import Word, bare, split_words, spread

Stretches = Sequence[tuple[float, float]]

CLOSE_ENOUGH_S = 0.5  # Subtitles that are no further off are right, and alignment finds their words.
_FRAME_RATES = (24000 / 1001, 24, 25)  # Between 29.97 and 30 is the same ratio as between the first two.
RATES = (1.0, *(one / other for one in _FRAME_RATES for other in _FRAME_RATES if one != other))
USUAL_S_PER_CHARACTER = 0.075
HOUR_S = 3600

RUN_WORDS = 3  # So many words in a row, heard and in the subtitles, are a match.
MATCH_WITHIN_S = 1.5
LEAST_MATCHES = 4
LEAST_MATCHED_SHARE = 0.2  # Subtitles shorten speech, and Whisper mishears it. Other episodes share only catchphrases.
STEP_S = 0.1
LINGER_S = 0.2  # The voice detector leaves room on both sides. A cue starts and ends about this much later.
ONSET_WITHIN_S = 0.9
FURTHEST_S = 120.0  # Of an offset that is found without words.
LEAST_GAIN = 0.15  # In correlation, for which a few cues are moved. Many need less.


@dataclass(frozen=True)
class Shift:
    """What subtitles place at t is said at `rate` × t + `offset_s`."""

    offset_s: float = 0.0
    rate: float = 1.0

    def applied_to(self, cues: Sequence[Cue]) -> list[Cue]:
        times_s = np.round(np.array([(cue.start_s, cue.end_s) for cue in cues]) * self.rate + self.offset_s, 3).tolist()
        return [Cue(max(a, 0.0), b, cue.text) for (a, b), cue in zip(times_s, cues, strict=True) if b > 0]

    def is_slight(self, first_s: float, last_s: float) -> bool:
        return all(abs((self.rate - 1) * time_s + self.offset_s) <= CLOSE_ENOUGH_S for time_s in (first_s, last_s))


def from_start_of_playback(
    cues: list[Cue], duration_s: float, start_timecode: str | None, frame_rate: float | None
) -> list[Cue]:
    """Editors' subtitles count from the first timecode. Where the video has lost that, it was a whole hour."""
    starts_s = np.array([cue.start_s for cue in cues])
    first_s = starts_s[len(cues) // 10 or min(1, len(cues) - 1)]  # A title may stand at zero.
    origins_s = [first_s // HOUR_S * HOUR_S]
    if parts := re.fullmatch(r"(\d+):(\d+):(\d+)\D(\d+)", (start_timecode or "").strip()):
        hours, minutes, seconds, frames = map(int, parts.groups())
        origins_s.insert(0, hours * HOUR_S + minutes * 60 + seconds + frames / round(max(frame_rate or 30, 1)))

    def count_inside(origin_s: float) -> int:
        return int(((starts_s >= origin_s - 1) & (starts_s < origin_s + duration_s)).sum())

    origin_s = max([0.0, *(each for each in origins_s if each <= first_s + 1)], key=count_inside)
    return Shift(-origin_s).applied_to(cues) if origin_s else cues


def estimated_words(cues: Sequence[Cue]) -> list[Word]:
    """At the usual pace of speech from each cue's start."""
    return [word for cue in cues for word in spread(split_words(cue.text + " "), cue.start_s, _said_by_s(cue, 1))]


def _said_by_s(cue: Cue, slowness: float) -> float:
    """The cue's end, unless it stays up long after it has been said. Scripts that take more bytes are slower."""
    size = (len(cue.text) + len(cue.text.encode())) / 2
    return min(cue.end_s, cue.start_s + slowness * USUAL_S_PER_CHARACTER * size)


def shift_by_words(written: Sequence[Word], excerpts: Sequence[Sequence[Word]]) -> Shift | None:
    """The one shift that puts the subtitles' words where they were heard in the excerpts, if there is one."""
    places_s = defaultdict(list)
    for run, time_s in _runs(written):
        places_s[run].append(time_s)
    matches = [
        (excerpt, place_s, time_s)
        for excerpt, heard in enumerate(excerpts)
        for run, time_s in _runs(heard)
        for place_s in places_s.get(run, ())
    ]
    if not matches:
        return None
    excerpt, written_s, heard_s = np.transpose(matches)
    offsets_s = {rate: heard_s - rate * written_s for rate in (*RATES, *_other_rates(float(np.ptp(heard_s))))}
    agreeing = {rate: _largest_cluster(each) for rate, each in offsets_s.items()}
    most = max(each.sum() for each in agreeing.values())

    def misfit_s(rate: float) -> float:
        """Times are good to a syllable or so, and an unusual rate must fit clearly better."""
        its_s = offsets_s[rate][agreeing[rate]]
        return float(np.abs(its_s - np.median(its_s)).mean()) + 0.1 * (rate != 1) + 0.1 * (rate not in RATES)

    rate = min((rate for rate, each in agreeing.items() if each.sum() >= 0.9 * most), key=misfit_s)
    # A cut or an added scene leaves an excerpt with an offset of its own.
    own_counts = [(_largest_cluster(offsets_s[rate][excerpt == each]).sum(), each) for each in np.unique(excerpt)]
    strays = any(count >= 2 * LEAST_MATCHES > 4 * agreeing[rate][excerpt == each].sum() for count, each in own_counts)
    shift = Shift(float(np.median(offsets_s[rate][agreeing[rate]])), rate)
    moved_s = np.array([word.start_s for word in written]) * rate + shift.offset_s
    shown = sum(np.ptp(np.searchsorted(moved_s, [each[0].start_s, each[-1].end_s])) for each in excerpts if each)
    needed = max(LEAST_MATCHED_SHARE * min(shown, sum(map(len, excerpts))), min(LEAST_MATCHES, len(written) // 2))
    if strays or most < needed:
        return None
    return Shift() if shift.is_slight(written_s[agreeing[rate]].min(), written_s[agreeing[rate]].max()) else shift


def _runs(words: Sequence[Word]) -> Iterator[tuple[tuple[str, ...], float]]:
    said = [spelling(word) for word in words]
    for first in range(len(words) - RUN_WORDS + 1):
        yield tuple(said[first : first + RUN_WORDS]), words[first].start_s


def spelling(word: Word) -> str:
    return bare(word.written).casefold().replace("’", "'")


def _other_rates(span_s: float) -> list[float]:
    """Up to 5% either way, as from a recorder's own clock, in steps that matter over `span_s`."""
    return np.linspace(0.95, 1.05, 2 + min(int(0.2 * span_s), 1000)).tolist()


def _largest_cluster(offsets_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Of several as large, as where a line is said again, the one nearest to no offset."""
    ordered_s = np.sort(offsets_s)
    counts = np.searchsorted(ordered_s, ordered_s + MATCH_WITHIN_S) - np.arange(len(ordered_s))
    lowest_s = min(ordered_s[counts >= 0.9 * counts.max()], key=abs)
    return (offsets_s >= lowest_s) & (offsets_s < lowest_s + MATCH_WITHIN_S)


class VoiceMatch:
    """How well cues coincide with a voice, which holds for a translation too. `voiced` lies within `heard`."""

    def __init__(self, cues: Sequence[Cue], voiced: Stretches, heard: Stretches) -> None:
        self._cues, self._steps = cues, math.ceil(heard[-1][1] / STEP_S)
        self._heard = _marked(heard, self._steps)
        self._voice = _marked([(first_s + LINGER_S, last_s + LINGER_S) for first_s, last_s in voiced], self._steps)
        self._voice *= self._heard
        self._onsets_s = np.array([first_s + LINGER_S for first_s, _ in voiced])
        self._edges = 2 * min(len(voiced), sum(any(a <= cue.start_s < b for a, b in heard) for cue in cues))

    def is_in_place(self) -> bool:
        in_place, best, _ = self._search(1.0)
        return in_place > max(2 * LEAST_GAIN, best - LEAST_GAIN / 2)

    def shift(self) -> Shift | None:
        """None if the cues clearly do not go with the voice. They stay in place unless a shift is clearly better."""
        span_s = self._cues[-1].end_s - self._cues[0].start_s
        found = {rate: self._search(rate) for rate in RATES if rate == 1 or abs(rate - 1) * span_s > CLOSE_ENOUGH_S}
        gain = min(LEAST_GAIN, 1 / math.sqrt(max(self._edges, 1)))
        in_place, best = found[1.0][0], max(highest for _, highest, _ in found.values())
        # The best of many tries correlates by chance, the more so where cues and voice seldom start and stop.
        distinct_rates = 1 + sum(min(abs(rate - 1) * span_s / 10, 1) for rate in found)
        tries = distinct_rates * min(self._steps * STEP_S, 2 * FURTHEST_S) / MATCH_WITHIN_S
        by_chance = math.tanh(math.sqrt((2 * math.log(1 + tries) + 2) / max(self._edges, 1)))
        if self._edges >= 6 and best > max(by_chance, in_place + gain):
            likely = (Shift(offset_s, rate) for rate, (_, highest, offset_s) in found.items() if highest > best - gain)
            _, shift = min(map(self._onto_onsets, likely), key=lambda fitted: fitted[0])
            return Shift() if shift.is_slight(self._cues[0].start_s, self._cues[-1].end_s) else shift
        shown, voice = self._shown(1.0)[: self._steps].mean(), self._voice.mean()
        can_tell = self._edges >= 40 and shown / 2 < voice < 0.8 and shown < 0.8
        return None if can_tell and in_place < LEAST_GAIN and best <= by_chance else Shift()

    def _onto_onsets(self, shift: Shift) -> tuple[float, Shift]:
        """How far cues then start from a voice's onset, and the shift. Starts are timed more closely than ends."""
        starts_s = np.array([cue.start_s for cue in self._cues]) * shift.rate + shift.offset_s
        nearest = np.searchsorted(starts_s, self._onsets_s - ONSET_WITHIN_S).clip(max=len(starts_s) - 1)
        early_s = self._onsets_s - starts_s[nearest]
        if not (are_near := np.abs(early_s) < ONSET_WITHIN_S).any():
            return math.inf, shift
        usual_s = float(np.median(early_s[are_near]))
        misfit_s = np.minimum(np.abs(early_s - usual_s), ONSET_WITHIN_S).mean() + 0.03 * (shift.rate != 1)
        return float(misfit_s), Shift(shift.offset_s + usual_s, shift.rate)

    def _shown(self, rate: float) -> NDArray[np.float64]:
        stretches = [(cue.start_s * rate, _said_by_s(cue, 2) * rate) for cue in self._cues]
        return _marked(stretches, self._steps + round(FURTHEST_S / STEP_S))

    def _search(self, rate: float) -> tuple[float, float, float]:
        """The correlation with no offset, the highest at any offset, and that offset."""
        shown, furthest = self._shown(rate), round(FURTHEST_S / STEP_S)
        lags, size = np.arange(-furthest, furthest + 1), 2 ** (len(shown) + 2 * furthest).bit_length()
        spectrum = np.fft.rfft(shown, size).conj()
        both, cued = (np.fft.irfft(np.fft.rfft(each, size) * spectrum)[lags] for each in (self._voice, self._heard))
        count, voice = self._heard.sum(), self._voice.sum()
        if count == self._steps:  # Where all was heard, a cue that is moved out of the video still counts as missed.
            cued = np.maximum(cued, cued[furthest])
        scale = np.sqrt(np.maximum(voice * (count - voice) * cued * (count - cued), 1))
        correlations = (count * both - voice * cued) / scale
        peak = int(np.argmax(correlations - 1e-5 * np.abs(lags)))
        return float(correlations[furthest]), float(correlations[peak]), float(lags[peak] * STEP_S)


def _marked(stretches: Stretches, steps: int) -> NDArray[np.float64]:
    marks = np.zeros(steps)
    for first_s, last_s in stretches:
        marks[max(round(first_s / STEP_S), 0) : max(math.ceil(last_s / STEP_S - 1e-6), 0)] = 1
    return marks
