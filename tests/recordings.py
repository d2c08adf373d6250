"""Sound files with any tracks, labels and timestamps, and sounds to put in them."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av
import numpy as np
from av.stream import Disposition

from sizzle.media.spoken import spoken
from sizzle.media.track_choice import open_sound

RATE = 44_100
_LAYOUTS = {1: "mono", 2: "stereo", 4: "quad", 6: "5.1", 8: "7.1"}
_spoken = cache(spoken)


def voice(length_s, **starts_s):
    """The bundled lines, each cut to 2 s, at the times given by their names."""
    samples = np.zeros(round(length_s * RATE), np.float32)
    for line, start_s in starts_s.items():
        said = _spoken(line)[: 2 * RATE]
        samples[round(start_s * RATE) :][: len(said)] = 0.4 * said / np.abs(said).max()
    return samples


@cache
def music(length_s, seed=0):
    """Plucked notes over soft noise."""
    random, times_s = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    pitches_hz = random.uniform(110, 700, (round(4 * length_s), 1))
    notes = sum(np.sin(2 * np.pi * k * pitches_hz * times_s) / k for k in (1, 2, 3)) * np.exp(-9 * times_s)
    noise = np.convolve(random.standard_normal(notes.size), np.ones(6) / 6, "same")
    return (0.08 * notes.ravel() + 0.03 * noise).astype(np.float32)


def timecode(length_s):
    """Biphase mark code at the 2,000 bits a second of LTC."""
    bits = np.random.default_rng(0).integers(2, size=round(length_s * 2000))
    levels = np.cumsum(np.stack([np.ones_like(bits), bits], axis=1)) % 2 - 0.5
    return (0.5 * levels[np.arange(round(length_s * RATE)) * 4000 // RATE]).astype(np.float32)


def tone(length_s):
    return (0.2 * np.sin(2 * np.pi * 1000 * np.arange(round(length_s * RATE)) / RATE)).astype(np.float32)


@dataclass
class Track:
    samples: np.ndarray  # (samples,) or (channels, samples)
    codec: str = "pcm_s16le"
    title: str = ""
    language: str = ""
    flags: Disposition = Disposition(0)  # noqa: RUF009
    rate_hz: int = RATE


def write_tracks(path, *tracks, restamp=lambda packets: packets):
    """`restamp` maps a track's list of (time_s, bytes) to those that are stored."""
    with av.open(str(path), "w") as container:
        stored = []
        for track in (each if isinstance(each, Track) else Track(each) for each in tracks):
            samples = np.atleast_2d(track.samples).astype(np.float32)
            stream = container.add_stream(track.codec, track.rate_hz, layout=_LAYOUTS[len(samples)])
            stream.metadata.update({key: getattr(track, key) for key in ("title", "language") if getattr(track, key)})
            stream.disposition, packets = track.flags, []
            stream.codec_context.options = {"aac_coder": "fast", "aac_pns": "0"} if track.codec == "aac" else {}
            stream.codec_context.open()
            for first in range(0, samples.shape[1], 2048):
                block = np.ascontiguousarray(samples[:, first : first + 2048].T).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(block, "flt", stream.layout.name)
                frame.sample_rate, frame.pts = track.rate_hz, first
                packets += stream.encode(frame)
            packets += stream.encode(None)
            timed = [(float((each.pts - packets[0].pts) * each.time_base), bytes(each)) for each in packets]
            stored += [(time_s, stream, data) for time_s, data in restamp(timed)]
        latest = {}
        for time_s, stream, data in sorted(stored, key=lambda each: each[0]) if len(tracks) > 1 else stored:
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, stream.rate), True
            packet.pts = packet.dts = round(time_s * stream.rate)
            if path.suffix in (".mp4", ".mov", ".ts"):  # These refuse stamps that repeat.
                packet.pts = packet.dts = latest[stream] = max(packet.pts, latest.get(stream, -1) + 1)
            elif path.suffix == ".mkv" and len(tracks) == 1:  # It stores only `pts`, which may then go back.
                packet.dts = 0
            container.mux(packet)
    return path


def heard(path, start_s, end_s, *, stereo=False):
    with path.open("rb") as file, open_sound(file) as sound:
        return sound.read(start_s, end_s, stereo=stereo)


def likeness(first, second):
    return np.corrcoef(first, second)[0, 1]
