"""How fast a trained model scores stored embeddings on one core.

python -m benchmarks.network_speed
"""

import time

import numpy as np
import torch

from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.training import Trainer

WIDTHS = Widths(visual=512, audio=2048)  # X-CLIP and PANN
CLIP_S = 3
REPEATS = {"30 s": (10, 50), "10 min": (200, 5), "10 h": (12_000, 1)}  # Clips, and how often they are scored.


def video(n_clips: int, seed: int = 0) -> Example:
    generator = np.random.default_rng(seed)
    visual, audio = (generator.random((n_clips, width), np.float32) for width in WIDTHS)
    return Example(visual, audio, generator.random(n_clips).round())


def main() -> None:
    torch.set_num_threads(1)
    for recipe in ("default", "paper"):
        # The time does not depend on the weights, but it does on the default recipe's memory, which this fills.
        model = Trainer(RecipeSettings(recipe=recipe), [video(256, seed) for seed in range(16)]).model()
        for name, (n_clips, repeats) in REPEATS.items():
            one, started_s = video(n_clips), time.process_time()
            for _ in range(repeats):
                model.score(one.visual, one.audio)
            print(f"{recipe}, {name}: {repeats * n_clips * CLIP_S / (time.process_time() - started_s):,.0f}× real time")


if __name__ == "__main__":
    main()
