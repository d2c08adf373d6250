"""Fits the weights in sizzle/media/shots/{cuts,dissolves}.py on made-up edits of the shared videos and of other clips.

The edits have cuts, dissolves and fades, and also what is none: flashes, pans, zooms and changes of light.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from benchmarks.media_sets import data_folder

from sizzle.media.shots import cuts, dissolves
from sizzle.media.shots.finding import CONTEXT_S, find_transitions
from sizzle.media.shots.thumbnails import HEIGHT, WIDTH, Strip, halved
from sizzle.media.shots.transitions import distinct

FPS = 25
FILMS = {"big_buck_bunny.mp4": (800, 14_400), "tears_of_steel_battle.webm": (0, None), "bikes_no_audio.mp4": (0, None)}
GRAPHICS = "wannaworktogether.mp4"  # One long shot of moving shapes.
BLACK = np.float32([16, 128, 128])[:, None, None] / 255


@dataclass(frozen=True)
class Edit:
    strip: Strip
    transitions_s: list[tuple[float, float]]  # A cut starts where it ends.


def read_frames(path: Path) -> np.ndarray:
    with av.open(path) as container:
        frames = container.decode(video=0)
        return np.stack(
            [each.reformat(2 * WIDTH, 2 * HEIGHT, "yuv444p", interpolation="POINT").to_ndarray() for each in frames]
        )


def split_into_shots(frames: np.ndarray) -> list[np.ndarray]:
    strip = Strip(np.arange(len(frames)) / FPS, np.stack([halved(each / np.float32(255)) for each in frames]))
    found = [frame for frame, odds in cuts.cut_odds(strip, 0, np.inf).items() if odds > 0]
    return [frames[first:stop] for first, stop in pairwise([0, *found, len(frames)]) if stop - first >= 30]


def filmed(shot: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` thumbnails of a shot, played back and forth, through a camera that may move and in changing light."""
    steps = random.integers(len(shot)) + np.arange(count) * random.choice([0, 0.5, 0.83, 1, 1, 1, 1, 2])
    frames = np.abs((steps.astype(int) + len(shot) - 1) % (2 * len(shot) - 2) - len(shot) + 1)
    time = np.linspace(0, 1, count)
    sizes, lefts = np.ones(count), np.zeros(count)
    if (camera := random.random()) < 0.15:  # A pan, over as little as a fifth of a second.
        sizes[:] = random.uniform(0.3, 0.6)
        lefts = (1 - sizes) * (0.5 + 0.5 * np.tanh((time - random.random()) * count / random.uniform(2.5, 25)))
    elif camera < 0.3:
        sizes = np.interp(time, [0, 1], random.uniform(0.4, 1, 2))
        lefts = (1 - sizes) * random.random()
    rows = ((1 - sizes[:, None]) * HEIGHT + sizes[:, None] * np.arange(2 * HEIGHT)).astype(int)
    columns = (lefts[:, None] * 2 * WIDTH + sizes[:, None] * np.arange(2 * WIDTH)).astype(int)
    seen = np.stack([shot[frame].take(y, 1).take(x, 2) for frame, y, x in zip(frames, rows, columns, strict=True)])
    light = np.full(count, random.choice([1, 1, 1, 0.6, 0.3]))
    if random.random() < 0.15:
        light *= np.interp(time, np.sort(random.random(2)), random.permutation([1, random.uniform(0.55, 0.9)]))
    pictures = BLACK + (halved(seen.astype(np.float32)) / 255 - BLACK) * light[:, None, None, None].astype(np.float32)
    if random.random() < 0.2 and count > 30:
        first = random.integers(10, count - 15)
        flash = pictures[first : first + random.integers(1, 5), 0]
        flash[:] = np.minimum(flash * random.uniform(1, 2.5) + random.uniform(0.1, 0.6), 0.92)
    return pictures


