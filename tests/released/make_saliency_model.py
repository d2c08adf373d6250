"""Writes saliency-1.tar.xz: a saliency model as release 0.1.0 saves it, and its confidences for some sound.

Run it from a checkout of that release, with its packages on the path: `python make_saliency_model.py OUT`.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.settings import SummarySettings

if __name__ == "__main__":
    random = np.random.default_rng(0)
    perceptual = np.ones((700, 27), np.float32)
    perceptual[:, -4:] = random.uniform(1, 20, (700, 4))
    layer = Layer(random.random(600) < 0.3, np.ones(600, bool))
    example = SaliencyExample(perceptual[:600], None, layer, layer)
    model = SaliencyClassifier.fit([example], SummarySettings(saliency_neighbours=8))
    with tempfile.TemporaryDirectory() as folder, tarfile.open(Path(sys.argv[1], "saliency-1.tar.xz"), "w:xz") as tar:
        model.save(Path(folder))
        heard = perceptual[600:]
        np.savez(Path(folder, "heard.npz"), perceptual=heard, confidences=model.confidences(heard, None).audio)
        for file in sorted(Path(folder).iterdir()):
            tar.add(file, file.name, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
