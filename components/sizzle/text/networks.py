"""The pretrained networks behind the words, converted once to CTranslate2 so that workers need no torch."""

import json
import shutil
from pathlib import Path

from sizzle.cache import cached_folder, digest
from sizzle.encoders.weights import Weights, remembered_sha256
from sizzle.errors import UsageError

FAST_ENCODER = "encoder.onnx"  # In the folder of a Whisper that a worker loads.
WIDEST_FAST_ENCODER = 768  # That of `small`.
_WHISPER_FILES = (
    *("model.safetensors", "config.json", "generation_config.json", "preprocessor_config.json"),
    *("tokenizer.json", "tokenizer_config.json"),
)
WHISPERS = {
    size: Weights(
        f"speech-{size}", _WHISPER_FILES, sha256, f"openai/whisper-{size}", commit, advice="Or pass --no-speech."
    )
    for size, sha256, commit in [
        (
            "base",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
            "e37978b90ca9030d5170a5c07aadb050351a65bb",
        ),
        (
            "tiny",
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
            "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        ),
        (
            "small",
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
            "973afd24965f72e36ca33b3055d56a652f456b4d",
        ),
        (
            "medium",
            "62f73550fa6db24b0c6f6c5962bd0dae80fa644e93cde9cd9c3792971b47fd28",
            "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
        ),
        (
            "large-v3-turbo",
            "542566a422ae4f3fd23f1ba11add198fca01bbf82e66e6a2857b3f608b1eb9d1",
            "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
        ),
    ]
}
WORD_VECTORS = Weights(
    "word-vectors",
    ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"),
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    repo="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)


def _convert(source: Path, folder: Path, quantization: str) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    TransformersConverter(str(source)).convert(str(folder), quantization=quantization, force=True)
    for name in ("tokenizer.json", "preprocessor_config.json"):  # The latter says how many mel bands Whisper takes.
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)


def write_fast_encoder(model: str, path: Path) -> None:
    """Nothing for a large Whisper, whose encoder would then take its memory twice."""
    from sizzle.text.encoder_graph import write_encoder_graph

    checkpoint = WHISPERS[model].pull() if model in WHISPERS else Path(model)
    if json.loads((checkpoint / "config.json").read_bytes())["d_model"] <= WIDEST_FAST_ENCODER:
        write_encoder_graph(checkpoint, path)


def converted(weights: Weights, quantization: str) -> Path:
    name = f"{weights.name}-{quantization}-{digest(weights.fingerprint())}"
    return cached_folder(name, lambda folder: _convert(weights.pull(), folder, quantization))


def converted_word_vectors() -> Path:
    return converted(WORD_VECTORS, "float16")


def converted_whisper(model: str) -> Path:
    """`model` is a size or a folder."""
    if model in WHISPERS:
        return converted(WHISPERS[model], "int8")

    def convert(folder: Path) -> None:
        try:
            _convert(Path(model), folder, "int8")
        except Exception as error:  # Each library in turn has errors of its own for files that it cannot read.
            raise UsageError(f"The Whisper in {model} cannot be loaded: {error!s:.300}") from error

    return cached_folder(f"speech-own-int8-{whisper_fingerprint(model)}", convert)


def whisper_fingerprint(model: str) -> str:
    """It follows a folder's content, and not its place."""
    if model in WHISPERS:
        return WHISPERS[model].fingerprint()
    folder = Path(model)
    tensors = sorted(folder.glob("*.safetensors"))
    others = [folder / name for name in ("config.json", "preprocessor_config.json", "tokenizer.json")]
    if missing := ["model.safetensors"] * (not tensors) + [path.name for path in others if not path.is_file()]:
        raise UsageError(f"speech_model: {folder} lacks {', '.join(missing)}. Save Whisper there with `transformers`.")
    return digest([remembered_sha256(path) for path in [*tensors, *others]])
