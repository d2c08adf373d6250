"""One steady crop for each shot: the tightest that holds its subject throughout, or else the whole picture."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sizzle.media.bars import find_bars
from sizzle.media.picture import Pixels
from sizzle.render.footage import Footage
from sizzle.render.framing.subject import CELLS, Subject, find_subject

LOOK_EVERY_S = 1.0
FEWEST_LOOKS, MOST_LOOKS = 3, 8  # At one shot.
MOTION_OVER_S = 0.12
LOOKED_AT_PIXELS = 150_000
# The share of a subject that a crop must hold, and that a wider one must, since after it only the whole is left.
# Writing is useless with any of it missing.
NEEDED = {"graphic": (0.995, 0.995), "figures": (0.8, 0.7), "motion": (0.75, 0.65)}
STRIP, WIDEST = 2.0, 1.5  # A picture wider than the first is a thin strip in an upright clip, so the second is tried.
STRAY_LOOKS = 0.2  # The share of looks at which the subject may be elsewhere, as when someone crosses the frame.


@dataclass(frozen=True)
class Crop:
    """As shares of the frame's width and height."""

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def of(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        rows = slice(round(self.top * height), round((self.top + self.height) * height))
        return pixels[rows, round(self.left * width) : round((self.left + self.width) * width)]

    def part(self, inner: "Crop") -> "Crop":
        left, top = self.left + inner.left * self.width, self.top + inner.top * self.height
        return Crop(left, top, inner.width * self.width, inner.height * self.height)


def find_crops(footage: Footage, edges_s: Sequence[float], aspect: float) -> list[Crop]:
    """For the shots between `edges_s`. `aspect` is the clip's width over its height."""
    footage.enter(edges_s[0])
    return [_crop_of_shot(_looks(footage, *shot_s), aspect) for shot_s in itertools.pairwise(edges_s)]


def _looks(footage: Footage, start_s: float, end_s: float) -> list[tuple[Pixels, Pixels]]:
    """Pairs of pictures a little apart, from near the shot's start to near its end."""
    length_s, media = end_s - start_s, footage.media
    assert media.width and media.height
    side = round(math.sqrt(LOOKED_AT_PIXELS * max(media.width / media.height, media.height / media.width)))
    count = min(max(round(length_s / LOOK_EVERY_S), FEWEST_LOOKS), MOST_LOOKS) if length_s > LOOK_EVERY_S / 2 else 1
    apart_s = min(MOTION_OVER_S, length_s / 4 / count)
    looks = []
    for time_s in np.linspace(start_s + apart_s, end_s - 2 * apart_s, count).tolist():
        before, after = (footage.picture(each, (side, side)) for each in (time_s, time_s + apart_s))
        if before is not None and after is not None:
            looks.append((before, after))
    return looks


def _crop_of_shot(looks: Sequence[tuple[Pixels, Pixels]], aspect: float) -> Crop:
    if not looks:
        return Crop()
    bars = [find_bars(before) for before, _ in looks]
    side, top = np.median([(each.width_share, each.height_share) for each in bars], axis=0).tolist()
    picture = Crop(side, top, 1 - 2 * side, 1 - 2 * top)
    height, width = picture.of(looks[0][0]).shape[:2]
    own_aspect = width / height
    if abs(math.log(own_aspect / aspect)) < 0.04:  # Thin bars would look worse than the loss of a sliver.
        share = min(aspect / own_aspect, own_aspect / aspect)
        return picture.part(_crop((1 - share) / 2, share, across=own_aspect > aspect))
    subjects = [find_subject(picture.of(before), picture.of(after)) for before, after in looks]
    return picture.part(choose_crop(subjects, own_aspect, aspect))


def choose_crop(subjects: Sequence[Subject], own_aspect: float, aspect: float) -> Crop:
    """A crop that fills the clip; failing that a wider one, if the clip is upright; and failing that the whole."""
    is_strip = aspect < 1 and own_aspect > STRIP
    shapes = [aspect, *[1.0] * (aspect < 1 and own_aspect > 1.2), *[WIDEST] * is_strip]
    # What moves stands in for a subject only in a shot where little else was found.
    found = [each for each in subjects if each.kind in ("graphic", "figures")]
    subjects = found if 2 * len(found) >= len(subjects) else [each for each in subjects if each.kind != "nothing"]
    if not subjects:  # A film's landscape loses little to a crop, but any other picture might be a document.
        return _crop((1 - WIDEST / own_aspect) / 2, WIDEST / own_aspect, across=True) if is_strip else Crop()
    across = own_aspect > aspect
    profiles = np.array([each.weights.sum(axis=0 if across else 1) for each in subjects])
    before = np.pad(profiles.cumsum(axis=1), ((0, 0), (1, 0)))  # (looks, cells + 1)
    strays = 0 if 2 * sum(each.kind == "graphic" for each in subjects) > len(subjects) else STRAY_LOOKS
    for shape in shapes:
        needed = np.array([[NEEDED[each.kind][shape != aspect]] for each in subjects])
        share = shape / own_aspect if across else own_aspect / shape
        cells = max(round(share * CELLS), 1)
        held = before[:, cells:] - before[:, :-cells]  # (looks, places)
        suits = (held < needed).mean(axis=0) <= strays
        if suits.any():
            worth = np.where(suits, held.mean(axis=0), 0)
            best = np.flatnonzero(worth >= worth.max() - 0.01)
            centre = profiles.mean(axis=0) @ (np.arange(CELLS) + 0.5)
            first = best[np.abs(best + cells / 2 - centre).argmin()]
            return _crop(min(first / CELLS, 1 - share), share, across=across)
    return Crop()


def _crop(first: float, share: float, *, across: bool) -> Crop:
    return Crop(first, 0, share, 1) if across else Crop(0, first, 1, share)
