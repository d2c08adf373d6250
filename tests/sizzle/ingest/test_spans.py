import numpy as np
import pytest
from tests.media import write_scene

from sizzle.encoders.settings import FeatureSettings
from sizzle.ingest.discovery import ToRead, list_sources
from sizzle.ingest.probing import open_file
from sizzle.ingest.spans import spans_of
from sizzle.media.windows import Span, decode_windows
from sizzle.text.settings import SpeechSettings
from sizzle.timeline import Grid


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.wav", "pcm_s16le"), ("a.flac", "flac")])
def test_workers_share_a_recording_that_has_no_index_and_hear_the_same(tmp_path, name, codec):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 70 * 8000).astype(np.float32)
    path = write_scene(tmp_path / name, 70, video=None, audio=codec, samples=noise, sample_rate_hz=8000)
    [file] = list_sources([path], None, SpeechSettings()).files.values()
    video = open_file(ToRead(file), FeatureSettings(), SpeechSettings(), int)
    spans = [span for _, span in spans_of([video], Grid(3), 300, workers=2)]

    def heard(span):
        with path.open("rb") as stream:
            windows = decode_windows(stream, video.media, Grid(3), span, sampling=None, with_sound=True)
            return [(each.end_s, each.is_last, each.damage, each.sound.samples.tobytes()) for each in windows]

    assert len(spans) == 2
    assert [window for span in spans for window in heard(span)] == heard(Span())
