import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from tests.speech import LINES, find_windows, find_words, matched, planted, read_sound, say, timit_recordings

from sizzle.errors import UsageError
from sizzle.lake.schemas import TIMED_WORDS
from sizzle.media.sound import Sound
from sizzle.media.spoken import SPEECH
from sizzle.text.cues import Cue
from sizzle.text.networks import WHISPERS
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitles import read_cues
from sizzle.text.word import bare, split_words
from sizzle.text.words import WordFinder, join_windows, prepare, words_space
from sizzle.timeline import SAMPLE_RATE_HZ

FEATURES = ("pos_weight", "valence", "arousal", "dominance")


def finder_with(**settings):
    return WordFinder(prepare(SpeechSettings(**settings)), SpeechSettings(**settings))


@pytest.fixture(scope="module")
def finder():
    return finder_with()


def edges_s(words):
    return np.column_stack([words["start_s"], words["end_s"]]).ravel()


def text_of(words):
    return "".join(words["written"].to_pylist()).strip()


def lower_words(text):
    return [bare(word).lower() for word in split_words(text)]


def test_subtitle_words_move_to_where_they_are_said(finder):
    sound, [cue] = planted(10, winner=4.0)
    words = find_words(finder, sound, [Cue(2.5, 9.5, cue.text)])
    assert words.schema == TIMED_WORDS
    assert text_of(words) == cue.text
    assert set(words["origin"].to_pylist()) == {"subtitles"}
    assert edges_s(words)[[0, -1]] == pytest.approx([cue.start_s, cue.end_s], abs=0.08)
    rows = {row["word"]: row for row in words.to_pylist()}
    pause = sound.between(rows["winner"]["end_s"] + 0.05, rows["What"]["start_s"] - 0.05)
    assert len(pause) > 0.15 * SAMPLE_RATE_HZ and np.abs(pause).max() < 0.02


def test_english_words_have_the_four_features(finder):
    words = find_words(finder, *planted(9, crash=1.0, winner=4.5))
    rows = {row["word"]: row for row in words.to_pylist()}
    assert not any(words[name].null_count for name in FEATURES)
    assert [rows[word]["pos_weight"] for word in ("a", "terrible", "crash")] == [0.2, 0.5, 0.7]
    assert rows["terrible"]["valence"] < -0.2 < 0.2 < rows["wonderful"]["valence"]


def test_a_name_that_no_dictionary_has_does_not_stop_the_alignment(finder):
    sound, [cue] = planted(10, winner=4.0)
    exact = find_words(finder, sound, [Cue(2.5, 9.5, cue.text)])
    renamed = find_words(finder, sound, [Cue(2.5, 9.5, cue.text.replace("green", "Grïyn"))])
    assert edges_s(renamed) == pytest.approx(edges_s(exact), abs=0.08)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Please put seven yellow bananas upon my kitchen table.", True),
        ("The 12345678901234567890th café owner paid ½ of Ω, and that was that.", True),
        ("Und die grüne Kugel gewinnt. Was für ein wunderbarer Sieg!", False),
        ("緑のボールが勝ちました。", False),
    ],
    ids=["paraphrase", "oddities", "german", "japanese"],
)
def test_words_that_are_not_what_is_said_stay_within_their_cue(finder, text, english):
    sound, _ = planted(10, winner=4.0)
    words = find_words(finder, sound, [Cue(3.8, 8.0, text)])
    assert text_of(words) == text
    assert edges_s(words)[0] == 3.8 and edges_s(words)[-1] <= 8.0
    assert [words[name].null_count for name in FEATURES] == [0 if english else len(words)] * 4


@pytest.mark.parametrize("late_s", [-0.35, 0.35])
def test_a_change_of_cue_in_the_middle_of_speech_need_not_be_exact(finder, late_s):
    sound, [cue] = planted(20, winner=14.0)
    exact = find_words(finder, sound, [cue])
    change_s = exact["start_s"][4].as_py() + late_s
    halves = [Cue(1.0, change_s, "And the green ball"), Cue(change_s, 18.0, "is the winner. What a wonderful victory!")]
    assert edges_s(find_words(finder, sound, halves))[1:] == pytest.approx(edges_s(exact)[1:], abs=0.1)


def test_a_paraphrase_does_not_cost_the_next_cue_its_alignment(finder):
    sound, [_, cue] = planted(10, race=1.0, winner=4.6)
    words = find_words(finder, sound, [Cue(0.5, 4.4, "Please put seven bananas away."), Cue(4.4, 10.0, cue.text)])
    assert edges_s(words)[0] == 0.5
    assert edges_s(words)[[10, -1]] == pytest.approx([cue.start_s, cue.end_s], abs=0.08)


