"""A saliency model that release 0.1.0 saved with faiss gives the same confidences without it."""

import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from sizzle.errors import SizzleError
from sizzle.summary.classifier import SaliencyClassifier


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("saliency-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_gives_the_same_confidences_and_never_brings_faiss_into_torchs_process(folder):
    heard = np.load(folder / "heard.npz")
    found = SaliencyClassifier.load(folder).confidences(heard["perceptual"], None).audio
    np.testing.assert_array_equal(found, heard["confidences"])
    assert len(np.unique(found)) > 3
    assert "faiss" not in sys.modules


@pytest.mark.parametrize("kept", [0, 40, 1000, -1])
def test_an_index_that_is_cut_short_says_what_to_do(folder, kept):
    (folder / "audio.faiss").write_bytes((folder / "audio.faiss").read_bytes()[:kept])
    with pytest.raises(SizzleError, match="Train it again"):
        SaliencyClassifier.load(folder)
