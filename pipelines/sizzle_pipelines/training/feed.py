"""Videos' arrays on their way from the lake's Parquet to a training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load, save

from sizzle.highlights.examples import CUES, Example
from sizzle.highlights.label_free import Prior
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.features import FeatureStore

Arrays = dict[str, NDArray[Any]]  # Those that a video has of `visual`, `audio`, `ratings`, `prior` and the cues.
Read = Callable[[Sequence[int]], Iterator[Arrays]]  # From positions among a feed's videos, in the same order.

VIDEOS_PER_BLOCK = 16
READERS = 2


def example_of(arrays: Arrays) -> Example:
    targets, reviewed = clip_targets(arrays["ratings"]) if "ratings" in arrays else (None, None)
    cues = {name: arrays[name] for name in CUES if name in arrays}
    return Example(arrays.get("visual"), arrays.get("audio"), targets, reviewed, arrays.get("prior"), cues)


@dataclass(frozen=True)
class Feed:
    """What a worker needs to train: no features, only where they are."""

    features: FeatureStore
    videos: Sequence[LabelledVideo]  # The training videos, then the validation videos.
    n_train: int
    make_prior: Callable[[], Prior] | None  # None where the prior and the cues are not needed, or there is no media.

    @cached_property
    def _prior(self) -> Prior | None:
        return self.make_prior() if self.make_prior else None

    def arrays(self, position: int) -> Arrays:
        video = self.videos[position]
        if self._prior:
            features = self.features.read(video.row)
            example = Example.of(features, self._prior.score(features))
        else:
            features = self.features.read(video.row, ("visual", "audio"))
            example = Example(features.visual_embeddings, features.audio_embeddings)
        ratings = video.ratings(features.clip_s) if len(video.labels) else None
        arrays = {"visual": example.visual, "audio": example.audio, "ratings": ratings, "prior": example.prior}
        return {name: array for name, array in {**arrays, **example.cues}.items() if array is not None}

    def read_here(self, positions: Sequence[int]) -> Iterator[Arrays]:
        return map(self.arrays, positions)

    def read_with_ray_data(self, positions: Sequence[int]) -> Iterator[Arrays]:
        """Ray Data reads ahead of the loop. Its tasks reserve no CPU, so the workers that wait cannot starve them.

        Each worker has a dataset of its own. Ray Train's equal split would drop videos, and their order would depend
        on the number of workers.
        """
        import ray.data

        def read(row: dict[str, Any]) -> dict[str, bytes]:
            return {"arrays": save(self.arrays(row["item"]))}

        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        # Not `ray.data.range`, whose own tasks would each wait for a CPU.
        rows = ray.data.from_items(list(positions), override_num_blocks=math.ceil(len(positions) / VIDEOS_PER_BLOCK))
        dataset = rows.map(read, num_cpus=0, compute=ray.data.TaskPoolStrategy(READERS))
        return (load(row["arrays"]) for row in dataset.iter_rows())


class Cached:
    """A `Read` that keeps as many videos as fit in `room_mb`, and reads the others each time."""

    def __init__(self, read: Read, room_mb: float) -> None:
        self._read = read
        self._held: dict[int, Arrays] = {}
        self._room_bytes = room_mb * 1e6

    def fill(self, positions: Sequence[int]) -> None:
        """Read in one go until there is no more room, since each read through Ray Data starts a process."""
        for position, _ in zip(positions, self(positions), strict=True):
            if position not in self._held:
                break

    def __call__(self, positions: Sequence[int]) -> Iterator[Arrays]:
        held = [self._held.get(position) for position in positions]
        missing = [position for position, arrays in zip(positions, held, strict=True) if arrays is None]
        fresh = self._read(missing) if missing else iter(())
        for position, arrays in zip(positions, held, strict=True):
            if arrays is None:
                arrays = next(fresh)
                if (size_bytes := sum(array.nbytes for array in arrays.values())) <= self._room_bytes:
                    self._held[position] = arrays
                    self._room_bytes -= size_bytes
            yield arrays
        next(fresh, None)  # Lets the reader finish and free what it holds.
