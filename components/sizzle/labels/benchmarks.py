"""TVSum and YouTube Highlights, as the UMT release (Liu et al., 2022) lays them out: features and labels, no media."""

import ast
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sizzle.errors import UsageError
from sizzle.textfile import decode_text

T = TypeVar("T")

# YouTube's clips are about 100 frames long and overlap by half, so one begins every 50 frames, mostly at 30 a second.
CLIP_S = {"tvsum": 2.0, "youtube": 50 / 30}
SPARE_ROWS = 2  # A video's features and labels may differ in length by this much. All are cut to the shortest.
_SPLITS = {"train": "train", "val": "test"}  # The published figures are of `val`, so nothing may be chosen on it.


class _TVSumEntry(BaseModel):
    domain: str
    anno: list[Annotated[list[Annotated[float, Field(ge=1, le=5)]], Field(min_length=20, max_length=20)]]

    @property
    def ratings(self) -> NDArray[np.float64]:
        return (np.array(self.anno).reshape(-1, 20).T - 1) / 4


class _YouTubeEntry(BaseModel):
    domain: str
    match: list[Annotated[float, Field(allow_inf_nan=False)]]

    @property
    def ratings(self) -> NDArray[np.float64]:
        return (np.array([self.match]) > 0).astype(float)


@dataclass(frozen=True, eq=False)
class BenchmarkVideo:
    name: str
    category: str
    split: str | None
    visual: NDArray[np.float32]  # (clips, features): I3D on colour, then on optical flow
    audio: NDArray[np.float32]  # (clips, features)
    ratings: NDArray[np.float64]  # (annotators, clips) from 0 to 1

    def content_id(self) -> str:
        return hashlib.sha256(self.name.encode() + self.visual.tobytes() + self.audio.tobytes()).hexdigest()[:24]

    def labels(self, clip_s: float) -> Iterator[dict[str, Any]]:
        """Rows of the label table: each annotator reviewed it all, and a run of equal ratings is one label."""
        video = {"content_id": self.content_id(), "name": self.name, "category": self.category, "split": self.split}
        for number, rating in enumerate(self.ratings, 1):
            own = video | {"annotator": f"{number:02}" if len(self.ratings) > 1 else None}
            yield own | {"kind": "reviewed", "start_s": 0.0, "end_s": len(rating) * clip_s}
            changes = [0, *(np.flatnonzero(np.diff(rating)) + 1).tolist(), len(rating)]
            for first, after in itertools.pairwise(changes):
                if score := float(rating[first]):
                    yield own | {
                        "kind": "highlight",
                        "start_s": first * clip_s,
                        "end_s": after * clip_s,
                        "score": score,
                    }


@dataclass(frozen=True)
class BenchmarkSet:
    name: str
    folder: Path
    videos: list[BenchmarkVideo]
    left_out: dict[str, list[str]]  # The ids, by the reason.


def read_benchmark(name: str, folder: Path, splits_file: Path | None = None) -> BenchmarkSet:
    """The set `name` in `folder` or in `folder/name`. It is checked whole, and held in memory."""
    folder = folder.expanduser().absolute()
    if (folder / name / f"{name}_anno.json").exists():
        folder /= name
    kind: Any = dict[str, _TVSumEntry] if name == "tvsum" else dict[str, _YouTubeEntry]
    entries: dict[str, _TVSumEntry | _YouTubeEntry] = _parsed(folder / f"{name}_anno.json", TypeAdapter(kind))
    splits = _splits(name, folder, splits_file)
    videos, left_out = [], dict[str, list[str]]()
    for key in sorted(entries.keys() | splits.keys()):
        files = [f"video_features/{key}_rgb.npy", f"video_features/{key}_opt.npy", f"audio_features/{key}.npy"]
        if key not in entries:
            left_out.setdefault("no labels", []).append(key)
        elif name == "youtube" and key not in splits:
            left_out.setdefault("in no split", []).append(key)
        elif not all((folder / file).exists() for file in files):
            left_out.setdefault("a feature file is missing", []).append(key)
        else:
            videos.append(_video(key, entries[key], splits.get(key), [_features(folder / file) for file in files]))
    if not videos:
        raise UsageError(f"No video in {folder} has labels, a split, and files in video_features/ and audio_features/.")
    by_widths = {(video.visual.shape[1], video.audio.shape[1]): video.name for video in videos}
    if len(by_widths) > 1:
        found = ", ".join(f"{key} has {visual} and {audio}" for (visual, audio), key in by_widths.items())
        raise UsageError(f"Every video must have as many visual and audio features as the others, but {found}.")
    return BenchmarkSet(name, folder, videos, left_out)


def _video(
    name: str, entry: _TVSumEntry | _YouTubeEntry, split: str | None, features: list[NDArray[np.float32]]
) -> BenchmarkVideo:
    ratings = entry.ratings
    lengths = [*map(len, features), ratings.shape[1]]
    if not min(lengths) or max(lengths) - min(lengths) > SPARE_ROWS:
        raise UsageError(f"The colour, flow and audio features and the labels of {name} have {lengths} clips.")
    colour, flow, audio = (rows[: min(lengths)] for rows in features)
    return BenchmarkVideo(name, entry.domain, split, np.hstack([colour, flow]), audio, ratings[:, : min(lengths)])


def _features(path: Path) -> NDArray[np.float32]:
    try:
        with path.open("rb") as file:
            rows = np.lib.format.read_array(file).astype(np.float32)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path} as a NumPy array: {error}. Download or unpack it again.") from error
    if rows.ndim != 2 or not rows.shape[1] or not np.isfinite(rows).all():
        raise UsageError(f"{path} must hold clips × features of finite numbers. Its shape is {rows.shape}.")
    return rows


def _splits(name: str, folder: Path, given: Path | None) -> dict[str, str]:
    """Each id's split. TVSum is benchmarked by cross-validation, so it can do without."""
    path = given or folder / "splits.json"
    if not given and not path.exists():
        if name == "tvsum":
            return {}
        raise UsageError(
            f"{folder} has no splits.json. UMT keeps its splits in code: pass its datasets/utils/static.py as --splits."
        )
    shape = TypeAdapter(dict[str, dict[Literal["train", "val"], list[str]]])
    splits: dict[str, str] = {}
    for category in _parsed(path, shape, f"{name.upper()}_SPLITS").values():
        for split, keys in category.items():
            for key in keys:
                if splits.setdefault(key, _SPLITS[split]) != _SPLITS[split]:
                    raise UsageError(f"{path} has {key} in both train and val.")
    return splits


def _parsed(path: Path, shape: TypeAdapter[T], variable: str = "") -> T:
    """A JSON file, or the literal that a Python file assigns to `variable`. The Python is never run."""
    try:
        text = decode_text(path.expanduser().read_bytes(), str(path))
        if path.suffix != ".py":
            return shape.validate_json(text)
        for node in ast.parse(text).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == variable:
                return shape.validate_python(ast.literal_eval(node.value))
        raise UsageError(f"{path} does not define {variable}.")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part!r}]" for part in first["loc"])
        raise UsageError(f"{path}{where} is not as in the UMT release: {first['msg']}.") from None
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} does not give {variable} as a plain dictionary: {error}.") from error
