"""A picture for a recording that has none: bars that move with its sound."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from sizzle.render.canvas import Canvas
from sizzle.render.footage import Footage, Size
from sizzle.timeline import SAMPLE_RATE_HZ

GROUND, BAR = (40, 138, 124), (160, 78, 180)  # Dark blue and orange.
BARS = 31
STEP_S = 1 / 30  # The sound that each bar stands for. The middle one is now.
CENTRE = 0.4  # Of the frame's height, which leaves room for captions.


class Audiogram:
    def __init__(self, footage: Footage, start_s: float, end_s: float) -> None:
        step, steps = round(STEP_S * SAMPLE_RATE_HZ), int((end_s - start_s) / STEP_S) + 1
        footage.enter(start_s)
        sound = footage.sound(round(start_s * SAMPLE_RATE_HZ), steps * step)
        levels: NDArray = np.sqrt((sound.reshape(steps, -1) ** 2).mean(axis=1))
        self._levels = np.pad(np.minimum(levels / (np.quantile(levels, 0.98) + 1e-4), 1) ** 0.6, BARS // 2)
        self._start_s = start_s

    def at(self, time_s: float, size: Size) -> Canvas:
        pitch = max(round(0.8 * min(size) / BARS), 2)
        width, height = pitch * BARS, 10 * pitch
        levels = self._levels[int((time_s - self._start_s) / STEP_S) :][:BARS] * np.hanning(BARS + 8)[4:-4]
        draw = ImageDraw.Draw(mask := Image.new("L", (2 * width, 2 * height)))  # At twice the size, for smooth ends.
        for index, level in enumerate(levels.tolist()):
            left, reach = (2 * index + 0.4) * pitch, max(level * height, 0.6 * pitch)
            draw.rounded_rectangle((left, height - reach, left + 1.2 * pitch, height + reach), 0.6 * pitch, 255)
        canvas = Canvas.filled(size, GROUND)
        canvas.paint(BAR, mask.reduce(2), ((size[0] - width) // 4 * 2, int(CENTRE * size[1] - height / 2) // 2 * 2))
        return canvas
