import pytest
from pocketsphinx import Decoder

from sizzle.text.pronunciation import dictionary_form, pronunciations


@pytest.fixture(scope="module")
def lookup():
    return Decoder(lm=None, loglevel="FATAL").lookup_word


@pytest.mark.parametrize(
    ("word", "readings"),
    [
        ("21st", ["twenty first"]),
        ("3.5", ["three point five"]),
        ("1,000", ["one thousand"]),
        ("1984", ["one thousand nine hundred and eighty four", "nineteen eighty four"]),
        ("Café-owner", ["cafe owner"]),
    ],
)
def test_numbers_and_compounds_are_said_as_their_parts(lookup, word, readings):
    expected = [" ".join(map(lookup, reading.split())) for reading in readings]
    assert pronunciations(dictionary_form(word), lookup) == expected


def test_an_unknown_name_is_guessed_from_its_spelling(lookup):
    assert pronunciations("zorblick", lookup) == ["Z AO R B L IH K"]
