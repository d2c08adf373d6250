import json

import pytest

from sizzle.errors import UsageError
from sizzle.text.cues import Cue
from sizzle.text.networks import converted_word_vectors
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare, words_space
from sizzle_pipelines.cli.main import parse

GOOD = "happy joyful lovely wonderful delightful excellent cheerful pleasant superb splendid great beautiful"
BAD = "sad awful horrible terrible dreadful miserable nasty disgusting ugly cruel painful hateful"


def fit(*arguments):
    return parse(["affect", "fit", *arguments]).run()


@pytest.fixture
def lexicon(tmp_path):
    """Valence upside down, so that no other model could give these ratings."""
    rows = [f"{word},2,7,6" for word in GOOD.split()] + [f"{word},8,3,4" for word in BAD.split()]
    (tmp_path / "norms.csv").write_text("\n".join(["word,valence,arousal,dominance", *rows]))
    return tmp_path / "norms.csv"


def valences(model, text):
    settings = SpeechSettings(speech=False, affect_model=model)
    return WordFinder(prepare(settings), settings).find(None, 0, 30, [Cue(0, 3, text)])["valence"].to_pylist()


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """The converted word vectors are shared with the other tests, but what a test prepares is not left behind."""
    vectors = converted_word_vectors()
    (tmp_path / "cache/models").mkdir(parents=True)
    (tmp_path / "cache/models" / vectors.name).symlink_to(vectors)
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))


@pytest.mark.usefixtures("own_cache")
def test_a_model_fitted_to_a_lexicon_rates_other_words_of_a_video(sizzle, lexicon, tmp_path):
    model = tmp_path / "models/affect.json"
    result = sizzle("affect", "fit", lexicon, "--out", model, "--credit", "A test", "--json").json
    assert result["words"] == 24 and result["held_out_r"]["valence"] > 0.7
    assert json.loads(model.read_text())["credit"] == "A test"
    marvellous, horrid = valences(model, "Marvellous, horrid!")
    assert marvellous < 0 < horrid
    assert words_space(SpeechSettings(affect_model=model)) != words_space(SpeechSettings())


@pytest.mark.usefixtures("own_cache")
def test_with_a_corpus_a_word_is_rated_by_the_company_it_keeps(lexicon, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text("".join(f"Truly {word} day. " for word in [*GOOD.split(), "table"]))
    (tmp_path / "corpus/b.txt").write_text("".join(f"One {word} night\n" for word in [*BAD.split(), "chair"]), "utf-16")
    fit(lexicon, "--corpus", tmp_path / "corpus", "--out", tmp_path / "affect.json")
    assert valences(tmp_path / "affect.json", "Table, chair, window.") == pytest.approx([-0.75, 0.75, 0], abs=0.02)


@pytest.mark.parametrize(("text", "used"), [("", 0), ("A happy day.", 1)])
def test_a_corpus_without_the_lexicons_words_is_refused(lexicon, tmp_path, text, used):
    (tmp_path / "corpus.txt").write_text(text)
    with pytest.raises(UsageError, match=f"uses {used} of the lexicon's words"):
        fit(lexicon, "--corpus", tmp_path / "corpus.txt", "--out", tmp_path / "affect.json")


def test_a_file_that_is_not_a_model_is_neither_overwritten_nor_used(lexicon):
    before = lexicon.read_bytes()
    with pytest.raises(UsageError, match="exists and is not an affect model"):
        fit(lexicon, "--out", lexicon)
    assert lexicon.read_bytes() == before
    with pytest.raises(UsageError, match="is not an affect model"):
        prepare(SpeechSettings(affect_model=lexicon))
