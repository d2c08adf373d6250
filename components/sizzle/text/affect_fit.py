"""Training the weights λ of the seed-word model (eq. 4) on a lexicon, and scoring it on held-out words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.linear_model import RidgeCV

from sizzle.errors import UsageError
from sizzle.text.affect import DIMENSIONS, AffectModel, ContextAffect, PretrainedAffect
from sizzle.text.context_vectors import context_vectors, read_corpus
from sizzle.text.lexicon import MIN_WORDS, Lexicon
from sizzle.text.networks import WORD_VECTORS, converted_word_vectors
from sizzle.text.vectors import PretrainedVectors

SEEDS = 600  # K, as in the paper.
FOLDS = 5
PENALTIES = np.logspace(-3, 3, 25)

Vectors = Any  # (words, features), dense or sparse; each row has unit length.


@dataclass(frozen=True)
class SeedModel:
    """Eq. 4 for one affective dimension."""

    seed_vectors: Vectors
    seed_ratings: NDArray[np.float64]  # u(ti)
    weights: NDArray[np.float64]  # λi
    intercept: float  # λ0

    @property
    def direction(self) -> NDArray[np.float64]:
        """Σ λi u(ti) x(ti), whose dot product with x(w) is the sum in eq. 4."""
        return self.seed_vectors.T @ (self.weights * self.seed_ratings)

    def rate(self, vectors: Vectors) -> NDArray[np.float64]:
        return self.intercept + vectors @ self.direction


def fit_seed_model(vectors: Vectors, ratings: NDArray[np.float64], seed_count: int = SEEDS) -> SeedModel:
    """The seeds are the words rated lowest and highest, in turn. Every word of the lexicon trains their weights.

    The fit is least squares with a penalty on the length of `direction`, chosen by leave-one-out error.
    """
    ranked = np.array([row for row in np.argsort(ratings, kind="stable") if ratings[row] != 0])
    seeds = np.unique(np.column_stack([ranked, ranked[::-1]]).ravel()[:seed_count])
    similarities = vectors @ vectors[seeds].T
    similarities = (similarities.toarray() if issparse(similarities) else similarities).astype(np.float64)
    values, axes = np.linalg.eigh(similarities[seeds])
    spanned = values > 1e-6 * values[-1]
    whitening = axes[:, spanned] / np.sqrt(values[spanned])
    ridge = RidgeCV(alphas=PENALTIES).fit(similarities @ whitening, ratings)
    weights = whitening @ ridge.coef_ / ratings[seeds]
    return SeedModel(vectors[seeds], ratings[seeds], weights, float(ridge.intercept_))


def held_out_correlation(vectors: Vectors, ratings: NDArray[np.float64], seed_count: int = SEEDS) -> float:
    """Pearson's r over five folds. A held-out word is no seed, and has no say in the weights or the penalty."""
    folds = np.random.default_rng(0).permutation(len(ratings)) % FOLDS
    predicted = np.empty_like(ratings)
    for fold in range(FOLDS):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        predicted[test] = fit_seed_model(vectors[train], ratings[train], seed_count).rate(vectors[test])
    return float(np.corrcoef(np.clip(predicted, -1, 1), ratings)[0, 1])


@dataclass(frozen=True)
class AffectFit:
    model: AffectModel
    word_count: int  # Of the lexicon's words that have a vector.
    held_out_r: dict[str, float]


def fit_pretrained(lexicon: Lexicon, credit: str, seed_count: int = SEEDS) -> AffectFit:
    vectors = PretrainedVectors(converted_word_vectors())(lexicon.words)
    models, held_out_r = _fit_dimensions(vectors, lexicon.ratings, seed_count)
    model = PretrainedAffect(
        credit=credit,
        intercept=_rounded([model.intercept for model in models]),
        vectors_sha256=WORD_VECTORS.fingerprint(),
        directions=_rounded([model.direction for model in models]),
    )
    return AffectFit(model, len(lexicon.words), held_out_r)


def fit_context(
    lexicon: Lexicon, credit: str, corpus: Path, seed_count: int = SEEDS, half_window: int = 1
) -> AffectFit:
    context = context_vectors(read_corpus(corpus), half_window)
    found = [row for row, word in enumerate(lexicon.words) if word in context.rows]
    if len(found) < MIN_WORDS:
        raise UsageError(f"{corpus} uses {len(found)} of the lexicon's words, but a fit needs {MIN_WORDS}.")
    vectors = context.vectors[[context.rows[lexicon.words[row]] for row in found]]
    models, held_out_r = _fit_dimensions(vectors, lexicon.ratings[found], seed_count)
    model = ContextAffect(
        credit=credit,
        intercept=_rounded([model.intercept for model in models]),
        ratings=dict(zip(context.rows, _rounded([model.rate(context.vectors) for model in models]), strict=True)),
    )
    return AffectFit(model, len(found), held_out_r)


def _fit_dimensions(
    vectors: Vectors, ratings: NDArray[np.float64], seed_count: int
) -> tuple[list[SeedModel], dict[str, float]]:
    columns = dict(zip(DIMENSIONS, ratings.T, strict=True))
    for name, column in columns.items():
        if np.count_nonzero(column) <= len(column) // FOLDS + 1:
            raise UsageError(f"Nearly every word has a neutral {name}, which leaves too few seeds.")
    models = [fit_seed_model(vectors, column, seed_count) for column in columns.values()]
    return models, {name: held_out_correlation(vectors, column, seed_count) for name, column in columns.items()}


def _rounded(by_dimension: list[Any]) -> Any:
    """Lists of (valence, arousal, dominance), short enough for JSON."""
    return np.array(by_dimension, np.float64).T.round(5).tolist()
