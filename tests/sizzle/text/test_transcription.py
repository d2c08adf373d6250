"""What Whisper's encoder is given, and how often."""

import numpy as np
import pytest
from tests.speech import planted, timit_recordings

from sizzle.media.spoken import spoken
from sizzle.text.faster_whisper_internals import Whisper
from sizzle.text.fitting import FRAME_S, fitted
from sizzle.text.networks import converted_whisper
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import prepare, shared_finder
from sizzle.timeline import SPEECH_RATE_HZ


@pytest.fixture
def finder():
    return shared_finder(prepare(SpeechSettings()), SpeechSettings(), 1)


@pytest.fixture
def encoded_frames(monkeypatch):
    frames, encode = [], Whisper.encode
    monkeypatch.setattr(Whisper, "encode", lambda self, given: frames.append(given.shape[1]) or encode(self, given))
    return frames


@pytest.mark.parametrize(("frames", "pause_frames", "speech_kept"), [(500, 100, 1), (3200, 800, 1), (3278, 0, 0.9)])
def test_too_long_a_hearing_loses_its_pauses_before_its_speech(frames, pause_frames, speech_kept):
    levels = np.ones(frames, np.float32)
    levels[200 : 200 + pause_frames] = levels[-1] = -1
    given, frames_s = fitted(np.tile(levels, (80, 1)))
    assert given.shape[1] <= 3000 and (given[:, len(frames_s) :] == -1).all()
    assert (given[0] == 1).sum() == pytest.approx(speech_kept * (levels == 1).sum(), abs=2)
    assert given[0, : len(frames_s)].tolist() == levels[np.round(frames_s / FRAME_S).astype(int)].tolist()


def test_the_graph_encodes_as_ctranslate2_does():
    graph, plain = Whisper(prepare(SpeechSettings()) / "whisper", 1), Whisper(converted_whisper("base"), 1)
    given, _ = fitted(plain.spectrogram(spoken("winner", SPEECH_RATE_HZ)))
    ours, theirs = graph.encode(given), plain.encode(given)
    assert 0 < np.median(np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)) < 0.07
    english = [plain.language_probabilities(theirs[:count])["en"] for count in (80, 81)]  # 80 is the bands' number.
    assert english[0] == pytest.approx(english[1], abs=0.15)


def test_a_little_speech_is_encoded_once_and_not_for_30_s(finder, encoded_frames):
    assert "terrible" in finder.find(planted(30, crash=1.0, winner=20.0)[0], 0, 30, None)["word"].to_pylist()
    assert encoded_frames == [1500]


def test_a_window_of_unbroken_speech_takes_one_whole_pass(finder, encoded_frames, test_data):
    words = finder.find(timit_recordings(test_data)[0].sound, 0, 30, None)
    assert len(words) > 60 and words["end_s"][-1].as_py() > 29
    assert encoded_frames[0] == 3000 and sum(encoded_frames[1:]) < 1000
