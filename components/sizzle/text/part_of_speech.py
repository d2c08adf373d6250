"""The part-of-speech weight of English words (section 3 of Zlatintsi et al.), from Brill's tagger in TextBlob.

This is the only use of TextBlob, and it loads the private `_text.py` by its path. Importing the package would bring in
NLTK, SciPy and scikit-learn: 1 s and 180 MB in every worker, against 4 MB. pyproject.toml bounds the version, and
test_part_of_speech.py fails if that file changes its names or its tags.
"""

import importlib.util
import re
from collections.abc import Sequence
from pathlib import Path

from sizzle.text.word import bare

PROPER_NOUN, COMMON_NOUN, CONTENT_WORD, STOP_WORD = 1.0, 0.7, 0.5, 0.2

_CONTENT_TAGS = ("VB", "JJ", "RB", "CD", "FW")
# Tagged as verbs, adjectives or adverbs, yet they carry no more than an article does.
_STOP_WORDS = {
    *("be", "am", "is", "are", "was", "were", "been", "being", "have", "has", "had", "having", "do", "does", "did"),
    *("not", "cannot", "so", "too", "very", "just", "also", "only", "then", "there", "here", "now", "again", "as"),
    *("up", "down", "out", "off", "more", "most", "such", "other", "own", "same", "i", "uh", "um", "oh"),
}
_CLITIC = re.compile(r"'(s|m|re|ve|ll|d)$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)(?<!\bSt)[.!?…]\W*$")


class Tagger:
    def __init__(self) -> None:
        package = importlib.util.find_spec("textblob")
        assert package and package.origin
        folder = Path(package.origin).parent
        spec = importlib.util.spec_from_file_location("textblob_tagger", folder / "_text.py")
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self._find_tags = module.find_tags
        self._lexicon = module.Lexicon(str(folder / "en/en-lexicon.txt"), context=str(folder / "en/en-context.txt"))

    def weights(self, written: Sequence[str]) -> list[float]:
        all_capitals = sum(word.isupper() for word in written) > 0.8 * len(written)  # Broadcast captions.
        tokens: list[str] = []
        positions = []
        for word in written:
            opens_sentence = not tokens or tokens[-1] == "."
            positions.append(len(tokens))
            tokens += self._tokens(bare(word).replace("’", "'"), trust_case=not (all_capitals or opens_sentence))
            if _SENTENCE_END.search(word):
                tokens.append(".")
            elif "," in word[-3:]:
                tokens.append(",")
        tagged = self._find_tags(tokens, lexicon=self._lexicon, context=self._lexicon.context)
        return [_weight(*tagged[position]) for position in positions]

    def _tokens(self, word: str, *, trust_case: bool) -> list[str]:
        """The word as the tagger's lexicon has it: `John's` is `John` and `'s`."""
        if word.lower().endswith("n't"):
            return ["do", "n't"]
        clitic = _CLITIC.search(word)
        stem = word[: clitic.start()] if clitic else word
        if stem.lower() == "i":
            stem = "I"
        elif not trust_case or stem.isupper():
            known = stem.lower() in self._lexicon and (not trust_case or stem not in self._lexicon)
            stem = stem.lower() if known else stem.title() if stem.isupper() and stem not in self._lexicon else stem
        return [stem, clitic[0].lower()] if clitic else [stem]


def _weight(token: str, tag: str) -> float:
    if token.lower() in _STOP_WORDS:
        return STOP_WORD
    if tag.startswith("NN"):
        return PROPER_NOUN if tag.startswith("NNP") else COMMON_NOUN
    return CONTENT_WORD if tag.startswith(_CONTENT_TAGS) else STOP_WORD