def test_subtitles_serve_without_sound_and_without_transcription():
    finder = finder_with(speech=False)
    assert text_of(finder.find(None, 0, 30, [Cue(1, 2, "Hello there.")])) == "Hello there."
    assert len(find_words(finder, planted(6, winner=1.0)[0])) == 0


def test_a_cue_that_outlasts_the_sound_of_its_window_keeps_every_word(finder):
    sound, cues = planted(45, crash=29.0, winner=41.0)
    text = " ".join(cue.text for cue in cues)
    words = find_words(finder, sound, [Cue(28.5, 45.0, text)])
    assert text_of(words) == text
    assert edges_s(words)[0] == pytest.approx(29.0, abs=0.08)


@pytest.mark.parametrize("subtitles", [True, False], ids=["subtitles", "transcript"])
def test_a_sentence_across_the_edge_of_a_window_is_given_once(finder, subtitles):
    sound, cues = planted(36, crash=25.0, winner=28.8)
    words = find_words(finder, sound, cues if subtitles else None)
    assert lower_words(text_of(words)) == lower_words(f"{LINES['crash']} {LINES['winner']}")
    assert edges_s(words)[[0, -1]] == pytest.approx([25.0, cues[1].end_s], abs=0.08)
    assert set(words["origin"].to_pylist()) == {"subtitles" if subtitles else "transcript"}


@pytest.mark.parametrize("subtitles", [True, False], ids=["subtitles", "transcript"])
def test_a_windows_words_do_not_depend_on_what_was_heard_before(finder, subtitles):
    noisy, noisy_cues = planted(5, race=1.0)
    noisy.samples[:] += 0.03 * np.random.default_rng(0).standard_normal(len(noisy.samples))
    find_words(finder, noisy, noisy_cues)
    sound, cues = planted(6, winner=1.0)
    cues = cues if subtitles else None
    assert find_windows(finder, sound, cues) == find_windows(finder_with(), sound, cues)


def test_speech_in_another_language_has_times_but_no_english_features():
    sound, [cue] = planted(8, winner=2.0)
    words = find_words(finder_with(speech_language="de"), sound)
    assert len(words) > 3
    assert cue.start_s - 0.5 < edges_s(words)[0] < edges_s(words)[-1] < cue.end_s + 0.5
    assert [words[name].null_count for name in FEATURES] == [len(words)] * 4


def test_sound_without_speech_gives_no_words_and_needs_no_network(tmp_path):
    finder = WordFinder(tmp_path, SpeechSettings())  # An empty folder: loading any network from it would fail.
    time_s = np.arange(20 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    chords = sum(np.sin(2 * np.pi * hz * time_s) for hz in (220, 277, 330)) * np.exp(-4 * (time_s % 0.5)) / 4
    bangs = np.random.default_rng(0).uniform(-1, 1, len(time_s)) * np.exp(-3 * (time_s % 4))
    for samples in (chords, bangs, 0 * time_s):
        assert len(find_words(finder, Sound(samples.astype(np.float32), SAMPLE_RATE_HZ))) == 0


@pytest.mark.usefixtures("finder")
def test_prepared_networks_run_without_the_libraries_that_are_slow_to_import():
    script = f"""
import sys
from tests.speech import find_words, read_sound
from sizzle.text.words import SpeechSettings, WordFinder, prepare
finder = WordFinder(prepare(SpeechSettings()), SpeechSettings())
print(len(find_words(finder, read_sound({str(SPEECH / "crash.opus")!r}))) > 0)
print(*sorted({{"torch", "transformers", "nltk", "sklearn", "scipy"}} & set(sys.modules)))
"""
    script = f"import sys; sys.path[:] = {sys.path!r}{script}"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True"]


def test_the_space_changes_with_what_changes_the_words():
    changes = [{}, {"speech": False}, {"speech_model": "small"}, {"speech_language": "de"}, {"subtitle_language": "de"}]
    assert len({words_space(SpeechSettings(**change)) for change in changes}) == len(changes)
    assert words_space(SpeechSettings(speech=False, speech_model="small")) == words_space(SpeechSettings(speech=False))


def test_an_unknown_language_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match=r"no language 'ger'.* de, "):
        prepare(SpeechSettings(speech_language="ger"))


def window(*timed):
    rows = [{"word": word, "written": word, "start_s": a, "end_s": b, "origin": "subtitles"} for word, a, b in timed]
    return pa.Table.from_pylist(rows, TIMED_WORDS)


