"""Trying a user's encoder on a made-up window, so that its faults are not blamed on the videos."""

import numpy as np

from sizzle.encoders.encoder import Encoder, Network
from sizzle.media.sound import Sound
from sizzle.media.windows import Pictures, Window
from sizzle.timeline import SAMPLE_RATE_HZ

CLIPS, CLIP_S = 2, 3.0


def dry_run(encoder: Encoder, network: Network) -> None:
    """Raises what the encoder raises, or ValueError if it gives what Sizzle cannot use."""
    random, pictures, sound = np.random.default_rng(0), None, None
    if encoder.sampling:
        sampling = encoder.sampling(CLIP_S)
        if sampling.frames_per_clip < 2:
            raise ValueError("`sampling` needs at least 2 frames a clip, since motion is measured between them")
        shown = np.arange(CLIPS * sampling.frames_per_clip).reshape(CLIPS, -1)
        pictures = Pictures(
            random.integers(256, size=(shown.size, sampling.size, sampling.size, 3), dtype=np.uint8), shown
        )
    else:
        sound = Sound(random.random(round(CLIPS * CLIP_S * SAMPLE_RATE_HZ), np.float32) - 0.5, SAMPLE_RATE_HZ)
    prepared = encoder.prepare(Window(0, CLIP_S * np.arange(CLIPS + 1, dtype=np.float64), True, pictures, sound, ""))
    [columns] = encoder.encode(network, [prepared], encoder.cpu_batch)
    shapes = {name: column.shape for name, column in columns.items()}
    if "embedding" not in shapes or any(shape[:-1] != (CLIPS,) for shape in shapes.values()):
        raise ValueError(f"`pool` must give an `embedding` of shape (clips, size), but for {CLIPS} clips gave {shapes}")
