"""Sizzle's samples agree with those that the ffmpeg program decodes from the same tracks."""

import os
import shutil
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.signal import correlate
from tests.recordings import RATE, Track, music, write_tracks
from tests.sizzle.media.test_sound_clock import UNEVEN

from sizzle.errors import MediaError
from sizzle.media.track_choice import open_probed
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="The ffmpeg program is not installed")
TOLERANCE = 0.02  # Decoders make up some noise of their own, and the two resample differently.
MIX = ["-ac", "1"]
ONE_SIDE = [["-af", f"pan=mono|c0=c{side}"] for side in (0, 1)]
BLOCK = 2 * RATE
MAX_SHIFT = round(0.06 * RATE)  # ffmpeg closes small gaps and overlaps, and its versions differ on codecs' lead-ins.


def by_ffmpeg(path, media, mixing):
    """(samples,): the tracks that Sizzle hears, each from the time at which it starts."""
    tracks = []
    for index in media.audio_streams:
        command = ["ffmpeg", "-v", "quiet", "-i", f"file:{path}", "-map", f"0:{index}", *mixing, "-ar", str(RATE)]
        data = subprocess.run([*command, "-f", "s16le", "-"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        with av.open(f"file:{path}") as container:
            first = next(container.demux(container.streams[index]))
            start_s = max(float((first.pts or 0) * first.time_base) - media.origin_s, 0)
        tracks.append(np.pad(np.frombuffer(data.stdout, "<i2") / np.float32(2**15), (round(start_s * RATE), 0)))
    return sum(np.pad(each, (0, max(map(len, tracks)) - len(each))) for each in tracks)


def disagreement(ours, theirs):
    """The energy of the difference, as a share of theirs."""
    ours, error, shift = np.pad(ours, (MAX_SHIFT, max(len(theirs) - len(ours), 0) + MAX_SHIFT)), 0.0, 0
    for first in range(0, len(theirs), BLOCK):
        block = theirs[first : first + BLOCK]
        near = ours[first : first + len(block) + 2 * MAX_SHIFT]
        if np.square(near[shift : shift + len(block)] - block).sum() > 0.01 * np.square(block).sum():
            shift = correlate(near, block, "valid").argmax()
        error += np.square(near[shift : shift + len(block)] - block).sum()
    return error / (np.square(theirs).sum() + 1e-6)


def compare(path, *mixings):
    """The least disagreement with any of ffmpeg's `mixings`, or None for a file that has no sound."""
    with path.open("rb") as file:
        try:
            with open_probed(file) as (_, media):
                if not media.has_audio:
                    return None
        except MediaError:
            return None
        windows = decode_windows(file, media, Grid(3), Span(), sampling=None, with_sound=True)
        ours = np.concatenate([each.sound.between(each.start_s, each.end_s) for each in windows])
    least = np.inf
    for mixing in mixings:
        if (least := min(least, disagreement(ours, by_ffmpeg(path, media, mixing)))) < TOLERANCE:
            break
    return least


def assert_all_agree(folders, *mixings):
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    found = {path.name: share for path in paths if (share := compare(path, *mixings)) is not None}
    assert found and not {name: share for name, share in found.items() if share >= TOLERANCE}


def test_the_real_recordings_agree(test_data):
    assert_all_agree([test_data / "videos", test_data / "speech"], MIX)


def test_the_awkward_files_agree():
    """Where one channel spoils the mix, Sizzle gives the other."""
    if not (folders := os.environ.get("TEST_MEDIA_FOLDERS")):
        pytest.skip("TEST_MEDIA_FOLDERS names no folders of further media")
    assert_all_agree(folders.split(os.pathsep), MIX, *ONE_SIDE)


@pytest.mark.parametrize(("codec", "kind"), [("aac", "bursts"), ("mp2", "jitter"), ("flac", "whole seconds")])
def test_unevenly_stamped_sound_agrees(tmp_path, codec, kind):
    stereo = np.array([music(8), music(8, 1)])
    assert compare(write_tracks(tmp_path / "a.mkv", Track(stereo, codec), restamp=UNEVEN[kind]), MIX) < TOLERANCE


def test_a_dropout_of_a_twentieth_would_be_noticed():
    assert disagreement(music(8) * (np.arange(8 * RATE) % 2000 > 100), music(8)) > TOLERANCE
