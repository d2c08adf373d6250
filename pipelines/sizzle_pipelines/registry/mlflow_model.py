"""What `mlflow.pyfunc.load_model` runs. MLflow stores this file with each model, so that nothing is pickled."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from mlflow.types.type_hints import TypeFromExample


class SizzleModel(PythonModel):
    """Takes one video's features. An array with no rows stands for what the video lacks."""

    def load_context(self, context: Any) -> None:
        self.task, self.folder = context.model_config["task"], Path(context.artifacts["files"])
        self.model: Any = None

    def predict(self, context: Any, model_input: TypeFromExample, params: Any = None) -> Any:
        given = {name: array for name, array in model_input.items() if len(array)}  # type: ignore[attr-defined]
        return self._score_clips(given, params or {}) if self.task == "highlights" else self._score_frames(given)

    def _score_clips(self, given: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """`params` may hold `prior` and the cues, each with a value for every clip."""
        from sizzle.highlights.examples import Example
        from sizzle.highlights.model import HighlightModel

        self.model = self.model or HighlightModel.load(self.folder)
        curves = {name: np.asarray(curve) for name, curve in params.items() if len(curve)}
        video = Example(given.get("visual"), given.get("audio"), prior=curves.pop("prior", None), cues=curves)
        return {"score": self.model.score(video).scores}

    def _score_frames(self, given: dict[str, Any]) -> dict[str, Any]:
        from sizzle.summary.classifier import SaliencyClassifier
        from sizzle.summary.text_knn import COLUMNS

        self.model = self.model or SaliencyClassifier.load(self.folder)
        words = None
        if "words" in given:
            words = pa.table(list(np.ascontiguousarray(given["words"].T)), names=["start_s", "end_s", *COLUMNS])
        return {"saliency": self.model.fusion.fuse(self.model.confidences(given["perceptual"], words))}


set_model(SizzleModel())