def make_edit(shots: list[np.ndarray], random: np.random.Generator) -> Edit:
    index = random.integers(len(shots))
    pictures, transitions = filmed(shots[index], 90, random), []
    is_burst = random.random() < 0.12
    for _ in range(8):
        index = (index + (1 if random.random() < 0.5 else random.integers(1, len(shots)))) % len(shots)
        clear = len(pictures) - (transitions[-1][1] if transitions else 0)
        length = 0 if random.random() < 0.5 else min(int(np.exp(random.uniform(1.6, 4.3))), clear - 3)
        length = 0 if is_burst or length < 5 else length if random.random() < 0.9 else random.integers(1, 4)
        new = filmed(shots[index], length + int(np.exp(random.uniform(1.2, 2.5 if is_burst else 4.8))), random)
        transitions.append((len(pictures) - length, len(pictures)))
        if length:
            share = ((np.arange(length, dtype=np.float32) + 0.5) / length)[:, None, None, None]
            old_share, new_share = 1 - share, share
            if length > 12 and random.random() < 0.25:  # Through black.
                old_share, new_share = (1 - 2 * share).clip(0), (2 * share - 1).clip(0)
            pictures[-length:] = BLACK + (pictures[-length:] - BLACK) * old_share + (new[:length] - BLACK) * new_share
        pictures = np.concatenate([pictures, new[length:]])
    pictures = np.concatenate([pictures, pictures[-1:].repeat(15, axis=0)])
    if (dressing := random.random()) < 0.2:  # A caption that stays through the cuts.
        pictures[:, :, -8:-2, 3:-3] = pictures[0, :, 8:14, 3:-3] + np.float32([0.2, 0.1, 0])[:, None, None]
    elif dressing < 0.4:
        pictures[:, :, :4] = pictures[:, :, -4:] = BLACK
    if random.random() < 0.25:  # Black and white, or nearly.
        pictures[:, 1:] = 0.5 + (pictures[:, 1:] - 0.5) * random.uniform(0, 0.3)
    seen = np.arange(len(pictures))
    if random.random() < 0.6:  # As when frames that nothing refers to are skipped, except at a cut.
        at_cuts = np.isin(seen, [start - back for start, end in transitions if start == end for back in (0, 1)])
        seen = seen[(seen % 2 == 0) | (random.random(len(seen)) < 0.3) | at_cuts]
    return Edit(Strip(seen / FPS, pictures[seen]), [(start / FPS, end / FPS) for start, end in transitions])


def blocks(strip: Strip) -> Iterator[tuple[Strip, float, float]]:
    for start_s in np.arange(0, strip.times_s[-1] + 1, 3.0):
        held = slice(*np.searchsorted(strip.times_s, [start_s - CONTEXT_S, start_s + 3]))
        yield Strip(strip.times_s[held], strip.pictures[held]), start_s, start_s + 3


def examples(edit: Edit) -> Iterator[tuple[str, dict[str, float], bool]]:
    """A cut that is seen in a dissolve, or a dissolve at a cut, does no harm and is left out."""
    for frame, evidence in cuts.cut_evidence(edit.strip, 0, np.inf):
        at = [(start, end) for start, end in edit.transitions_s if start <= edit.strip.times_s[frame] <= end]
        if not at or at[0][0] == at[0][1]:
            yield "cuts", evidence, bool(at)
    for block in blocks(edit.strip):
        sure = [frame for frame, odds in cuts.cut_odds(block[0], 0, np.inf).items() if odds > 0]
        for each, evidence in dissolves.dissolve_evidence(*block, sure):
            is_one = any(start < each.middle_s < end for start, end in edit.transitions_s)
            if is_one or not any(start <= each.end_s and each.start_s <= end for start, end in edit.transitions_s):
                yield "dissolves", evidence, is_one


def report(edits: list[Edit]) -> None:
    found_by_kind: dict[bool, list[bool]] = {True: [], False: []}
    edges = 0
    for edit in edits:
        seen = [each for block in blocks(edit.strip) for each in find_transitions(*block)]
        edges_s = np.array([each.edge_s for each in distinct(seen, edit.strip.times_s[-1] + 1 / FPS)])
        edges += len(edges_s)
        for start_s, end_s in edit.transitions_s:
            found_by_kind[start_s == end_s].append(((edges_s >= start_s - 1e-6) & (edges_s <= end_s + 1e-6)).any())
    print(
        f"With the weights in the code, on other edits: {np.mean(found_by_kind[True]):.1%} of cuts found, "
        f"{np.mean(found_by_kind[False]):.1%} of dissolves, "
        f"precision {sum(map(sum, found_by_kind.values())) / edges:.1%}"
    )


def fit(edits: Iterator[Edit]) -> None:
    from sklearn.linear_model import LogisticRegression

    rows = [row for edit in edits for row in examples(edit)]
    for kind, module in {"cuts": cuts, "dissolves": dissolves}.items():
        evidence = [[each[name] for name in module.WEIGHTS] for of, each, _ in rows if of == kind]
        model = LogisticRegression(C=3, max_iter=1000).fit(evidence, [truth for of, _, truth in rows if of == kind])
        weights = dict(zip(module.WEIGHTS, model.coef_[0].round(1).tolist(), strict=True))
        print(f"{kind}: WEIGHTS = {weights}, BIAS = {model.intercept_[0]:.1f}")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of AVI clips of one shot each: UCF101's `val`")
    clips = [read_frames(path) for path in sorted(parser.parse_args(arguments).clips.rglob("*.avi"))]
    films = [read_frames(data_folder() / "videos" / name)[slice(*part)] for name, part in FILMS.items()]
    shots = [shot for film in films for shot in split_into_shots(film)] + clips
    shots += np.array_split(read_frames(data_folder() / "videos" / GRAPHICS)[:5100], 30)
    random = np.random.default_rng(0)
    fit(make_edit(shots, random) for _ in range(200))
    report([make_edit(shots, random) for _ in range(60)])
