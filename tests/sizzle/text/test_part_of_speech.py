import pytest

from sizzle.text.part_of_speech import Tagger
from sizzle.text.word import split_words


@pytest.fixture(scope="module")
def tagger():
    return Tagger()


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("The dog chased Susan to London.", [0.2, 0.7, 0.5, 1.0, 0.2, 1.0]),
        ("THE DOG CHASED SUSAN TO LONDON.", [0.2, 0.7, 0.5, 1.0, 0.2, 1.0]),
        ("It was late. Dogs barked loudly.", [0.2, 0.2, 0.5, 0.7, 0.5, 0.5]),
        ("I don’t think it's John's car", [0.2, 0.2, 0.5, 0.2, 1.0, 0.7]),
        ("We met Mr. Baker and Zorblax", [0.2, 0.5, 1.0, 1.0, 0.2, 1.0]),
        ("They want to book a book", [0.2, 0.5, 0.2, 0.5, 0.2, 0.7]),
    ],
)
def test_words_get_the_papers_weights(tagger, text, weights):
    assert tagger.weights(split_words(text)) == weights
