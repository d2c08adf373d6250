"""Removing the speakers' names that subtitles put before what is said.

A meeting's display name can be anything, such as `guest laptop` or an address, and a sentence can have a colon too.
So the whole file decides: names come again, or open most cues.
"""

import re
from collections import Counter
from collections.abc import Sequence

LONGEST_NAME_WORDS = 8
_LABEL = re.compile(r"([^:：!?…。]{1,80}?) ?(?:: |：|:$)")
_FULL_STOP = re.compile(r"\w{5}\. ")  # Not that of `Dr.` or an initial.
_ENDS_A_PHRASE = re.compile(r"[.,;!?…。，！？]\W*$")
# Words that mark the start of a sentence, and not a name.
_PROSE = """a an the this that these those here here's there there's it it's that's i i'm we you he she they me us my
    our your is are was were be have has so and but or well now okay ok yes no one two three first second third next
    then last finally again also what why how look listen see remember note warning caution attention important tip
    step rule number part chapter example question answer problem reason fact news breaking update said says thing"""
_PROSE_WORDS = frozenset(_PROSE.split())


def without_speakers(texts: Sequence[str]) -> list[str]:
    """`texts` are those of all of a file's cues, each with its lines."""
    cues = [[line for line in text.split("\n") if line] for text in texts]
    if _have_names_above(cues):
        cues = [lines[1:] or lines for lines in cues]
    names = _names([lines for lines in cues if lines])

    def said(line: str) -> str:
        label = _LABEL.match(line)
        return " ".join((line[label.end() :] if label and label[1] in names else line).split())

    return ["\n".join(filter(None, map(said, lines))) for lines in cues]


def _have_names_above(cues: Sequence[Sequence[str]]) -> bool:
    """Whether nearly every cue has one of a few names as its first line. Rolling captions show a line below, too."""
    below = {lines[-1] for lines in cues if lines}
    firsts = [lines[0] for lines in cues if len(lines) > 1]
    names = Counter(each for each in firsts if each not in below and _may_be_name(each) and ":" not in each)
    are_phrases = any(_ENDS_A_PHRASE.search(name) and not name.istitle() for name in names)
    return not are_phrases and names.total() >= max(2 * len(names), 0.9 * len(firsts), 0.8 * sum(map(bool, cues)), 3)


def _names(cues: Sequence[Sequence[str]]) -> set[str]:
    labels = Counter(label for lines in cues for line in lines if (label := _label(line)))
    openers = [label for lines in cues if (label := _label(lines[0]))]
    likely = sum(labels[label] > 1 or not (_has_prose(label) or label.islower()) for label in openers)
    is_transcript = likely >= max(2, len(cues) / 2) or len(openers) == len(cues) >= 3

    def is_name(label: str, count: int) -> bool:
        if label.isupper() and (count > 1 or label.count(" ") < 2):
            return True
        if _has_prose(label):  # As in `The Smiths`.
            return count > 1 and (is_transcript or label.istitle()) and _may_be_name(label)
        return is_transcript or count > (1 if label.istitle() else 2)

    return {label for label, count in labels.items() if is_name(label, count)}


def _label(line: str) -> str | None:
    label = _LABEL.match(line)
    return (
        label[1] if label and len(label[1].split()) <= LONGEST_NAME_WORDS and not _FULL_STOP.search(label[1]) else None
    )


def _words(label: str) -> list[str]:
    """Initials and numbers are left out."""
    words = (word.strip(",.") for word in re.sub(r"(?<= )[A-Z]\b", "", label).lower().replace("’", "'").split())
    return [word for word in words if any(map(str.isalpha, word))]


def _has_prose(label: str) -> bool:
    return not _PROSE_WORDS.isdisjoint(_words(label))


def _may_be_name(label: str) -> bool:
    words = _words(label)
    return len(words) <= LONGEST_NAME_WORDS and not _PROSE_WORDS.issuperset(words)
