import numpy as np
import pytest

from sizzle.errors import UsageError
from sizzle.text.affect import BUNDLED_MODEL, read_affect_model
from sizzle.text.affect_fit import fit_pretrained, fit_seed_model, held_out_correlation
from sizzle.text.context_vectors import context_vectors
from sizzle.text.lexicon import read_lexicon
from sizzle.text.networks import converted_word_vectors
from sizzle.text.vectors import PretrainedVectors

ROWS = "".join(f"word{n},{1 + n % 9},{1.5 + n % 7},{9 - n % 8}\n" for n in range(24))
LEXICON = "word,valence,arousal,dominance\n" + ROWS


@pytest.fixture(scope="module")
def vectors():
    return PretrainedVectors(converted_word_vectors())


def unit_vectors(count, width):
    vectors = np.random.default_rng(0).standard_normal((count, width))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_bundled_model_orders_plain_and_rare_words_as_people_do(vectors):
    words = ["delightful", "gruesome", "exhilarating", "drowsy", "triumphant", "helpless"]
    valence, arousal, dominance = read_affect_model(BUNDLED_MODEL).rate(words, vectors).T
    assert valence[0] > 0.3 and valence[1] < -0.3
    assert arousal[2] > arousal[3] + 0.2
    assert dominance[4] > dominance[5] + 0.2


def test_a_words_vector_does_not_depend_on_the_words_beside_it(vectors):
    together = vectors(["antidisestablishmentarianism", "cat", "東", "dog"])
    np.testing.assert_allclose(together[1], vectors(["cat"])[0], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)


def test_the_fitted_model_is_eq_4_and_recovers_planted_ratings():
    vectors = unit_vectors(300, 12)
    ratings = 0.1 + 0.8 * vectors[:, 0]
    model = fit_seed_model(vectors[:250], ratings[:250], seed_count=40)
    seeds = list(zip(model.weights, model.seed_ratings, model.seed_vectors, strict=True))
    eq_4 = [model.intercept + sum(weight * u * (seed @ word) for weight, u, seed in seeds) for word in vectors[250:]]
    assert len(seeds) == 40
    np.testing.assert_allclose(model.rate(vectors[250:]), eq_4, atol=1e-9)
    np.testing.assert_allclose(eq_4, ratings[250:], atol=0.01)


def test_ratings_that_can_only_be_memorised_get_no_held_out_score():
    ratings = np.random.default_rng(1).uniform(-1, 1, 200)
    assert held_out_correlation(unit_vectors(200, 300), ratings) < 0.2


def test_context_vectors_are_binary_and_stay_within_a_sentence():
    sentences = [["a", "cat", "sat"], ["a", "cat", "sat"], ["a", "dog", "ran"], ["the", "end"]]
    context = context_vectors(sentences)
    cosine = (context.vectors @ context.vectors.T).toarray()
    cat, dog, ran, the, sat = (context.rows[word] for word in ("cat", "dog", "ran", "the", "sat"))
    assert cosine[cat, dog] == pytest.approx(1 / 2)  # {a, sat} and {a, ran}
    assert cosine[dog, the] == cosine[sat, ran] == 0
    wider = context_vectors(sentences, half_window=2).vectors
    assert (wider @ wider.T)[sat, ran] == pytest.approx(1 / 2)  # {a, cat} and {a, dog}


def lexicon_of(tmp_path, text, scale=(1, 9), encoding="utf-8"):
    (tmp_path / "norms.csv").write_text(text, encoding=encoding)
    return read_lexicon(tmp_path / "norms.csv", scale)


def test_ratings_are_scaled_and_the_senses_of_a_word_averaged(tmp_path):
    lexicon = lexicon_of(tmp_path, LEXICON + "Bank (river),9,1,5\nbank (money),5,1,3\n")
    assert lexicon.ratings[lexicon.words.index("bank")].tolist() == [0.5, -1.0, -0.25]


def test_a_lexicon_from_a_european_spreadsheet_reads_the_same(tmp_path):
    saved = "My norms\n\nWord;V.Mean.Sum;A.Mean.Sum;D.Mean.Sum\n" + ROWS.replace(",", ";").replace(".", ",")
    clean, other = lexicon_of(tmp_path, LEXICON), lexicon_of(tmp_path, saved, encoding="utf-16")
    assert (other.words, other.ratings.tolist()) == (clean.words, clean.ratings.tolist())


@pytest.mark.parametrize(
    ("extra", "scale", "message"),
    [
        ("sun,12,5,5\n", (1, 9), "line 26: the valence 12 is outside the scale"),
        ("sun,nan,5,5\n", (1, 9), "line 26: the valence nan is outside the scale"),
        ("sun,5,high,5\n", (1, 9), "line 26: the arousal 'high' is not a number"),
        ("sun,5,5,\n", (1, 9), "line 26: the dominance is blank"),
        ("", (0, 100), "all in one half of the scale"),
        ("", (9, 1), "from a lower number to a higher one"),
    ],
)
def test_a_bad_lexicon_is_refused_with_the_cause(tmp_path, extra, scale, message):
    with pytest.raises(UsageError, match=message):
        lexicon_of(tmp_path, LEXICON + extra, scale)


@pytest.mark.soak
def test_the_bundled_model_is_the_glasgow_fit_and_rates_held_out_words_well(test_data):
    fit = fit_pretrained(read_lexicon(test_data / "lexicons/glasgow_norms.csv", (1, 9)), "Glasgow Norms")
    assert fit.held_out_r["valence"] >= 0.78
    assert min(fit.held_out_r["arousal"], fit.held_out_r["dominance"]) >= 0.65
    np.testing.assert_allclose(fit.model.directions, read_affect_model(BUNDLED_MODEL).directions, atol=2e-3)
