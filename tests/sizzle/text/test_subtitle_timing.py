"""Finding how far subtitles are off, on made-up dialogue."""

import numpy as np
import pytest

from sizzle.text.cues import Cue
from sizzle.text.subtitle_timing import Shift, VoiceMatch, estimated_words, from_start_of_playback, shift_by_words
from sizzle.text.word import spread

DURATION_S = 900
WRONG = [Shift(), Shift(1.2), Shift(-20), Shift(2, 24 / 25), Shift(0, 25025 / 24000), Shift(0, 1.001)]


def dialogue(seed):
    """Cues timed by eye, what a recogniser hears of three excerpts, and what a voice detector finds."""
    rng, time_s, cues, words, voiced = np.random.default_rng(seed), 25.0, [], [], []
    while time_s < DURATION_S - 5:
        said = [f"w{rank} " for rank in rng.zipf(1.3, rng.integers(2, 12)) % 1000]
        end_s = time_s + len("".join(said)) * rng.uniform(0.06, 0.09)
        cues.append(Cue(time_s + rng.normal(0, 0.1), end_s + rng.uniform(0, 0.6), "".join(said).strip()))
        words += spread([word if rng.random() < 0.85 else "misheard " for word in said], time_s, end_s)
        voiced += [(time_s - 0.3, end_s + 0.3)] * (rng.random() < 0.85)
        time_s = end_s + 1 + rng.exponential(2)
    return cues, [[word for word in words if 0 <= word.start_s - at_s < 30] for at_s in (60, 450, 840)], voiced


CUES, HEARD, VOICED = dialogue(0)
FINDERS = {
    "words": lambda cues: shift_by_words(estimated_words(cues), HEARD),
    "voice": lambda cues: VoiceMatch(cues, VOICED, [(0, DURATION_S)]).shift(),
}


@pytest.mark.parametrize(
    ("by", "wrong"), [*((by, wrong) for by in FINDERS for wrong in WRONG), ("words", Shift(300, 0.987))]
)
def test_an_offset_or_a_drift_is_undone(by, wrong):
    cues = wrong.applied_to(CUES)
    shift = FINDERS[by](cues)
    assert (shift == Shift()) == (wrong == Shift())
    assert [cue.start_s for cue in shift.applied_to(cues)] == pytest.approx([cue.start_s for cue in CUES], abs=0.4)


@pytest.mark.parametrize("by", FINDERS)
def test_another_episodes_subtitles_fit_nowhere(by):
    assert [FINDERS[by](dialogue(seed)[0]) for seed in (1, 2, 3)] == [None] * 3


def test_subtitles_of_another_cut_fit_nowhere():
    assert FINDERS["words"](CUES[:100] + Shift(8).applied_to(CUES[100:])) is None


@pytest.mark.parametrize(
    ("late_s", "duration_s", "timecode", "left_s"),
    [
        (35_970.48, 900, "09:59:30:12", 0),
        (3600, 900, None, 0),
        (3600, 4000, "01:00:00;00", 0),
        (0, 900, "01:00:00:00", 0),
        (3600, 5000, None, 3600),
    ],
)
def test_subtitles_may_count_from_the_start_timecode(late_s, duration_s, timecode, left_s):
    cues = from_start_of_playback(Shift(late_s).applied_to(CUES), duration_s, timecode, 25)
    assert [cue.start_s - left_s for cue in cues] == pytest.approx([cue.start_s for cue in CUES], abs=0.002)
