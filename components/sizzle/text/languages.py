"""Which language is spoken when. Whisper's guess flips on accents and short speech, so no guess is taken alone.

A window is transcribed in each language that it may be in. When the windows are joined, the whole video decides.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Odds = Mapping[str, float]  # The log probability of each language.
# Evidence is log probability times seconds of speech. A clear language gains about 4 a second over another.
TURN_COST = 11.0  # Of a change within a window, which only offers the change,
CHANGE_COST = 9.0  # and of one in the video.
MAIN_LANGUAGE_GAIN = 1.2  # For each second. An accent gives less than this.
NOT_OFFERED = -3.0
SHORT_TURN_S = 6.0
MOST_VERSIONS = 3
# What a window adds to its words. A turn is a stretch in one language, and a version is a transcript of it.
VERSION_COLUMNS = ("turn_s", "turn_length_s", "language", "evidence")


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)


def best_path(gains: NDArray[np.float64], change_cost: float) -> list[int]:
    """For (steps, choices), the choice at each step that gains most in all, where each change has a cost."""
    totals, came_from = np.zeros(gains.shape[1]), []
    for row in gains:
        changed = totals.max() - change_cost
        came_from.append(np.where(totals >= changed, np.arange(len(row)), totals.argmax()))
        totals = np.maximum(totals, changed) + row
    path = [int(totals.argmax())]
    for origins in came_from[:0:-1]:
        path.append(int(origins[path[-1]]))
    return path[::-1]


def turns(odds: Sequence[Odds], lengths_s: Sequence[float]) -> list[tuple[range, Odds]]:
    """Runs of pieces of speech that seem to be in one language, each with its mean odds."""
    languages = sorted(odds[0])
    gains = np.array([[each[language] for language in languages] for each in odds]) * np.array(lengths_s)[:, None]
    found, first = list[tuple[range, Odds]](), 0
    for _, run in groupby(best_path(gains, TURN_COST)):
        stop = first + len(list(run))
        means = gains[first:stop].sum(axis=0) / sum(lengths_s[first:stop])
        found.append((range(first, stop), dict(zip(languages, means.tolist(), strict=True))))
        first = stop
    return found


def worth_transcribing(odds: Odds, length_s: float) -> list[str]:
    """The languages that a turn may be in. Accented English is the most mistaken, so a slight chance of it counts."""
    ranked, is_short = sorted(odds, key=lambda language: -odds[language]), length_s < SHORT_TURN_S
    likely = [each for each in ranked if odds[each] > odds[ranked[0]] + np.log(0.03 if is_short else 0.3)]
    is_maybe_english = odds["en"] > odds[ranked[0]] + np.log(0.03) or is_short
    return list(dict.fromkeys([ranked[0], *["en"] * bool(is_maybe_english), *likely]))[:MOST_VERSIONS]


def choose_versions(words: pa.Table) -> pa.Table:
    """Of a whole video's words with `VERSION_COLUMNS`, those of one version of each turn."""
    turns_s, turn = np.unique(words["turn_s"].to_pylist(), return_inverse=True)
    languages, language = np.unique(words["language"].to_pylist(), return_inverse=True)
    lengths_s, evidence = np.zeros((len(turns_s), 1)), np.full((len(turns_s), len(languages)), -np.inf)
    lengths_s[turn, 0], evidence[turn, language] = words["turn_length_s"].to_pylist(), words["evidence"].to_pylist()
    evidence -= evidence.max(axis=1, keepdims=True)
    main = (np.maximum(evidence, NOT_OFFERED) * lengths_s).sum(axis=0).argmax()
    evidence[:, main] += MAIN_LANGUAGE_GAIN
    return words.filter(np.array(best_path(evidence * lengths_s, CHANGE_COST))[turn] == language)
