"""What a topic is."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from sizzle.errors import UsageError

Within = Literal["pictures", "speech"]
PRESENT = 0.5  # The score from which a topic counts as present, unless it has a `min_score` of its own.
LONGEST_NAME, LONGEST_PROMPT, MOST_PROMPTS, MOST_TOPICS = 60, 300, 50, 200


@dataclass(frozen=True)
class Topic:
    name: str
    prompts: tuple[str, ...] = ()  # A moment need match only one. With none, only a trained model finds the topic.
    not_prompts: tuple[str, ...] = ()  # A moment that is more like one of these is passed over.
    within: Within | None = None  # None is both.
    min_score: float = PRESENT

    @classmethod
    def of(
        cls,
        name: str,
        prompts: Sequence[str] = (),
        not_prompts: Sequence[str] = (),
        *,
        within: Within | None = None,
        min_score: float = PRESENT,
    ) -> Self:
        """From what a user typed. Raises UsageError where that cannot be a topic."""
        wanted, unwanted = _prompts(prompts), _prompts(not_prompts)
        if unwanted and not wanted:
            raise UsageError("--not says what a topic is not. Say also what it is, with --prompt.")
        if both := {*map(str.casefold, wanted)} & {*map(str.casefold, unwanted)}:
            raise UsageError(f"{min(both)!r} is given both with --prompt and with --not.")
        if within not in (None, "pictures", "speech"):
            raise UsageError(f"A topic is looked for in pictures or in speech, not in {within!r}.")
        if not 0 < min_score <= 1:
            raise UsageError(f"--min-score must be above 0 and at most 1, not {min_score}.")
        return cls(_tidied(name, "A topic's name", LONGEST_NAME), wanted, unwanted, within, min_score)

    @property
    def is_in_pictures(self) -> bool:
        return bool(self.prompts) and self.within != "speech"

    @property
    def is_in_speech(self) -> bool:
        return bool(self.prompts) and self.within != "pictures"


def _prompts(texts: Sequence[str]) -> tuple[str, ...]:
    texts = [texts] if isinstance(texts, str) else texts
    if len(texts) > MOST_PROMPTS:
        raise UsageError(f"A topic takes at most {MOST_PROMPTS} prompts of each kind, not {len(texts)}.")
    prompts = tuple(dict.fromkeys(_tidied(text, "A prompt", LONGEST_PROMPT) for text in texts))
    if wordless := [prompt for prompt in prompts if not any(map(str.isalnum, prompt))]:
        raise UsageError(f"A prompt needs a word, and {wordless[0]!r} has none.")
    return prompts


def _tidied(text: str, what: str, longest: int) -> str:
    tidy = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(tidy) <= longest:
        raise UsageError(f"{what} must have 1 to {longest} characters, not {len(tidy)}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in tidy):
        raise UsageError(f"{what} must be printable text, which {tidy!r} is not.")
    return tidy
