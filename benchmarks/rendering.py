"""Previews and reels beside the release's. Both render the highlights of one lake, which the release made."""

import shutil
from functools import partial
from pathlib import Path

import av
from benchmarks.commands import write_inputs
from benchmarks.measuring import SIZZLE, WHISPER, measure
from benchmarks.media_sets import ROOT, fresh_folder, media_set
from benchmarks.parts import run_parts
from benchmarks.release import variables_of


def released_lake(name: str) -> Path:
    """Made once, as it takes minutes."""
    if not (lake := ROOT / "lakes" / f"released-{name}").exists():
        videos = write_inputs(fresh_folder("rendered"), large=True)[0] if name == "mixed" else media_set(name)
        draft = fresh_folder("released-lake")
        measure(*SIZZLE, "run", videos, "--lake", draft, *WHISPER, variables=variables_of())
        shutil.move(draft, lake)
    return lake


def length_s(file: Path) -> float:
    with av.open(file) as container:
        return container.duration / av.time_base


def compare(name: str) -> None:
    for way, variables in {"release": variables_of(), "sizzle": {}}.items():
        lake = shutil.copytree(released_lake(name), (folder := fresh_folder("rendering")) / "lake")
        reels = "export", "--format", "reel", "--out", folder / "reels"
        for kind, arguments, out in (("previews", ["report"], lake / "report"), ("reels", reels, folder / "reels")):
            took, files = measure(*SIZZLE, *arguments, "--lake", lake, variables=variables), list(out.rglob("*.mp4"))
            held_s, size_mb = sum(map(length_s, files)), sum(file.stat().st_size for file in files) / 1e6
            each_ms = 1000 * took.wall_s / held_s
            print(f"{way}, {kind}: {took}; {held_s:.0f} s in {size_mb:.0f} MB; {each_ms:.0f} ms a second", flush=True)


def main(arguments: list[str]) -> None:
    run_parts("rendering", {name: partial(compare, name) for name in ("mixed", "1080p-short")}, arguments)
