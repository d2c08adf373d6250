"""Seeded damage to the scenes must cost no more than the damaged file."""

import numpy as np
import pytest
from tests.lakes import contents, videos
from tests.media import write_scene

FORMS = {
    "mp4": {},
    "mov": {"container_options": {"movflags": "faststart"}},
    "mkv": {},
    "ts": {},
    "avi": {"video": "mpeg4", "audio": "pcm_s16le"},
    "webm": {"video": "libvpx", "audio": "libopus", "sample_rate_hz": 48_000},
    "mp3": {"video": None, "audio": "libmp3lame"},
}


def corrupted(data, random):
    data = bytearray(data)
    start = int(
        random.choice([random.integers(len(data)), random.integers(1500), len(data) - random.integers(1, 2500)])
    )
    size = int(random.choice([1, 4, 64, 4000]))
    match random.integers(5):
        case 0:
            del data[start:]
        case 1:
            del data[start : start + size]
        case 2:
            data[start : start + size] = random.bytes(size)
        case 3:
            data[start : start + size] = bytes([random.choice([0, 255])]) * size
        case 4:
            for place in random.integers(len(data), size=30):
                data[place] ^= 1 << random.integers(8)
    return data


@pytest.mark.parametrize("count", [7, pytest.param(500, marks=pytest.mark.soak)])
def test_corrupt_files_end_with_a_cause_and_harm_no_other(job, tmp_path, count):
    write_scene(job.source / "good.mp4", 6, (3, 6))
    job.run()
    good = contents(job.lake)["clips"]
    originals = [write_scene(tmp_path / f"a.{suffix}", 4, (1, 3), **form) for suffix, form in FORMS.items()]
    for seed in range(count):
        original = originals[seed % len(originals)]
        (job.source / f"{seed}{original.suffix}").write_bytes(
            corrupted(original.read_bytes(), np.random.default_rng(seed))
        )
    (job.source / "good.mp4").touch()
    job.run()
    rows = videos(job.lake)
    assert len(rows) == count + 1 and all(row["status"] == "ok" or row["error"] for row in rows.values())
    assert not {name: row["error"] for name, row in rows.items() if "could not be processed" in (row["error"] or "")}
    assert [row for row in contents(job.lake)["clips"] if row["video_id"] == good[0]["video_id"]] == good
