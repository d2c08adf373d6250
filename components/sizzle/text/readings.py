"""Telling what cameras, drones and dashcams write as subtitles, such as exposure, position and time, from speech."""

import re
from collections import Counter
from collections.abc import Sequence

SAMPLED_CUES = 200
LEAST_CUES, LEAST_NUMBERS = 3, 6  # Fewer cues need so many numbers, since `Lap 2` alone may well be said.
SENTENCE_WORDS = 4

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d_]+")
_LABEL = r"(?:(?<![^\W\d])[^\W\d][\w./]{0,15}(?: [^\W\d]{1,15}(?= ?[:=]))?[ :=(]{0,4})?"
_MEASUREMENT = re.compile(rf"{_LABEL}[-+]?\d[\d.,:/]*(?: ?[^\W\d]{{1,4}}(?:/\w{{1,3}})?\b)?")  # `Speed: 45 km/h`
_SETTING = re.compile(r"\b\w{1,20} ?[:=] ?\w{1,20}(?= ?[\],;|]|$)")  # `[color_md: default]`
_ENDS_SENTENCE = re.compile(r"[!?。！？]|(?<![A-Z])(?<!\.\w)\.$")


def are_readings(texts: Sequence[str]) -> bool:
    """Whether most cues have a line of readings. `texts` are those of all of a file's cues, each with its lines."""
    found = [{line: _is_reading(line) for line in text.split("\n") if line.strip()} for text in _sample(texts)]
    if len(found) >= LEAST_CUES:
        return sum(any(lines.values()) for lines in found) > max(len(found) / 2, LEAST_CUES - 1)
    return all(all(lines.values()) for lines in found) and len(_NUMBER.findall(" ".join(texts))) >= LEAST_NUMBERS


def speech_beside_readings(texts: Sequence[str]) -> list[str]:
    """Each text without its readings, if the other lines are sentences. A camera's name or a street's is none."""
    sample = _sample(texts)
    counts = Counter(line for text in sample for line in text.split("\n") if line.strip() and not _is_reading(line))
    constant = {line for line, count in counts.items() if count > max(len(sample) / 2, 1)}
    others = [line for line in counts if line not in constant]
    sentences = sum(len(_WORD.findall(line)) >= SENTENCE_WORDS and not _NUMBER.search(line) for line in others)
    if sentences <= len(others) / 3:
        return [""] * len(texts)
    return [
        "\n".join(each for each in text.split("\n") if each not in constant and not _is_reading(each)) for text in texts
    ]


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: len(texts) // SAMPLED_CUES + 1]


def _is_reading(line: str) -> bool:
    """It has more numbers than words, apart from the numbers' labels and units."""
    if not (numbers := len(_NUMBER.findall(line))) or (numbers < 5 and _ENDS_SENTENCE.search(line.strip())):
        return False
    return numbers > len(_WORD.findall(_SETTING.sub("", _MEASUREMENT.sub(" ", line))))
