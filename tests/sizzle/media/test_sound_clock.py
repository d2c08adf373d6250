"""However its packets are stamped, unbroken sound stays unbroken, and only true gaps are silence."""

import av
import numpy as np
import pytest
from tests.recordings import RATE, Track, heard, likeness, music, write_tracks
from tests.sizzle.media.test_decoding import decode

from sizzle.media.windows import Span
from sizzle.render.reel import write_video_reel

LENGTH_S = 66


def at(stamp):
    """Packets are stored in order, so no stamp comes before the last."""

    def restamp(packets):
        times_s = np.maximum.accumulate(stamp(np.array([time_s for time_s, _ in packets])))
        return list(zip(times_s, [data for _, data in packets], strict=True))

    return restamp


def late(times_s, most_s):
    return times_s + np.random.default_rng(1).uniform(0, most_s, len(times_s)) * (times_s > 0)


def in_bursts(times_s):
    return np.ceil(times_s / 0.5) * 0.5


UNEVEN = {
    "jitter": at(lambda t: late(t, 0.09)),
    "bursts": at(in_bursts),
    "long bursts": at(lambda t: np.ceil(t / 3.3) * 3.3),
    "whole seconds": at(np.floor),
    "every stamp twice": at(lambda t: t[np.arange(len(t)) // 2 * 2]),
    "stalls that catch up": at(lambda t: np.select([(t > 5) & (t < 7), (t > 33) & (t < 40)], [7, 40], t)),
    "packets stored twice": lambda packets: [each for n, each in enumerate(packets) for _ in range(1 + (n % 9 == 4))],
    "stamps out of order": lambda packets: [(t + (n % 7 == 3) * 0.3, data) for n, (t, data) in enumerate(packets)],
    "empty packets": lambda packets: [
        each for n, (t, data) in enumerate(packets) for each in [(t, data), *[(t + 0.01, b"")] * (n % 3 == 0)]
    ],
}


def error(samples, start_s, expected):
    """The largest, at the best shift within a millisecond, to which Matroska rounds its stamps."""
    firsts = round(start_s * RATE) + np.arange(-44, 45)
    first = min(firsts[firsts >= 0], key=lambda at: np.abs(samples[:500] - expected[at : at + 500]).sum())
    return np.abs(samples - expected[first : first + len(samples)]).max()


@pytest.mark.parametrize("kind", UNEVEN)
def test_uneven_stamps_give_the_very_samples_in_any_span(tmp_path, kind):
    path = write_tracks(tmp_path / "a.mkv", music(LENGTH_S), restamp=UNEVEN[kind])
    _, windows = decode(path)
    assert len(windows) == 3 and not any(window.damage for window in windows)
    for window in windows:
        start_s, end_s = window.start_s + 0.01, min(window.sound.end_s, LENGTH_S - 1)
        assert error(window.sound.between(start_s, end_s), start_s, music(LENGTH_S)) < 1e-3
    (alone,) = decode(path, Span(1, 2))[1]
    assert np.array_equal(alone.sound.samples, windows[1].sound.samples)


@pytest.mark.parametrize("name", ["a.mp4", "a.flv", "a.ts"])
def test_compressed_sound_in_bursts_is_what_its_decoder_gives(tmp_path, name):
    even = write_tracks(tmp_path / "even.mp4", Track(music(8), "aac"))
    path = write_tracks(tmp_path / name, Track(music(8), "aac"), restamp=at(in_bursts))
    assert error(heard(path, 0.5, 7.5), 0.5, heard(even, 0, 8)) < 1e-3


@pytest.mark.parametrize("filler", [b"", b"\x12\x08"])
def test_packets_that_hold_no_sound_are_no_damage(tmp_path, filler):
    def padded(packets):
        return [each for time_s, data in packets for each in [(time_s, filler), (time_s + 0.01, data)]]

    even = write_tracks(tmp_path / "even.mkv", Track(music(4), "aac"))
    media, (window,) = decode(write_tracks(tmp_path / "a.mkv", Track(music(4), "aac"), restamp=padded))
    assert not media.damage and not window.damage
    assert window.sound.between(0.5, 3.5).std() == pytest.approx(heard(even, 0.5, 3.5).std(), rel=0.02)


@pytest.mark.parametrize(("stamp", "lost_s"), [(lambda t: t, 0.1), (lambda t: late(t, 0.09), 0.5), (in_bursts, 2)])
def test_a_true_gap_among_uneven_stamps_is_silence_and_what_follows_is_on_time(tmp_path, stamp, lost_s):
    def with_loss(packets):
        stamped = zip(packets, at(stamp)(packets), strict=True)
        return [packet for (time_s, _), packet in stamped if not 12 <= time_s < 12 + lost_s]

    samples = heard(write_tracks(tmp_path / "a.mkv", music(LENGTH_S)[: 24 * RATE], restamp=with_loss), 0, 23)
    silent_s = np.flatnonzero(samples == 0) / RATE
    assert len(silent_s) / RATE == pytest.approx(lost_s, abs=0.05)
    for start_s, end_s in [(0.01, 11.9), (12.1 + lost_s, 23)]:
        assert error(samples[round(start_s * RATE) : round(end_s * RATE)], start_s, music(LENGTH_S)) < 1e-3


@pytest.mark.parametrize("pace", [0.97, 1.004, 48_000 / RATE])
def test_sound_keeps_to_the_clock_without_gaps_where_its_rate_is_off(tmp_path, pace):
    samples, clicks_s = np.full(LENGTH_S * RATE, 0.1), np.arange(2, 60, 4)
    samples[clicks_s * RATE] = 1
    _, windows = decode(write_tracks(tmp_path / "a.mkv", samples, restamp=at(lambda t: late(t, 0.03) * pace)))
    played = np.concatenate([each.sound.between(each.start_s, each.end_s) for each in windows])
    found = np.flatnonzero(played > 0.4)
    assert found[np.diff(found, prepend=0) > 9] / RATE == pytest.approx(clicks_s * pace, abs=0.03)
    assert np.count_nonzero(played[RATE : 60 * RATE] == 0) == 0


def test_one_wild_stamp_costs_nothing(tmp_path):
    def wild(packets):
        return [(time_s + 15 * (n == 40), data) for n, (time_s, data) in enumerate(packets)]

    assert error(heard(write_tracks(tmp_path / "a.mkv", music(8), restamp=wild), 1, 4), 1, music(8)) < 1e-3


def test_sound_that_other_sound_hides_is_damage(tmp_path):
    def set_back(packets):
        return [(time_s - 1.5 * (time_s > 4), data) for time_s, data in packets]

    (window,) = decode(write_tracks(tmp_path / "a.mkv", music(8), restamp=set_back))[1]
    assert "near 2.5 s: some sound has the same timestamps" in window.damage


def test_a_long_stretch_that_cannot_be_decoded_is_damage_in_every_window(tmp_path):
    def spoilt(packets):
        return [(time_s, data if time_s < 20 else b"\xff" * 40) for time_s, data in packets]

    path = write_tracks(tmp_path / "a.mkv", Track(music(LENGTH_S)[: 40 * 8000], "aac", rate_hz=8000), restamp=spoilt)
    assert ["sound cannot be decoded" in window.damage for window in decode(path)[1]] == [True, True]


def test_a_reel_of_sound_in_bursts_is_unbroken(tmp_path, monkeypatch):
    monkeypatch.setattr("sizzle.render.reel.BATCH_S", 1)
    with write_tracks(tmp_path / "a.mkv", music(LENGTH_S), restamp=at(in_bursts)).open("rb") as file:
        write_video_reel(tmp_path / "reel.mp4", file, [(40, 43)])
    with av.open(tmp_path / "reel.mp4") as reel:
        played = np.concatenate([frame.to_ndarray()[0] for frame in reel.decode(audio=0)])
    assert likeness(played[: 3 * RATE], music(LENGTH_S)[40 * RATE : 43 * RATE]) > 0.98
