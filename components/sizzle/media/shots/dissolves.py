"""Dissolves and fades: between two unlike pictures, the frames are mixtures of both. A fade has a blank for one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizzle.media.shots.cuts import FLASH_S
from sizzle.media.shots.thumbnails import BLANK_CONTRAST, GRAIN, Strip, recoloured, unmatched

LENGTHS_S = (0.3, 0.6, 1.2, 1.9, 2.8)  # Two frames this far apart are tried as the ends of one.
STEP_S = 0.15
LEAST_DISTANCE = 0.02
MOST_STRAY, MOST_LEAP, MOST_SHARPNESS = 0.65, 0.7, 0.95
# The log odds of a dissolve are BIAS plus these times the evidence. They are from `just bench shots_fit`.
WEIGHTS = {"mixed": 6.1, "softening": 2.5, "detour": -0.4, "unmatched": 1.6, "recoloured": 2.0}
BIAS = -0.8
LEAST_ODDS = 1.0  # Real footage has far fewer dissolves than the edits that the weights come from.


@dataclass(frozen=True)
class Dissolve:
    start_s: float
    middle_s: float  # The first frame that is more of the new picture than of the old.
    end_s: float
    distance: float  # Between the pictures at its ends. Of several sightings of one dissolve, the fullest has most.
    to_blank: bool


def find_dissolves(strip: Strip, start_s: float, end_s: float, cuts: Sequence[int]) -> list[Dissolve]:
    """Those seen in frames that end between two times, and span no cut. One is usually seen several times."""
    return [
        dissolve
        for dissolve, evidence in dissolve_evidence(strip, start_s, end_s, cuts)
        if BIAS + sum(weight * evidence[name] for name, weight in WEIGHTS.items()) > LEAST_ODDS
    ]


def dissolve_evidence(
    strip: Strip, start_s: float, end_s: float, cuts: Sequence[int]
) -> Iterator[tuple[Dissolve, dict[str, float]]]:
    ends_s = np.arange(math.ceil(start_s / STEP_S), math.ceil(end_s / STEP_S)) * STEP_S
    firsts = strip.on_screen(np.subtract.outer(ends_s, LENGTHS_S).ravel())
    firsts, lasts = np.unique([firsts, strip.on_screen(ends_s).repeat(len(LENGTHS_S))], axis=1)
    centred = (strip.coarse - strip.coarse[0]).astype(np.float64)
    products = centred @ centred.T * 3 / centred.shape[1]
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products  # Squared distances.
    is_far = (lasts > firsts + 1) & (squares[firsts, lasts] > LEAST_DISTANCE**2)
    before = strip.on_screen(strip.times_s[firsts] - FLASH_S)
    is_far &= squares[before, lasts] > squares[firsts, lasts] / 4  # Or else it is a flash dying away.
    is_uncut = np.searchsorted(cuts, firsts, "right") == np.searchsorted(cuts, lasts, "right")
    firsts, lasts = firsts[is_far & is_uncut], lasts[is_far & is_uncut]
    if not len(firsts):
        return
    # (pairs, frames): how far each frame has come along the line from the first picture to the last.
    apart = squares[firsts, lasts]
    frames = np.arange(len(strip)).clip(firsts[:, None], lasts[:, None])
    shares = (squares[firsts[:, None], frames] - squares[lasts[:, None], frames]) / (2 * apart[:, None]) + 0.5
    middles = frames[np.arange(len(frames)), np.abs(shares - 0.5).argmin(axis=1)]
    share = (squares[firsts, middles] - squares[lasts, middles]) / (2 * apart) + 0.5
    strays = np.sqrt(np.maximum(squares[firsts, middles] / apart - share**2, 0))  # How far the middle is off that line.
    leaps = np.abs(np.diff(shares, axis=1)).max(axis=1)
    # The edges of two pictures do not add up, so a mixture has half the detail, however the pictures move.
    edges = _edges(strip)
    detail = np.einsum("ij,ij->i", edges, edges) / edges.shape[1] + (GRAIN / 2) ** 2
    unmixed = np.maximum((1 - share) * detail[firsts] + share * detail[lasts], 1e-9)
    sharpness = detail[middles] / unmixed
    hopeful = np.flatnonzero((strays < MOST_STRAY) & (leaps < MOST_LEAP) & (sharpness < MOST_SHARPNESS))
    for pair in _best_apart(hopeful, middles, sharpness + strays - np.sqrt(apart), strip.times_s):
        first, last = firsts[pair], lasts[pair]
        one, other = strip.pictures[first], strip.pictures[last]
        unshared = float(np.square(edges[first] - edges[last]).mean()) + GRAIN**2 / 4
        # It is 1 for a mixture, whatever captions or bars the two pictures share, and 0 for motion.
        softening = (unmixed[pair] - detail[middles[pair]]) / (unshared / 4)
        steps = np.arange(first, last)
        evidence = {
            "mixed": _mixed(*strip.coarse[[first, middles[pair], last]]),
            "softening": min(softening, 1),
            "detour": math.log(np.sqrt(squares[steps, steps + 1].clip(0) / apart[pair]).sum()),
            "unmatched": math.log(min(unmatched(one, other) + 0.02, 0.3)),
            "recoloured": math.log(recoloured(one, other) + 0.03),
        }
        placed_s = _placed(strip.times_s[first : last + 1], shares[pair, first : last + 1])
        to_blank = bool(strip.contrasts[last] < max(BLANK_CONTRAST, strip.contrasts[first] / 4))
        yield Dissolve(*placed_s, math.sqrt(apart[pair]), to_blank), evidence


def _mixed(first: NDArray[np.float32], middle: NDArray[np.float32], last: NDArray[np.float32]) -> float:
    """The share of the change whose pixels are well on their way. Where things move, a pixel is either old or new."""
    whole, come = (last - first) ** 2, (middle - first) * (last - first)
    return float(whole[(come > 0.2 * whole) & (come < 0.8 * whole)].sum() / whole.sum())


def _edges(strip: Strip) -> NDArray[np.float32]:
    luma = strip.pictures[:, 0]
    return np.concatenate([np.diff(luma, axis=axis).reshape(len(luma), -1) for axis in (1, 2)], axis=1)


def _best_apart(
    pairs: NDArray[np.intp], middles: NDArray[np.intp], doubts: NDArray[np.float64], times_s: NDArray[np.float64]
) -> list[int]:
    """The least doubtful of the pairs that have about the same middle, since a closer look is costly."""
    kept: list[int] = []
    for pair in pairs[np.argsort(doubts[pairs], kind="stable")].tolist():
        if all(abs(times_s[middles[pair]] - times_s[middles[other]]) > 0.3 for other in kept):
            kept.append(pair)
    return kept


def _placed(times_s: NDArray[np.float64], shares: NDArray[np.float64]) -> tuple[float, float, float]:
    """Its ends are found from its steady middle, since motion before and after it also moves the share."""
    early_s, late_s = np.interp([0.2, 0.8], np.maximum.accumulate(shares), times_s)
    rest_s = (late_s - early_s) / 3
    start_s, end_s = np.clip([early_s - rest_s, late_s + rest_s], times_s[0], times_s[-1]).tolist()
    middle_s = float(times_s[np.argmax(shares >= 0.5)])
    return min(start_s, middle_s), middle_s, max(end_s, middle_s)
