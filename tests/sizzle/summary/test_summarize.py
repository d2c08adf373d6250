import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.sounds import cut_depths_s, features_of, track_of
from tests.speech import timit_recordings

from sizzle.media.sound import Sound
from sizzle.stretches import Stretches
from sizzle.summary.settings import SummarySettings
from sizzle.summary.summarize import summarize
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import frames_before

RATES = SummarySettings(summary_rates=(2, 5, 10))


def narration(seed, duration_s, pause_s):
    """Loudness and timed words of sentences over quiet music. Each word is written as its number."""
    rng = np.random.default_rng(seed)
    sone = np.repeat(rng.gamma(2, 2, frames_before(duration_s) // 20 + 1), 20)[: frames_before(duration_s)]
    timed, time_s = [], 0.0
    while (end_s := time_s + rng.uniform(0.06, 0.7)) < duration_s:
        closes = rng.random() < 0.12
        timed.append((f"{len(timed)}{'.' if closes else ''} ", time_s, end_s))
        sone[frames_before(time_s) : frames_before(end_s)] += rng.gamma(4, 5)
        time_s = end_s + closes * rng.uniform(0, pause_s)
    return sone, timed


def length_s(summary):
    return sum(segment.end_s - segment.start_s for segment in summary.segments)


def cut_words(summary, timed):
    cuts = [time_s for segment in summary.segments for time_s in (segment.start_s, segment.end_s)]
    return [word for word, start_s, end_s in timed if any(start_s < cut < end_s for cut in cuts)]


@given(st.integers(0, 10**6), st.floats(60, 200), st.sampled_from([0, 0.3, 3]), st.sampled_from(["phrases", "words"]))
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
def test_a_summary_has_its_length_and_cuts_no_word(words_of, perceptual_of, seed, duration_s, pause_s, boundaries):
    sone, timed = narration(seed, duration_s, pause_s)
    options = RATES.model_copy(update={"summary_boundaries": boundaries})
    summaries = summarize(perceptual_of(sone), words_of(timed), duration_s, options)
    assert [summary.rate for summary in summaries] == [2, 5, 10]
    for summary in summaries:
        assert length_s(summary) == pytest.approx(duration_s / summary.rate, rel=0.05)
        assert cut_words(summary, timed) == []
        assert all(after.start_s - before.end_s > 0.3749 for before, after in pairwise(summary.segments))
        for segment in summary.segments:
            assert 0 <= segment.start_s < segment.end_s - 0.187 and segment.end_s <= duration_s
            assert 0 < segment.score <= 1
            assert segment.text == "".join(w for w, a, b in timed if segment.start_s <= a < b <= segment.end_s).strip()


def test_without_the_correction_words_are_cut(words_of, perceptual_of):
    sone, timed = narration(0, 120, 1)
    (summary,) = summarize(perceptual_of(sone), words_of(timed), 120, SummarySettings(summary_boundaries="off"))
    assert len(cut_words(summary, timed)) > 10
    assert length_s(summary) == pytest.approx(24, rel=0.05)


def test_cuts_in_real_speech_miss_the_true_words_only_with_the_correction(test_data):
    speech, recording = SpeechSettings(speech=False), timit_recordings(test_data, count=5)[0]
    track = track_of(WordFinder(prepare(speech), speech), recording.sound, recording.cues)
    truth = Stretches(*np.transpose([(word.start_s, word.end_s) for word in recording.words]))
    options = (RATES, RATES.model_copy(update={"summary_boundaries": "off"}))
    corrected, raw = (np.mean(cut_depths_s(summarize(*track, each), truth) > 0.05) for each in options)
    assert corrected < 0.02
    assert raw > 0.3


def test_narration_is_kept_in_sentences_where_the_paper_keeps_scattered_words(words_of, perceptual_of):
    sone, timed = narration(1, 300, 1)
    closed = {}
    for boundaries in ("phrases", "words"):
        options = SummarySettings(summary_boundaries=boundaries)
        (summary,) = summarize(perceptual_of(sone), words_of(timed), 300, options)
        closed[boundaries] = np.mean([each.text.endswith(".") for each in summary.segments if each.text])
    assert closed["phrases"] > 0.7 > 0.45 > closed["words"]


@pytest.mark.parametrize("boundaries", ["phrases", "words"])
@pytest.mark.parametrize("decay_s", [0.02, 0.15])
def test_a_wordless_bang_between_two_sentences_survives(words_of, boundaries, decay_s):
    time_s = np.arange(30 * 44_100) / 44_100
    voice = 0.05 * (time_s * 130 % 1 - 0.5) * (1 + np.sin(2 * np.pi * 4 * time_s)) * (time_s % 5 < 3.5)
    bang = np.random.default_rng(0).normal(0, 0.25, len(time_s)) * np.exp(-np.abs(time_s - 14.1) / decay_s)
    sound = Sound((voice + bang * (time_s >= 14.1)).astype(np.float32), 44_100)
    timed = [("end. " if i % 10 == 6 else "word ", i / 2, i / 2 + 0.5) for i in range(60) if i % 10 < 7]
    options = SummarySettings(summary_boundaries=boundaries)
    (summary,) = summarize(features_of(sound), words_of(timed), 30, options)
    assert any(each.start_s <= 14.1 and each.end_s >= 14.1 + 2 * decay_s for each in summary.segments)


def test_the_pause_after_a_loud_last_word_is_not_chosen_alone(words_of, perceptual_of):
    sone = np.tile([10] * 180 + [60] * 20 + [0] * 200, 20)
    timed = [(f"w{'.' * (i % 20 == 9)} ", i * 0.3, i * 0.3 + 0.3) for i in range(400) if i % 20 < 10]
    (summary,) = summarize(perceptual_of(sone), words_of(timed), 120, SummarySettings())
    assert all(segment.text for segment in summary.segments)


def test_the_text_weight_decides_between_equally_loud_sentences(words_of, perceptual_of):
    timed = [(f"s{i}. ", 6 * i + 1, 6 * i + 5) for i in range(20)]
    words = words_of(timed, pos_weight=[1.0 if i == 13 else 0.2 for i in range(20)])
    perceptual = perceptual_of(np.tile([0] * 67 + [20] * 266 + [0] * 67, 20))
    options = [SummarySettings(summary_rates=(28,), summary_text_weight=weight) for weight in (0.2, 0)]
    weighted, unweighted = (summarize(perceptual, words, 120, each)[0].segments[0].text for each in options)
    assert weighted == "s13." != unweighted


def test_the_loudest_events_are_chosen(perceptual_of):
    sone = np.full(8000, 5.0)
    for index, level in enumerate([20, 60, 15, 50, 25]):
        sone[1000 + 1400 * index :][:400] = level
    (summary,) = summarize(perceptual_of(sone), None, 120, SummarySettings(summary_rates=(10,)))
    bounds = [time_s for each in summary.segments for time_s in (each.start_s, each.end_s)]
    assert bounds == pytest.approx([36, 42, 78, 84], abs=0.6)


@pytest.mark.parametrize("sone", [[12] * 6000, [0] * 3000 + [30] * 60 + [0] * 2940], ids=["steady", "one beep"])
def test_featureless_sound_gives_one_piece_of_the_right_length(perceptual_of, sone):
    for summary in summarize(perceptual_of(sone), None, 90, RATES):
        (segment,) = summary.segments
        assert length_s(summary) == pytest.approx(90 / summary.rate, rel=0.05)
        assert sum(sone[frames_before(segment.start_s) : frames_before(segment.end_s)]) >= 1800


def test_silence_has_no_summary_even_with_subtitles(words_of, perceptual_of):
    assert summarize(perceptual_of([0.01] * 6000), words_of([("hello ", 1, 2)]), 90, RATES) == []
    assert summarize(perceptual_of([]), None, 0, RATES) == []


@pytest.mark.parametrize("duration_s", [0.01, 0.25, 1, 4])
def test_very_short_sound_stays_within_its_video(words_of, perceptual_of, duration_s):
    words = words_of([("hello ", 0, duration_s)])
    summaries = summarize(perceptual_of([20] * frames_before(duration_s)), words, duration_s, RATES)
    expected = [[(0, duration_s)]] * 3 if duration_s > 0.19 else []
    assert [[(each.start_s, each.end_s) for each in summary.segments] for summary in summaries] == expected


def test_a_long_video_needs_less_memory_than_its_features_take(perceptual_of):
    perceptual = perceptual_of(np.repeat(np.random.default_rng(0).gamma(2, 8, 12_000), 40))
    tracemalloc.start()
    (summary,) = summarize(perceptual, None, 7200, SummarySettings())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < perceptual.nbytes / 2
    assert length_s(summary) == pytest.approx(1440, rel=0.01)


def test_a_long_sentence_is_kept_whole_where_the_summary_has_room_for_it(words_of, perceptual_of):
    timed = [(f"{n}{'.' if n % 24 == 23 else ',' if n % 24 == 11 else ''} ", n / 2, n / 2 + 0.5) for n in range(120)]
    sone = np.full(frames_before(60), 10.0)
    sone[frames_before(24) : frames_before(29)] = sone[frames_before(48) : frames_before(53)] = 40  # Two first halves.
    whole, split = summarize(perceptual_of(sone), words_of(timed), 60, SummarySettings(summary_rates=(5, 10)))
    assert [len(segment.text.split()) for segment in whole.segments] == [24] and whole.segments[0].text.endswith(".")
    assert [len(segment.text.split()) for segment in split.segments] == [12]
