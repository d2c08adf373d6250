"""The saliency classifier (Zlatintsi et al., section 4.2): one KNN for the audio and one for the words."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from sizzle.errors import SizzleError
from sizzle.summary.audio_knn import AudioKnn
from sizzle.summary.examples import SaliencyExample
from sizzle.summary.fusion import Confidences, Fusion
from sizzle.summary.settings import SummarySettings
from sizzle.summary.text_knn import TextKnn, labelled_words

FORMAT = 1
_CONFIG, _ARRAYS, _INDEX = "saliency.json", "saliency.safetensors", "audio.faiss"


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
        faiss.write_index(self.audio.index, str(folder / _INDEX))
        arrays = {"salient": self.audio.salient, "example": self.audio.example, **asdict(self.text)}
        (folder / _ARRAYS).write_bytes(save(arrays))  # `save_file` would let only its owner read it.
        config = {"format": FORMAT, "neighbours": self.neighbours, "fusion": asdict(self.fusion)}
        (folder / _CONFIG).write_text(json.dumps(config, indent=2))

    @classmethod
    def load(cls, folder: Path) -> "SaliencyClassifier":
        try:
            config = json.loads((folder / _CONFIG).read_text())
            if config["format"] != FORMAT:
                raise ValueError(f"it has format {config['format']}, and this version of Sizzle reads {FORMAT}")
            arrays = load_file(folder / _ARRAYS)
            audio = AudioKnn(faiss.read_index(str(folder / _INDEX)), arrays.pop("salient"), arrays.pop("example"))
            if audio.index.ntotal != len(audio.salient):
                raise ValueError("its files are of different models")
            return cls(audio, TextKnn(**arrays), config["neighbours"], Fusion(**config["fusion"]))
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
            raise SizzleError(
                f"The saliency model in {folder} cannot be read: {error}. Train it again with "
                "`sizzle train --task saliency`."
            ) from error
