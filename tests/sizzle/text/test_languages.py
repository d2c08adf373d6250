"""What is decided when the windows of a transcript are joined."""

import pyarrow as pa
import pytest
from tests.edits import spoken, words_table

from sizzle.text.words import join_windows


def window(start_s, length_s, **versions):
    """Each version is a text and its evidence."""
    tables = []
    for language, (text, evidence) in versions.items():
        table = words_table(spoken([text], start_s))
        extra = {"turn_s": float(start_s), "turn_length_s": float(length_s), "language": language, "evidence": evidence}
        for name, value in extra.items():
            table = table.append_column(name, pa.repeat(value, len(table)))
        tables.append(table.append_column("is_seam", pa.array([not index for index in range(len(table))])))
    return pa.concat_tables(tables)


def text_of(*windows):
    return "".join(join_windows(windows, 200)["written"].to_pylist()).strip()


@pytest.mark.parametrize(
    ("length_s", "english", "expected"), [(28, -2.0, "Two."), (2, -5.0, "Two."), (28, -5.0, "Twee.")]
)
def test_language_changes_only_on_clear_and_lasting_evidence(length_s, english, expected):
    doubtful = window(30, length_s, nl=("Twee.", -1.0), en=("Two.", english))
    assert text_of(window(0, 28, en=("One.", -1.0)), doubtful, window(60, 28, en=("Three.", -1.0))) == (
        f"One. {expected} Three."
    )


def test_a_doubtful_opening_is_decided_by_the_rest_whatever_its_language():
    assert text_of(window(0, 5, en=("One.", -1.0), de=("Eins.", -2.0)), window(30, 28, de=("Zwei.", -1.0))) == (
        "Eins. Zwei."
    )


def test_a_seam_leaves_no_double_word_and_no_capital_inside_a_sentence():
    texts = {0: "We went to the", 1.7: "The hills with", 30: "Anna and Bo", 60: "And slept.", 90: "We left."}
    windows = (window(start_s, 9, en=(text, -1.0)) for start_s, text in texts.items())
    assert text_of(*windows) == "We went to the hills with Anna and Bo and slept. We left."
