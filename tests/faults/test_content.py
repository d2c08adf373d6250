"""Features and labels pass to a file only if all of its content is the same."""

import os
import shutil
import wave

import numpy as np
import pytest
from tests.commands import command
from tests.lakes import contents, videos

pytestmark = pytest.mark.usefixtures("without_gates")
RATE_HZ = 16_000


def write_wav(path, loud_s):
    """Silence but for one loud second. None of the seconds that the tests use holds an eighth of the way through."""
    samples = np.zeros(28 * RATE_HZ, "<i2")
    samples[loud_s * RATE_HZ :][:RATE_HZ] = np.random.default_rng(loud_s).integers(-9000, 9000, RATE_HZ)
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def loudest_s(job):
    names = {row["video_id"]: name for name, row in videos(job.lake).items()}
    clips = sorted(contents(job.lake)["clips"], key=lambda row: row["score"])
    return {names[row["video_id"]]: row["start_s"] for row in clips}


def label(job, name):
    (path := job.source.parent / "labels.csv").write_text(f"video,start_s,end_s\n{name},6,9\n")
    command("labels", "add", path, "--lake", job.lake)


def labelled(job):
    return [video["video"] for video in command("labels", "list", "--lake", job.lake, "--json").json["videos"]]


@pytest.mark.parametrize("keeps_its_date", [False, True])
def test_an_edit_under_a_new_name_is_no_rename(job, keeps_its_date):
    original = write_wav(job.source / "original.wav", 6)
    job.run()
    label(job, "original.wav")
    edited = write_wav(job.source / "edited.wav", 18)
    if keeps_its_date:
        shutil.copystat(original, edited)
    original.unlink()
    job.run(prune=True)
    assert loudest_s(job) == {"edited.wav": 18} and labelled(job) == ["original.wav"]


def test_recordings_of_one_size_that_swap_names_take_their_highlights_and_labels_along(job):
    first, second = write_wav(job.source / "a.wav", 6), write_wav(job.source / "b.wav", 18)
    job.run()
    label(job, "a.wav")
    spare = first.rename(job.source / "spare")
    second.rename(first)
    spare.rename(second)
    job.run()
    assert loudest_s(job) == {"a.wav": 18, "b.wav": 6} and labelled(job) == ["b.wav"]


def test_a_copy_and_a_file_with_a_new_date_are_not_decoded(job):
    original = write_wav(job.source / "a.wav", 6)
    job.run()
    shutil.copyfile(original, job.source / "copy.wav")
    os.utime(original)
    job.run()
    assert loudest_s(job) == {"a.wav": 6, "copy.wav": 6} and not job.decoded
