"""Mending a transcript where one hearing ends and the next begins, which may be in the middle of a sentence."""

import numpy as np
import pyarrow as pa

from sizzle.text.sentences import ends_sentence

SAME_WORD_WITHIN_S = 0.15


def mend_seams(words: pa.Table) -> pa.Table:
    """`is_seam` marks the first word of each hearing.

    A word that both hearings took is kept once. Whisper starts each hearing with a capital; inside a sentence that is
    undone, for words that the transcript also has in lower case.
    """
    said, written, starts_s, ends_s = (words[name].to_pylist() for name in ("word", "written", "start_s", "end_s"))
    known, kept = set(said), np.ones(len(words), bool)
    for index in np.flatnonzero(words["is_seam"].to_pylist()[1:]) + 1:
        lower, before = said[index].lower(), index - 1
        if lower == said[before].lower() and starts_s[index] < ends_s[before] + SAME_WORD_WITHIN_S:
            kept[before], before = False, before - 1
        if before >= 0 and not ends_sentence(written[before]) and lower in known:
            said[index], written[index] = lower, written[index].lower()
    for name, values in {"word": said, "written": written}.items():
        words = words.set_column(words.column_names.index(name), name, pa.array(values, pa.string()))
    return words.filter(kept)
