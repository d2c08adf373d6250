"""Time and memory of `sizzle run` on 18 minutes and on three hours, the last cut's place, and rescoring."""

import json
import subprocess

import numpy as np
from benchmarks.measuring import SIZZLE, fresh_folder, measure, prepare
from benchmarks.media_sets import media_s, media_set
from scipy.signal import correlate

from sizzle.lake.lake import Lake

FLAGS = ("--visual-encoder", "resnet18", "--audio-encoder", "whisper", "--no-speech")
RATE_HZ = 8000


def heard(path, start_s, length_s):
    command = ["ffmpeg", "-v", "error", "-ss", str(start_s), "-t", str(length_s), "-i", str(path)]
    done = subprocess.run([*command, *f"-vn -ac 1 -ar {RATE_HZ} -f f32le -".split()], capture_output=True, check=True)
    return np.frombuffer(done.stdout, np.float32)


def last_cut(lake, video):
    """The start of the last segment of a second or more, and how far it lies from what ffmpeg plays at that time."""
    segments = Lake(lake).read("summary_segments").sort_by("start_s").to_pylist()
    lengths_s = np.array([row["end_s"] - row["start_s"] for row in segments])
    last = segments[index := np.flatnonzero(lengths_s >= 1)[-1]]
    rendered = heard(last["summary_uri"], lengths_s[:index].sum(), 1)
    around = np.pad(heard(video, last["start_s"] - 1, 3), (0, RATE_HZ))  # The sound may end within it.
    lag = correlate(around, rendered, "valid").argmax()
    return last["start_s"], lag / RATE_HZ - 1


def rescoring(lake):
    """`sizzle score` with a new highlight model. A few more videos are added, as training needs them."""
    measure(*SIZZLE, "run", *sorted(media_set("200-short").iterdir())[:8], "--lake", lake, *FLAGS)
    measure(*SIZZLE, "train", "--recipe", "self-supervised", "--lake", lake)
    return measure(*SIZZLE, "score", "--model", "latest", "--lake", lake, cores=1)


def main():
    prepare(*FLAGS)
    for name in ("one-long", "three-hours"):
        source, lake = media_set(name), fresh_folder(name)
        took = measure(*SIZZLE, "run", source, "--lake", lake, "--json", *FLAGS)
        cpu_s, (cut_s, error_s) = sum(json.loads(took.out)["worker_cpu_s"].values()), last_cut(lake, source / "000.mp4")
        cost = f"{took.wall_s:.0f} s, {cpu_s:.0f} s of workers' CPU, {took.peak_gb:.2f} GB"
        print(f"{media_s(name)} s: {cost}; the cut at {cut_s:.0f} s is {1000 * error_s:+.0f} ms off", flush=True)
    took = rescoring(lake)
    print(f"Rescoring on one core: {took.wall_s:.1f} s, {media_s(name) / took.wall_s:.0f}× real time")


if __name__ == "__main__":
    main()
