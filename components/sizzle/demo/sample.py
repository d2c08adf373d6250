"""Three short videos: a race with subtitles, the same commentator without them, and an empty track."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from sizzle.demo import pictures
from sizzle.media.spoken import SPEECH, spoken
from sizzle.timeline import SAMPLE_RATE_HZ

SAMPLE_NAME = "demo-videos-2"  # Change it with the sample, which is cached under this name.
FRAME_RATE = 15
Samples = NDArray[np.float32]


@dataclass(frozen=True)
class _Film:
    duration_s: int
    draw: Callable[[float], Image]
    lines: dict[str, float] = field(default_factory=dict)  # When each is spoken.
    bangs_s: tuple[float, ...] = ()
    cheers_s: tuple[float, ...] = ()
    has_subtitles: bool = False


_FILMS = {
    "race": _Film(42, pictures.race, {"intro": 4, "race": 12, "crash": 19.2, "winner": 30.2}, (18.2,), (30,), True),
    "replay": _Film(18, lambda time_s: pictures.race(time_s + 9), {"race": 2, "crash": 10.2}, (9.2,)),
    "empty track": _Film(9, lambda _: pictures.track(0)),
}


def write_sample(folder: Path) -> None:
    said = json.loads((SPEECH / "lines.json").read_bytes())
    for name, film in _FILMS.items():
        speech = {line: spoken(line) for line in film.lines}
        _write(folder / f"{name}.mp4", film, _sound(film, speech))
        if film.has_subtitles:
            cues = [
                f"00:{start_s:06.3f} --> 00:{start_s + len(speech[line]) / SAMPLE_RATE_HZ:06.3f}\n{said[line]}\n"
                for line, start_s in film.lines.items()
            ]
            (folder / f"{name}.vtt").write_text("\n".join(["WEBVTT\n", *cues]))


def _sound(film: _Film, speech: dict[str, Samples]) -> Samples:
    times_s = np.arange(film.duration_s * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    noise = np.random.default_rng(0).standard_normal(len(times_s))
    rumble, crowd = (np.convolve(noise, np.ones(taps) / np.sqrt(taps), "same") for taps in (40, 8))
    mixed = 0.001 * rumble
    for bang_s in film.bangs_s:
        mixed += (0.4 * rumble + 0.2 * noise) * np.exp(-2.5 * np.abs(times_s - bang_s)) * (times_s > bang_s)
    for cheer_s in film.cheers_s:
        mixed += 0.04 * crowd * np.sin(np.pi * np.clip((times_s - cheer_s) / 5, 0, 1))
    for line, start_s in film.lines.items():
        mixed[round(start_s * SAMPLE_RATE_HZ) :][: len(speech[line])] += 0.4 * speech[line]
    return mixed.clip(-1, 1).astype(np.float32)


def _write(path: Path, film: _Film, samples: Samples) -> None:
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "g": "30"})
        (video.width, video.height), video.pix_fmt = pictures.SIZE, "yuv420p"
        audio = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono")
        for index, block in enumerate(samples.reshape(-1, 1, SAMPLE_RATE_HZ // FRAME_RATE)):
            picture = av.VideoFrame.from_image(film.draw(index / FRAME_RATE))
            sound = av.AudioFrame.from_ndarray(block, "fltp", "mono")
            picture.pts, sound.pts, sound.sample_rate = index, index * block.size, SAMPLE_RATE_HZ
            container.mux([*video.encode(picture), *audio.encode(sound)])
        container.mux([*video.encode(None), *audio.encode(None)])
