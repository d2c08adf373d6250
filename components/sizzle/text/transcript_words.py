"""More exact times for transcribed English words."""

from collections.abc import Iterator, Sequence
from statistics import median

from sizzle.media.sound import Sound
from sizzle.text.alignment import Aligner
from sizzle.text.word import Word

MARGIN_S = 0.3
PHRASE_S = 4.0  # A phrase ends at the first punctuation after this long, or at a pause.
PAUSE_S = 2 * MARGIN_S
MAX_DISAGREEMENT_S = 0.3


def with_aligned_times(words: Sequence[Word], sound: Sound, aligner: Aligner) -> list[Word]:
    """Whisper's times are good to a syllable or so. Forced alignment replaces them where the two roughly agree."""
    result: list[Word] = []
    for phrase in _phrases(words):
        start_s = max(phrase[0].start_s - MARGIN_S, result[-1].end_s if result else 0.0)
        after = words[len(result) + len(phrase) :][:2]  # Or the last word would stretch over their sound.
        heard = [*phrase, *(word for word in after if word.start_s < phrase[-1].end_s + PAUSE_S)]
        aligned = aligner.align(sound, start_s, heard[-1].end_s + MARGIN_S, [word.written for word in heard])
        shifts_s = [abs(new.end_s - old.end_s) for new, old in zip(aligned, phrase, strict=False)]
        result += aligned[: len(phrase)] if aligned and median(shifts_s) <= MAX_DISAGREEMENT_S else phrase
    return result


def _phrases(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for index, word in enumerate(words):
        last = index + 1 == len(words)
        punctuated = not word.written.rstrip()[-1].isalnum() and word.end_s - words[first].start_s > PHRASE_S
        if last or punctuated or words[index + 1].start_s - word.end_s > PAUSE_S:
            yield words[first : index + 1]
            first = index + 1
