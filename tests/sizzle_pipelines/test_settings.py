import pytest

from sizzle.errors import UsageError
from sizzle.lake.lake import Record
from sizzle_pipelines.settings.layers import load_settings

TEXT = '# Nächtlich\nclip_s = 2.5\nprompts = ["a café on fire", "a goal"]\n'


def test_flags_beat_variables_which_beat_the_file_and_the_lake(tmp_path, monkeypatch):
    (path := tmp_path / "sizzle.toml").write_text("max_failed = 2\nattempts = 2\nmax_highlights = 2\n")
    monkeypatch.setenv("SIZZLE_ATTEMPTS", "3")
    monkeypatch.setenv("SIZZLE_MAX_FAILED", "3")
    settings = load_settings({"max_failed": "4"}, path, Record(settings={"clip_s": 1, "max_highlights": 1}))
    assert tuple(map(settings.values().get, ("clip_s", "max_highlights", "attempts", "max_failed"))) == (1, 2, 3, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_saved_forms_give_the_same_settings(tmp_path, encoding, line_end):
    (path := tmp_path / "sizzle.toml").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert load_settings({}, path) == load_settings({"clip_s": 2.5, "prompts": ["a café on fire", "a goal"]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clips_s = 2", "nearest is 'clip_s'"),
        ("clip_s = 2,5", "point in decimals"),
        ("clip_s = nan", "clip_s"),
        ("max_failed = true", "max_failed"),
        ("[sizzle]\nclip_s = 2", "no sections"),
        ("max_runtime = '6 weeks'", "90s, 15m"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_names_its_cause(tmp_path, text, cause):
    (path := tmp_path / "sizzle.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_settings({}, path)


def test_a_variable_is_json_or_text_and_an_unknown_one_is_refused(monkeypatch):
    for name, text in {"EXCLUDE": "raw", "PROMPTS": "[]", "SPEECH_LANGUAGE": "null", "PORT_80_TCP": "x"}.items():
        monkeypatch.setenv(f"SIZZLE_{name}", text)
    settings = load_settings({}, None, Record(settings={"prompts": ["a goal"], "speech_language": "de"}))
    assert list(map(settings.values().get, ("exclude", "prompts", "speech_language"))) == [["raw"], [], None]
    monkeypatch.setenv("SIZZLE_CLIPS_S", "2")
    with pytest.raises(UsageError, match=r"SIZZLE_CLIPS_S\. The nearest is 'clip_s'"):
        load_settings({})
