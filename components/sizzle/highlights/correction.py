"""The default recipe's model: the prior's log odds, plus what the labels say is wrong with them.

The correction is a ridge regression on a clip's likeness to the training clips, on its cues and on the prior itself.
Far from every label it fades to a constant, so there the prior still ranks the clips.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.clips import Clips
from sizzle.highlights.examples import CUES, Floats
from sizzle.highlights.likeness import Likeness
from sizzle.highlights.recipe import Recipe
from sizzle.highlights.regression import Regression
from sizzle.highlights.sample import Sample

PRIOR, PICTURE, SOUND = "prior", "learned picture", "learned sound"
PARTS = (PRIOR, *CUES, PICTURE, SOUND)
SURE = 3.0  # The log odds that a yes is drawn towards, and less those a no.
NO_PRIOR = -2.0  # The log odds to start from where a topic has no prompts.
PICTURE_LANDMARKS, SOUND_LANDMARKS = 1024, 256
# How freely each of these is learned, where the picture's likeness has 1.
PRIOR_FREEDOM, CUE_FREEDOM, LEVEL_FREEDOM = 0.15, 0.5, 0.5
# What cross-validation chooses from. The first of each is the usual one, and the others follow by their distance.
PENALTIES = (0.3, 0.1, 1.0, 0.02, 5.0, 100.0)
SOUND_WEIGHTS = (0.2, 1.0, 4.0)
SOUND_MARGIN = 2.0  # In standard errors. A few yeses often share a soundtrack by chance.
CLIPS_AT_ONCE = 2048


@dataclass(frozen=True)
class Correction:
    picture: Likeness
    sound: Likeness
    picture_weights: Floats  # (landmarks,)
    sound_weights: Floats
    means: Floats  # (1 + CUES,): of the prior's log odds and of each cue, over the training clips.
    slopes: Floats  # (1 + CUES,)
    level: Floats  # (1,)
    of_others: Floats  # (PARTS,): the mean of each part over the training clips that are no highlights.

    @classmethod
    def fit(cls, sample: Sample, recipe: Recipe) -> "Correction":
        clips = sample.clips
        likeness = partial(Likeness.of, sample=sample, sharpness=recipe.sharpness, seed=recipe.seed)
        picture = likeness(clips.visual, most=PICTURE_LANDMARKS)
        sound = likeness(clips.audio, most=SOUND_LANDMARKS)
        has_prior = bool((clips.prior > 0).any())
        signs = _signs(clips)
        is_known = np.isfinite(signs)
        means = sample.weight @ np.nan_to_num(signs) / np.maximum(sample.weight @ is_known, 1e-12)
        means[0] = means[0] if has_prior else NO_PRIOR
        signs = np.nan_to_num(signs - means)

        seen, heard = picture(clips.visual), sound(clips.audio)
        to_picture, to_sound = picture.whitening(), sound.whitening()
        blocks = [seen @ to_picture, heard @ to_sound, signs, np.ones((len(signs), 1))]
        errors = SURE * (2 * sample.target - 1) - means[0] - has_prior * signs[:, 0]
        regression = Regression(np.hstack(blocks), errors, sample.weight, sample.video)

        def freedoms(penalty: float, sound_weight: float) -> Floats:
            of_each = [1, sound_weight, PRIOR_FREEDOM * has_prior, CUE_FREEDOM, LEVEL_FREEDOM]
            return np.repeat(of_each, [len(to_picture), len(to_sound), 1, len(CUES), 1]) / np.sqrt(penalty)

        penalties = PENALTIES if recipe.penalty is None else [recipe.penalty]
        sound_weights = SOUND_WEIGHTS if recipe.sound_weight is None else [recipe.sound_weight]
        if not (len(to_picture) and len(to_sound)):  # There is nothing to weigh it against.
            sound_weights = [1.0]
        choices = [freedoms(penalties[0], each) for each in sound_weights]
        sound_weight = sound_weights[regression.best(choices, SOUND_MARGIN)]
        penalty = penalties[regression.best([freedoms(each, sound_weight) for each in penalties])]
        solved = regression.solve(freedoms(penalty, sound_weight))
        of_picture, of_sound, slopes, level = np.split(solved, np.cumsum([block.shape[1] for block in blocks[:-1]]))

        weights = (to_picture @ of_picture).astype(np.float32), (to_sound @ of_sound).astype(np.float32)
        slopes[0] += has_prior
        others = sample.weight * (1 - sample.target)
        parts = np.column_stack([signs * slopes, seen @ weights[0], heard @ weights[1]])
        of_others = others @ parts / max(others.sum(), 1e-12)
        return cls(picture, sound, *weights, means, slopes, means[0] + level, of_others)

    def logits(self, clips: Clips) -> NDArray[np.float64]:
        return self.explained(clips)[0]

    def explained(self, clips: Clips) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
        """Each clip's log odds, and by how much each of `PARTS` lifts it above the clips that were no highlights."""
        parts = np.empty((len(clips.prior), len(PARTS)))
        parts[:, :-2] = np.nan_to_num(_signs(clips) - self.means) * self.slopes
        for first in range(0, len(parts), CLIPS_AT_ONCE):
            some = clips.at(rows := slice(first, first + CLIPS_AT_ONCE))
            parts[rows, -2] = self.picture(some.visual) @ self.picture_weights
            parts[rows, -1] = self.sound(some.audio) @ self.sound_weights
        return self.level + parts.sum(axis=1), dict(zip(PARTS, (parts - self.of_others).T, strict=True))

    def arrays(self) -> dict[str, NDArray]:
        arrays = dict(vars(self))
        for name in ("picture", "sound"):
            arrays |= {f"{name}.{key}": value for key, value in arrays.pop(name)._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> "Correction":
        likenesses = (Likeness(*(arrays[f"{name}.{key}"] for key in Likeness._fields)) for name in ("picture", "sound"))
        return cls(*likenesses, **{key: value for key, value in arrays.items() if "." not in key})  # type: ignore[arg-type]


def log_odds(scores: Floats) -> NDArray[np.float64]:
    """Drawn in from the extremes, in the same order, so that a label can overrule the surest prior."""
    kept = scores.astype(np.float64).clip(1e-4, 1 - 1e-4)
    return SURE * np.arcsinh(np.log(kept / (1 - kept)) / SURE)


def _signs(clips: Clips) -> NDArray[np.float64]:
    return np.column_stack([log_odds(clips.prior), clips.cues])