def test_windows_join_in_order_of_time_and_overlapping_words_meet_halfway():
    words = join_windows([window(("c", 30.0, 31.0)), window(), window(("a", 1.0, 2.0), ("b", 29.0, 30.2))], 40.0)
    assert text_of(words) == "abc"
    assert edges_s(words).tolist() == [1.0, 2.0, 29.0, 30.1, 30.1, 31.0]


def test_a_cue_that_the_video_cuts_short_keeps_its_words_but_later_cues_are_dropped():
    words = join_windows([window(("a", 9.0, 10.1), ("b", 10.1, 10.5), ("c", 12.0, 13.0))], 10.0)
    assert text_of(words) == "ab"
    assert edges_s(words)[[0, -1]].tolist() == [9.0, 10.0]


def test_joined_words_always_take_turns_inside_the_video():
    rng = np.random.default_rng(0)
    for _ in range(200):
        duration_s = rng.uniform(0.5, 4)
        starts_s = np.sort(rng.uniform(-0.1, duration_s, rng.integers(1, 40)))
        timed = [("a", start_s, start_s + rng.choice([0, 0.004, 0.3, 2])) for start_s in starts_s]
        words = join_windows([window(*timed[5:]), window(*timed[:5])], duration_s)
        steps_s = np.diff([0, *edges_s(words), duration_s])
        assert len(words) == len(timed)
        assert steps_s.min() >= 0 and steps_s[1::2].min() > 0.009


def test_word_boundaries_agree_with_timit(finder, test_data):
    recording = timit_recordings(test_data, count=6)[0]
    words = find_words(finder, recording.sound, recording.cues)
    _, errors_s = matched(words, recording.words)
    assert text_of(words) == " ".join(cue.text for cue in recording.cues)
    assert np.median(errors_s) <= 0.02
    assert np.mean(errors_s <= 0.05) >= 0.85


def test_narration_over_music_is_transcribed(finder, test_data):
    sound = read_sound(test_data / "videos/wannaworktogether.mp4")
    text = text_of(find_words(finder, Sound(sound.between(0, 25), SAMPLE_RATE_HZ)))
    assert "when you share your creativity" in text.lower()


def test_a_battle_gets_no_invented_words(finder, test_data):
    assert len(find_words(finder, read_sound(test_data / "videos/tears_of_steel_battle.webm"))) == 0


def test_fast_dialogue_is_aligned_across_cues_that_are_timed_by_eye(finder, test_data):
    sound = read_sound(test_data / "videos/friday.mp4")
    cues = read_cues((test_data / "videos/friday.vtt").read_bytes(), "friday.vtt")
    aligned, heard = (
        {row["word"]: row["start_s"] for row in find_words(finder, sound, given).to_pylist()} for given in (cues, None)
    )
    assert [aligned[word] for word in ("bad", "stolen")] == pytest.approx([heard["bad"], heard["stolen"]], abs=0.03)


def test_a_recording_that_changes_language_within_a_window_keeps_both(finder, test_data):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    german = say("Guten Tag, meine Damen und Herren. Heute sprechen wir über die Geschichte unserer Stadt.", "de")
    english = read_sound(test_data / "speech/lecture.webm").between(97.5, 111)  # Whisper takes this accent for Dutch.
    words = find_words(
        finder, Sound(np.concatenate([english, np.zeros(SAMPLE_RATE_HZ // 3, "f"), german.samples]), SAMPLE_RATE_HZ)
    )
    assert "can never come back" in text_of(words) and "Damen und Herren" in text_of(words)
    assert [row["valence"] is not None for row in words.to_pylist()] == [
        row["start_s"] < 13.5 for row in words.to_pylist()
    ]


def test_a_folder_can_hold_the_whisper_and_is_known_by_its_content(tmp_path):
    published = WHISPERS["tiny"].pull()
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        for file in published.iterdir():
            (tmp_path / name / file.name).symlink_to(file.resolve())
    here, there = (SpeechSettings(speech_model=tmp_path / name) for name in ("here", "there"))
    assert words_space(here) == words_space(there) != words_space(SpeechSettings(speech_model="tiny"))
    assert "terrible crash" in text_of(find_words(WordFinder(prepare(here), here), planted(5, crash=1.0)[0]))
    (tmp_path / "there/tokenizer.json").unlink()
    with pytest.raises(UsageError, match=r"lacks tokenizer\.json"):
        words_space(there)
    with pytest.raises(ValueError, match="tiny, base, small"):
        SpeechSettings(speech_model="bse")
