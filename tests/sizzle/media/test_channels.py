"""No channel spoils the mix, and nothing clips."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt
from tests.recordings import RATE, Track, heard, likeness, music, timecode, tone, voice, write_tracks

SPEECH = voice(8, intro=0.5, winner=5)
ROOM = 0.001 * np.random.default_rng(0).standard_normal(8 * RATE)
MIC, BED, NONE = SPEECH + ROOM, music(8), np.zeros(8 * RATE)

# The channels, and what should be heard of them.
SPOILT = {
    "inverted voice over music": ([BED + SPEECH, BED - SPEECH], BED + SPEECH),
    "unequal inverted voice": ([BED + SPEECH, 0.9 * BED - 0.8 * SPEECH], BED + SPEECH),
    "timecode on the left": ([timecode(8), MIC], MIC),
    "timecode through a microphone input": (
        [MIC, sosfilt(butter(1, 150, "high", output="sos", fs=RATE), timecode(8))],
        MIC,
    ),
    "timecode that leaks": ([SPEECH + 0.02 * timecode(8), timecode(8)], SPEECH),
    "tone on the right": ([MIC, tone(8)], MIC),
    "timecode on the fourth of four": ([MIC, MIC, NONE, timecode(8)], MIC),
    "microphone in the place of the LFE": ([NONE, NONE, NONE, MIC, NONE, NONE], MIC),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_speech_is_heard_in_analysis_and_on_both_sides_of_a_short_cut(tmp_path, kind):
    channels, expected = SPOILT[kind]
    path = write_tracks(tmp_path / "a.mov", np.array(channels))
    assert likeness(heard(path, -2, 38)[2 * RATE : 10 * RATE], expected) > 0.98
    for side in heard(path, 5, 7, stereo=True).T:
        assert likeness(side, expected[5 * RATE : 7 * RATE]) > 0.98


def test_timecode_stays_out_where_nobody_speaks(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", Track(np.array([MIC, timecode(8)]), "aac"))
    assert np.abs(heard(path, 3.2, 4.2)).max() < 0.01


ORDINARY = {
    "wide music": [music(8, 1), music(8, 2)],
    "speech on one side and music on the other": [MIC, BED],
    "a beep on one side": [MIC + tone(8) * (np.arange(8 * RATE) < 2 * RATE), MIC],
    "a tone on both": [tone(8), tone(8)],
    "a tone and nothing else": [tone(8), NONE],
    "hum under speech": [MIC + 0.1 * tone(8), BED],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_stereo_is_left_alone(tmp_path, kind):
    channels = np.array(ORDINARY[kind])
    path = write_tracks(tmp_path / "a.wav", channels)
    assert np.abs(heard(path, 0, 8, stereo=True) - channels.T).max() < 1e-4
    assert np.abs(heard(path, 0, 8) - channels.mean(axis=0)).max() < 1e-4


@pytest.mark.parametrize("channels", [6, 8])
@pytest.mark.parametrize("stereo", [False, True])
def test_loud_surround_is_a_scaled_copy_within_full_scale(tmp_path, channels, stereo):
    loud = 0.99 * music(2) / np.abs(music(2)).max()
    samples = heard(write_tracks(tmp_path / "a.wav", np.tile(loud, (channels, 1))), 0, 2, stereo=stereo)
    assert np.abs(samples.T - loud).max() < 1e-3


@pytest.mark.parametrize(
    "tracks", [[Track(8 * SPEECH, "pcm_f32le")], [2.4 * SPEECH, 2.4 * SPEECH[::-1] + 2 * BED, 4 * music(8, 1)]]
)
def test_sound_over_full_scale_is_turned_down_and_not_clipped(tmp_path, tracks):
    whole = sum(getattr(each, "samples", each) for each in tracks)
    samples = heard(write_tracks(tmp_path / "a.mov", *tracks), 0, 8)
    assert np.abs(whole).max() > 1.25 and 0.9 < np.abs(samples).max() < 1
    gains = (samples / (whole + 1e-9))[np.abs(whole) > 0.2]
    assert np.quantile(np.abs(np.diff(gains)), 0.95) < 0.005 and likeness(samples, whole) > 0.9
