"""Valence, arousal and dominance of any word, by a fitted seed-word model (eq. 4 of Zlatintsi et al.)."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from sizzle.errors import UsageError

if TYPE_CHECKING:
    from sizzle.text.vectors import PretrainedVectors

DIMENSIONS = ("valence", "arousal", "dominance")
BUNDLED_MODEL = Path(__file__).with_name("affect_model.json")
MAX_MODEL_BYTES = 64 * 2**20

Triple = tuple[float, float, float]


class _Fitted(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    credit: str  # Whose ratings it was fitted to.
    intercept: Triple  # λ0 of eq. 4.


class PretrainedAffect(_Fitted):
    """With S a dot product, eq. 4 is λ0 + x(w)·d, where d = Σ λi u(ti) x(ti). So the seeds need not be kept."""

    similarity: Literal["pretrained"] = "pretrained"
    vectors_sha256: str
    directions: Annotated[list[Triple], Field(min_length=384, max_length=384)]

    def rate(self, words: Sequence[str], vectors: "PretrainedVectors") -> NDArray[np.float64]:
        """(words, 3), from -1 to 1."""
        return np.clip(self.intercept + vectors(words) @ np.array(self.directions), -1, 1)


class ContextAffect(_Fitted):
    """Eq. 4 worked out for every word of a corpus. Any other word is similar to no seed, which leaves λ0."""

    similarity: Literal["context"] = "context"
    ratings: dict[str, Triple]

    def rate(self, words: Sequence[str]) -> NDArray[np.float64]:
        return np.clip([self.ratings.get(word, self.intercept) for word in words], -1, 1)


AffectModel = PretrainedAffect | ContextAffect


def affect_form(word: str) -> str:
    """The form in which words are rated, in a lexicon, a corpus and a video alike."""
    return word.lower().replace("’", "'")


def read_affect_model(path: Path) -> AffectModel:
    advice = "Set affect_model to a file that `sizzle affect fit` wrote."
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MODEL_BYTES)
        adapter: TypeAdapter[AffectModel] = TypeAdapter(Annotated[AffectModel, Field(discriminator="similarity")])
        return adapter.validate_json(data)
    except OSError as error:
        raise UsageError(f"Cannot read the affect model {path}: {error.strerror}. {advice}") from error
    except ValidationError as error:
        raise UsageError(f"{path} is not an affect model: {error.errors()[0]['msg']}. {advice}") from error
