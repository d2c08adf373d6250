"""Bringing sound to the loudness at which clips are posted, as FFmpeg's EBU R 128 meter reads it after encoding."""

import io
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
import soxr
from av.audio.stream import AudioStream
from av.container import OutputContainer
from numpy.typing import NDArray

from sizzle.media.limiter import limited_gains
from sizzle.timeline import SAMPLE_RATE_HZ

Stereo = NDArray[np.float32]  # (2, samples)
TARGET_LUFS = -16.0
WITHIN_LU = 0.3
HIGHEST_PEAK_DB = -2.4  # In a reel, AAC's blocks fall elsewhere than in the trial, which can add 1 dB to a peak.
FIRST_CEILING_DB = -3.0  # Of the limiter. Encoding adds to the peaks that it leaves.
SILENT_LUFS = -55.0  # Quieter sound is room tone or hiss, which nobody wants at full volume.
MOST_MAKE_UP_DB = 15.0  # Sound that is all peaks, such as a few clicks, is left quieter rather than crushed.
TRIALS = 8
_BLOCK = 10 * SAMPLE_RATE_HZ  # Samples that are oversampled at once.


class Level(NamedTuple):
    lufs: float
    true_peak_db: float


def levelled(sound: Stereo, bit_rate: int) -> Stereo:
    """One gain for the whole, and a limiter for its peaks. Each trial is encoded at `bit_rate` and measured."""
    loudness_lufs, peaks = _loudness_lufs(sound), _true_peaks(sound)
    is_silent = loudness_lufs < SILENT_LUFS
    gain_db, ceiling_db = 0.0 if is_silent else TARGET_LUFS - loudness_lufs, FIRST_CEILING_DB
    most_gain_db = gain_db + MOST_MAKE_UP_DB
    for _ in range(TRIALS):
        trial = sound * limited_gains(peaks, _amplitude(gain_db), _amplitude(ceiling_db))
        heard = measure(_encoded_and_decoded(trial, bit_rate))
        short_db = 0.0 if is_silent else min(TARGET_LUFS - heard.lufs, most_gain_db - gain_db)
        over_db = heard.true_peak_db - HIGHEST_PEAK_DB
        if abs(short_db) <= WITHIN_LU and over_db <= 0:
            return trial
        gain_db = min(gain_db + 1.3 * short_db, most_gain_db)  # The limiter takes back part of any gain.
        ceiling_db -= over_db + 0.2 if over_db > 0 else 0
    return trial * _amplitude(-max(over_db, 0))


def measure(sound: Stereo) -> Level:
    return Level(_loudness_lufs(sound), float(20 * np.log10(_true_peaks(sound).max())))


def _loudness_lufs(sound: Stereo) -> float:
    sound = np.tile(sound, -(-SAMPLE_RATE_HZ // 2 // sound.shape[1]))  # The meter needs 0.4 s.
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE_HZ, format="fltp", layout="stereo")
    graph.link_nodes(source, graph.add("ebur128", "metadata=1"), graph.add("abuffersink")).configure()
    graph.push(audio_frame(sound))
    graph.push(None)
    readings: dict[str, str] = {}
    with suppress(EOFError):
        while True:
            readings |= graph.pull().metadata
    return float(readings["lavfi.r128.I"])


def add_aac_stream(container: OutputContainer, bit_rate: int) -> AudioStream:
    # Noise substitution would put peaks where the source has none, and others in every trial.
    stream = container.add_stream("aac", SAMPLE_RATE_HZ, {"aac_coder": "fast", "aac_pns": "0"}, layout="stereo")
    stream.bit_rate = bit_rate
    return stream


def audio_frame(sound: Stereo, first_sample: int = 0) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound, np.float32), "fltp", "stereo")
    frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, first_sample
    return frame


def _encoded_and_decoded(sound: Stereo, bit_rate: int) -> Stereo:
    with av.open(file := io.BytesIO(), "w", "adts") as container:
        stream = add_aac_stream(container, bit_rate)
        container.mux([*stream.encode(audio_frame(sound)), *stream.encode(None)])
    with av.open(io.BytesIO(file.getvalue()), "r", "aac") as written:
        return np.concatenate([frame.to_ndarray() for frame in written.decode(audio=0)], axis=1)


def _true_peaks(sound: Stereo) -> NDArray[np.float32]:
    """(samples,): the highest that either channel goes from each sample to the next, by fourfold oversampling."""
    stream, parts = soxr.ResampleStream(SAMPLE_RATE_HZ, 4 * SAMPLE_RATE_HZ, 2), []
    for first in range(0, sound.shape[1], _BLOCK):
        block = np.ascontiguousarray(sound[:, first : first + _BLOCK].T)
        parts.append(np.maximum(*np.abs(stream.resample_chunk(block, first + _BLOCK >= sound.shape[1])).T))
    return np.maximum.reduce([*np.concatenate(parts).reshape(-1, 4).T, *np.abs(sound)]) + np.float32(1e-9)


def _amplitude(level_db: float) -> float:
    return 10 ** (level_db / 20)
