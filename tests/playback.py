"""Finding the scenes' event in a rendered file, with plain PyAV and none of Sizzle's readers."""

from dataclasses import dataclass

import av
import numpy as np


@dataclass
class Played:
    pictures: np.ndarray | None = None  # (frames, height, width, 3)
    times_s: np.ndarray | None = None
    sound: np.ndarray | None = None  # (channels, samples)
    sound_times_s: np.ndarray | None = None
    length_s: float = 0.0
    rate: float | None = None

    @property
    def bright_s(self):
        """When the event is on screen. It is told by the picture's centre, which no black bar covers."""
        height, width = self.pictures.shape[1:3]
        centre = self.pictures[:, height // 3 : -height // 3, width * 2 // 5 : -width * 2 // 5]
        return _stretches(centre.mean(axis=(1, 2, 3)) > 135, np.append(self.times_s, self.times_s[-1] + 1 / self.rate))

    @property
    def loud_s(self):
        power = np.convolve(self.sound[0] ** 2, np.ones(200) / 200, "same")
        return _stretches(power > 0.05**2, np.append(self.sound_times_s, self.sound_times_s[-1]))

    @property
    def is_upright(self):
        height, width = self.pictures.shape[1:3]
        corner = self.pictures[:, : height // 5, : width // 5].mean(axis=(1, 2))
        return bool((np.abs(corner - (220, 20, 20)) < 12).all())


def _stretches(is_on, edges_s):
    """(stretches, 2)"""
    return edges_s[np.flatnonzero(np.diff(is_on, prepend=False, append=False))].reshape(-1, 2)


def play(path):
    played = Played()
    with av.open(str(path)) as container:
        played.length_s = container.duration / av.time_base
        frames = list(container.decode())
        if pictures := [frame for frame in frames if isinstance(frame, av.VideoFrame)]:
            assert not any(frame.rotation for frame in pictures)
            played.pictures = np.stack([frame.to_ndarray(format="rgb24") for frame in pictures])
            played.times_s = np.array([frame.time for frame in pictures])
            played.rate = float(container.streams.video[0].average_rate)
        if sounds := [frame for frame in frames if isinstance(frame, av.AudioFrame)]:
            played.sound = np.concatenate([frame.to_ndarray() for frame in sounds], axis=1)
            played.sound_times_s = np.concatenate([f.time + np.arange(f.samples) / f.sample_rate for f in sounds])
    return played
