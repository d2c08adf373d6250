import numpy as np
import pyarrow as pa
import pytest

from sizzle.lake.copies.footages import MOST_SUSPECTS, Footages
from sizzle.lake.copies.signals import LOOK, Signals

CLIPS, FRAMES = 20, 4000  # A minute.


def looks(seed, variation=0.05):
    """With little variation, they are of one fixed camera whatever the seed."""
    return 0.4 + variation * np.random.default_rng(seed).standard_normal((CLIPS, 3))


def loudness(seed):
    return 10 * np.exp(0.3 * np.random.default_rng(seed).standard_normal(FRAMES // 8).repeat(8))


def reencoded(pictures, sound):
    """Quieter, 45 ms late, a little darker, and with noise."""
    random = np.random.default_rng(99)
    pictures = None if pictures is None else pictures - 0.003 + 0.0005 * random.standard_normal(pictures.shape)
    return pictures, None if sound is None else 0.7 * np.roll(sound, 3) * random.normal(1, 0.03, FRAMES)


class Library:
    """Each video is added on a night of its own, when all that is known of the others is their rows."""

    def __init__(self):
        self.rows, self.signals, self.reads = {}, {}, 0

    def add(self, name, pictures, sound, duration_s=60.0):
        visual = None if pictures is None else pa.table(dict(zip(LOOK, pictures.T, strict=True)))
        self.signals[name] = signals = Signals.of(visual, sound)
        row = {"video_id": name, "content_id": f"{name}{len(self.rows)}", "fingerprint": signals.fingerprint()}
        row |= {"duration_s": duration_s, "has_video": pictures is not None, "has_audio": sound is not None}
        self.rows[name] = row | {"footage_id": Footages(self.rows.values(), self._read).identify(row)}
        return self.rows[name]["footage_id"]

    def _read(self, video):
        self.reads += 1
        return self.signals[video["video_id"]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((looks(1), loudness(1)), (looks(1), loudness(1))),
        ((looks(1), loudness(1)), (looks(1), None)),
        ((looks(1), loudness(1)), (looks(1) - 0.1, loudness(1))),
        ((looks(1, 0), loudness(1)), (looks(1, 0), loudness(1))),
        ((looks(1), None), (looks(1), None)),
        ((None, loudness(1)), (None, loudness(1))),
    ],
    ids=["film", "muted", "darkened", "still cover", "silent", "sound alone"],
)
def test_a_reencode_has_the_footage_of_its_original(first, second):
    library = Library()

    assert library.add("first", *first) == library.add("second", *reencoded(*second), duration_s=60.05)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((looks(1), loudness(1)), (looks(2), loudness(1))),
        ((looks(1), loudness(1)), (None, loudness(1))),
        ((looks(1, 0), loudness(1)), (looks(1, 0), loudness(2))),
        ((looks(1, 0), loudness(1)), (looks(1, 0), np.append(loudness(1)[:3200], loudness(2)[3200:]))),
        ((looks(1, 0.003), None), (looks(2, 0.003), None)),
        ((looks(1, 0), np.full(FRAMES, 9.0)), (looks(2, 0), np.full(FRAMES, 9.0))),
    ],
    ids=["same music", "its soundtrack", "same cover", "another ending", "fixed camera", "still with a tone"],
)
def test_videos_that_only_have_something_in_common_stay_apart(first, second):
    library = Library()

    assert library.add("first", *first) != library.add("second", *reencoded(*second))


def test_a_copy_is_found_among_many_alike_with_a_few_reads_and_a_replaced_file_is_no_longer_one():
    library = Library()
    ids = [library.add(str(seed), looks(seed, 0.004), None) for seed in range(150)]
    library.reads = 0

    assert len(set(ids)) == 150 and library.add("copy", *reencoded(looks(70, 0.004), None)) == ids[70]
    assert library.reads <= 1 + MOST_SUSPECTS
    assert library.add("70", looks(500, 0.004), None) not in ids
