"""The saliency classifier (Zlatintsi et al., section 4.2): one KNN for the audio and one for the words."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from sizzle.errors import SizzleError
from sizzle.summary.audio_knn import DIMENSIONS, AudioKnn
from sizzle.summary.examples import SaliencyExample
from sizzle.summary.faiss_file import read_faiss_index
from sizzle.summary.frame_index import FrameIndex
from sizzle.summary.fusion import Confidences, Fusion
from sizzle.summary.settings import SummarySettings
from sizzle.summary.text_knn import TextKnn, labelled_words

FORMAT = 2
_CONFIG, _ARRAYS, _INDEX_OF_FORMAT_1 = "saliency.json", "saliency.safetensors", "audio.faiss"


@dataclass(frozen=True)
class SaliencyClassifier:
    """`neighbours` (k) and `fusion` do not affect the fit, so `dataclasses.replace` may change them afterwards."""

    audio: AudioKnn
    text: TextKnn
    neighbours: int
    fusion: Fusion

    @classmethod
    def fit(cls, examples: Sequence[SaliencyExample], settings: SummarySettings) -> "SaliencyClassifier":
        """The audio KNN learns the audio layer, and the text KNN the semantic layer."""
        audio = AudioKnn.fit(examples)
        text = TextKnn.fit([labelled_words(each) for each in examples])
        return cls(audio, text, settings.saliency_neighbours, Fusion().overridden_by(settings))

    def confidences(self, perceptual: NDArray[np.float32], words: pa.Table | None) -> Confidences:
        (audio,) = self.audio.confidences(perceptual, [self.neighbours])
        (text,) = self.text.confidences(words, len(perceptual), [self.neighbours])
        return Confidences(audio, text)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {
            "salient": self.audio.salient,
            "example": self.audio.example,
            **vars(self.audio.index),
            **vars(self.text),
        }
        (folder / _ARRAYS).write_bytes(save(arrays))  # `save_file` would let only its owner read it.
        config = {"format": FORMAT, "neighbours": self.neighbours, "fusion": asdict(self.fusion)}
        (folder / _CONFIG).write_text(json.dumps(config, indent=2))

    @classmethod
    def load(cls, folder: Path) -> "SaliencyClassifier":
        try:
            config = json.loads((folder / _CONFIG).read_text())
            if config["format"] not in (1, FORMAT):
                raise ValueError(f"it has format {config['format']}, and this version of Sizzle reads up to {FORMAT}")
            arrays = load_file(folder / _ARRAYS)
            if config["format"] == 1:
                index = read_faiss_index(folder / _INDEX_OF_FORMAT_1, DIMENSIONS)
            else:
                index = FrameIndex(*(arrays.pop(each.name) for each in fields(FrameIndex)))
            audio = AudioKnn(index, arrays.pop("salient"), arrays.pop("example"))
            if len(index.frames) != len(audio.salient):
                raise ValueError("its files are of different models")
            return cls(audio, TextKnn(**arrays), config["neighbours"], Fusion(**config["fusion"]))
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise SizzleError(
                f"The saliency model in {folder} cannot be read: {error}. Train it again with "
                "`sizzle train --task saliency`."
            ) from error
