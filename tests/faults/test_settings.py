"""No setting stays in force unseen, or is given in vain without a word."""

import json

import pytest
from tests.commands import command
from tests.lakes import QUICK_FLAGS
from tests.planted_lake import QUICK, planted_lake


class Nightly:
    """A lake with a source that holds no video, so that a run only settles its settings."""

    def __init__(self, folder):
        self.source, self.lake, self.config = folder / "videos", folder / "lake", folder / "sizzle.toml"
        self.source.mkdir()

    def run(self, *flags, config=None):
        if config is not None:
            self.config.write_text(config)
            flags = (*flags, "--config", self.config)
        return command("run", self.source, "--lake", self.lake, *QUICK_FLAGS, *flags)

    def settings(self, *arguments, expect=0):
        return command("settings", *arguments, "--lake", self.lake, expect=expect)

    def remembered(self, *keys):
        values = json.loads((self.lake / "lake.json").read_text())["settings"]
        return [values[key] for key in keys]


@pytest.fixture
def nightly(tmp_path):
    return Nightly(tmp_path)


@pytest.mark.parametrize(
    ("key", "value", "unset"),
    [("speech_language", "de", None), ("summary_median_s", 2, None), ("audio_tracks", 2, [])],
)
def test_blank_text_unsets_a_value(nightly, key, value, unset):
    flag = "--" + key.replace("_", "-")
    nightly.run(flag, value)
    assert nightly.remembered(key) != [unset]
    nightly.run(flag, "")
    assert nightly.remembered(key) == [unset]
    nightly.run(flag, value)
    nightly.run(config=f'{key} = ""')
    assert nightly.remembered(key) == [unset]


def test_blank_prompts_and_a_blank_path_are_not_stored(nightly):
    nightly.run("--visual-encoder", "xclip", "--prompts", "a goal")
    nightly.run("--visual-encoder", "xclip", "--prompts", "")
    assert nightly.remembered("prompts") == [[]]
    nightly.run("--affect-model", "")
    assert nightly.remembered("affect_model") == [None]


def test_a_value_lapses_with_its_line_only_when_the_same_file_is_given(nightly, tmp_path):
    nightly.run("--highlight-share", 0.5, config="max_highlights = 5")
    nightly.config.write_text("")
    (tmp_path / "other.toml").write_text("cpus = 1")
    nightly.run()
    nightly.run("--config", tmp_path / "other.toml")
    assert nightly.remembered("max_highlights", "highlight_share") == [5, 0.5]
    done = nightly.run(config="")
    assert nightly.remembered("max_highlights", "highlight_share") == [20, 0.5]
    assert "max_highlights = 5 is no longer in" in done.err


def test_a_deleted_line_redoes_no_features_until_the_setting_is_unset(nightly):
    nightly.run(config="clip_s = 2")
    for _ in range(2):
        assert "`sizzle settings unset clip_s`" in nightly.run(config="").err
    assert "redoes the features" in nightly.settings("unset", "clip-s").out
    command("score", "--lake", nightly.lake)  # The stored features still serve.
    assert nightly.remembered("clip_s") == [2]
    assert "clip_s" not in nightly.run(config="").err
    assert nightly.remembered("clip_s") == [3]


def test_a_lake_without_origins_keeps_its_values_and_says_so(nightly):
    nightly.run("--max-highlights", 5, "--highlight-share", 0.5)
    record = json.loads((path := nightly.lake / "lake.json").read_text())
    record.pop("setting_origins", None)
    path.write_text(json.dumps(record))
    assert "max_highlights = 5 is not in" in nightly.run(config="highlight_share = 0.5").err
    nightly.run(config="")
    assert nightly.remembered("max_highlights", "highlight_share") == [5, 0.15]


def test_the_list_shows_where_each_value_came_from(nightly, monkeypatch):
    nightly.run("--highlight-share", 0.5, config="max_highlights = 5")
    monkeypatch.setenv("SIZZLE_RAY_ADDRESS", "ray://user:hunter2@127.0.0.1:1")
    rows = {row.pop("key"): tuple(row.values()) for row in nightly.settings("list", "--json").json["settings"]}
    assert rows["highlight_share"] == (0.5, "flag", True)
    assert rows["max_highlights"] == (5, str(nightly.config), True)
    assert rows["ray_address"] == ("ray://127.0.0.1:1", "variable", False)
    assert rows["attempts"] == (3, "default", False)
    assert ["highlight_share", "0.5", "lake", "(flag)"] in map(str.split, nightly.settings("list").out.splitlines())


def test_unset_takes_all_of_its_keys_or_none(nightly):
    nightly.run("--max-highlights", 5, "--reels")
    assert "nearest is 'reels'" in nightly.settings("unset", "max_highlights", "reel", expect=2).err
    assert "does not remember cpus" in nightly.settings("unset", "max_highlights", "cpus", expect=2).err
    assert nightly.remembered("max_highlights", "reels") == [5, True]
    nightly.settings("unset", "max_highlights", "reels")
    assert nightly.remembered("max_highlights", "reels") == [20, False]


@pytest.mark.parametrize(
    ("flags", "key"),
    [
        (["--speech-model", "small"], "speech_model"),
        (["--exact", "--keyframes-only"], "keyframes_only"),
        (["--saliency-neighbours", 8], "saliency_neighbours"),
    ],
)
def test_a_run_names_a_setting_that_has_no_effect(nightly, flags, key):
    assert "no effect" not in nightly.run().err
    assert f"{key} has no effect" in nightly.run(*flags).err


def test_prompts_under_a_champion_are_named_as_having_no_effect(tmp_path, monkeypatch):
    lake = planted_lake(tmp_path / "lake")
    trained = command("train", "--recipe", "paper", "--lake", lake.uri, *QUICK, "--epochs", 1, "--summary-median-s", 1)
    command("models", "promote", "latest", "--lake", lake.uri)
    corrected = command("train", "--lake", lake.uri, "--network-share", 0, "--w-p", 2)
    features = {"visual_encoder": "xclip", "audio_encoder": "panns", "clip_s": 3, "audio_tracks": []}
    lake.update_record(settings=features | {"speech": True, "speech_model": "tiny", "subtitle_language": "en"})
    monkeypatch.setenv("SIZZLE_DRY_RUN", "true")
    score = ("score", "--lake", lake.uri, "--prompts", "a goal")
    assert "prompts has no effect on scores while highlights/1" in command(*score).err
    assert "no effect" not in command(*score, "--model", "label-free").err
    assert "no effect" not in command(*score, "--model", 2).err  # A correction starts from the prompts.
    assert "w_p has no effect while network_share is 0" in corrected.err
    assert "summary_median_s has no effect without --task saliency" in trained.err
