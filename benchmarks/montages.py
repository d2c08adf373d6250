"""Videos whose changes of shot are known: montages of clips, and the three labelled videos."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from benchmarks.media_sets import ROOT, made_once

MONTAGE_FPS, LABELLED_FPS = 25, 30
CLIPS_PER_MONTAGE = 100
LABELLED = {"climate": ("climate_frames", 1), "news": ("news_frames", 0), "ngc": ("ngc_out_frames", 0)}  # First number.


@dataclass(frozen=True)
class Known:
    path: Path
    fps: int
    changes: list[tuple[int, int]]  # The first and last frame at which each new shot may be said to start.


def labelled_videos(folder: Path) -> list[Known]:
    """`folder` has `dataset` and `ground` of github.com/liangchingyun/Video-Shot-Change-Detection."""
    videos = []
    for name, (frames, first) in LABELLED.items():
        pictures = (
            "-f",
            "image2",
            "-c:v",
            "mjpeg",
            "-framerate",
            LABELLED_FPS,
            "-pattern_type",
            "glob",
            "-i",
            f"{next(folder.rglob(frames))}/*.jp*g",
        )
        coding = "-vf crop=trunc(iw/2)*2:trunc(ih/2)*2 -pix_fmt yuv420p -c:v libx264 -preset veryfast -crf 20"
        labels = re.findall(r"^(\d+)(?:~(\d+))?\s*$", next(folder.rglob(f"{name}_ground.txt")).read_text(), re.M)
        changes = [(int(start) - first, int(end or start) - first) for start, end in labels]
        videos.append(
            Known(made_once(ROOT / f"labelled-shots/{name}.mp4", *pictures, *coding.split()), LABELLED_FPS, changes)
        )
    return videos


def montages(folder: Path) -> list[Known]:
    """The first 0.8 to 4 s of every AVI clip under `folder`, shuffled and joined. No keyframe is at a cut."""
    random = np.random.default_rng(0)
    clips = sorted(folder.rglob("*.avi"))
    clips = [clips[index] for index in random.permutation(len(clips))]
    found = []
    for first in range(0, len(clips), CLIPS_PER_MONTAGE):
        path, own = ROOT / f"montages-{folder.name}/montage-{first:03}.mp4", clips[first : first + CLIPS_PER_MONTAGE]
        lengths = random.integers(20, 100, len(own))
        if not (record := path.with_suffix(".json")).exists():
            record.write_text(json.dumps(_write_montage(path, own, lengths.tolist())))
        found.append(Known(path, MONTAGE_FPS, [(cut, cut) for cut in json.loads(record.read_text())]))
    return found


def _write_montage(path: Path, clips: list[Path], lengths: list[int]) -> list[int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    starts, count = [], 0
    with av.open(path, "w") as out:
        options = {"preset": "veryfast", "x264-params": "scenecut=0:keyint=infinite", "threads": "1"}
        stream = out.add_stream("libx264", MONTAGE_FPS, options, width=320, height=240, pix_fmt="yuv420p")
        for clip, length in zip(clips, lengths, strict=True):
            starts.append(count)
            with av.open(clip) as container:
                for index, frame in zip(range(length), container.decode(video=0), strict=False):
                    frame = av.VideoFrame.from_ndarray(frame.reformat(320, 240, "yuv420p").to_ndarray(), "yuv420p")
                    is_key = index == 9 and len(starts) % 2  # Inside every other clip.
                    frame.pts, frame.pict_type = count, av.video.frame.PictureType["I" if is_key else "NONE"]
                    out.mux(stream.encode(frame))
                    count += 1
        out.mux(stream.encode(None))
    return starts[1:]
