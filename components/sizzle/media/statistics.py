"""Plain measures of each clip's pictures, which the label-free scorer reads whatever the encoder."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # A run with nothing new imports no decoder.
    from sizzle.media.windows import Pictures

CELLS = 28  # Pictures are compared as this many cells each way, which averages grain away.
MOST_FRAMES = 8
FLAT_WITHIN = 0.04


def picture_statistics(pictures: "Pictures") -> dict[str, NDArray[np.float32]]:
    """Each is (clips,), on a scale where white is 1.

    `flatness` is the share of the picture that has its median colour, as the ground of a title has. `motion` is the
    median change from one sampled frame to the next, so one cut does not count.
    """
    shown = pictures.shown[:, :: max(pictures.shown.shape[1] // MOST_FRAMES, 1)]
    used, shown = np.unique(shown, return_inverse=True)
    lines = np.arange(4 * CELLS) * pictures.distinct.shape[1] // (4 * CELLS)
    pixels = pictures.distinct[used].take(lines, axis=1).take(lines, axis=2)
    rows = pixels.reshape(len(used), CELLS, 4, -1).sum(axis=2, dtype=np.float32).reshape(len(used), CELLS**2, 4, 3)
    cells = (rows[:, :, 0] + rows[:, :, 1] + rows[:, :, 2] + rows[:, :, 3]) / (16 * 255)  # (pictures, cells, 3)
    grey = cells.mean(axis=2)
    of_pictures = {
        "brightness": grey.mean(axis=1),
        "contrast": grey.std(axis=1),
        "colourfulness": np.abs(cells - grey[..., None]).mean(axis=(1, 2)),
        "flatness": (np.abs(cells - np.median(cells, axis=1, keepdims=True)).max(axis=2) < FLAT_WITHIN).mean(axis=1),
    }
    changes = np.abs(np.diff(cells[shown], axis=1)).mean(axis=(2, 3))
    changed = np.ma.masked_array(changes, np.diff(shown, axis=1) == 0)  # With few frames a second, some are repeats.
    motion = np.ma.median(changed, axis=1).filled(0) * np.minimum(changed.count(axis=1) / min(changes.shape[1], 3), 1)
    of_clips = {name: values[shown].mean(axis=1) for name, values in of_pictures.items()} | {"motion": motion}
    return {name: values.astype(np.float32) for name, values in of_clips.items()}
