"""Made-up pictures and sound, from which rounding to eight bits learns how large a network's values get."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

SIZE = 224
RESNET_PICTURES = 32
NOTE_SAMPLES = 4000


def calibration_pictures(count: int) -> NDArray[np.uint8]:
    """(count, 224, 224, 3)."""
    return np.stack([_heap_of_shapes(seed) for seed in range(count)])


def _heap_of_shapes(seed: int) -> NDArray[np.uint8]:
    """A picture with edges and areas of every size, as photographs have."""
    random = np.random.default_rng(seed)
    ground, contrast = random.uniform(12, 80, 3) + random.uniform(0, 130), random.uniform(10, 70)
    image = Image.new("RGB", (SIZE, SIZE), tuple(ground.astype(int)))
    for size in 2 / np.sort(random.uniform(0.02, 1, random.integers(10, 600))):
        colour = (ground + contrast * (random.normal() + 0.4 * random.normal(size=3))).clip(0, 255).astype(int)
        corners = random.uniform(0, image.width, 2) + size * random.normal(size=(5, 2))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), tuple(colour))
    return np.array(image.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.5))))


def calibration_sound() -> NDArray[np.float32]:
    """(1, 480000): at 16 kHz, 25 s of breathy notes of every pitch and level, and 5 s of silence."""
    random, notes = np.random.default_rng(0), np.zeros((120, NOTE_SAMPLES), np.float32)
    for note in notes[:100]:
        phases = 2 * np.pi * random.uniform(0.005, 0.04) * np.outer(np.arange(NOTE_SAMPLES), np.arange(1, 9))
        wave = np.sin(phases) @ random.uniform(0, 0.3, 8) + random.uniform(0, 0.5) * random.normal(size=NOTE_SAMPLES)
        note[:] = 10 ** random.uniform(-3, -0.5) * np.hanning(NOTE_SAMPLES) * wave
    return notes.reshape(1, -1)
