"""The pretrained networks behind the words, converted once to CTranslate2 so that workers need no torch."""

import shutil
from pathlib import Path

from sizzle.cache import cached_folder, digest
from sizzle.encoders.weights import Weights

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
    ]
}
WORD_VECTORS = Weights(
    "word-vectors",
    ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"),
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    repo="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)


def converted(weights: Weights, quantization: str) -> Path:
    def convert(folder: Path) -> None:
        source = weights.pull()
        from ctranslate2.converters import TransformersConverter
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        TransformersConverter(str(source)).convert(str(folder), quantization=quantization, force=True)
        shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")

    return cached_folder(f"{weights.name}-{quantization}-{digest(weights.fingerprint())}", convert)


def converted_word_vectors() -> Path:
    return converted(WORD_VECTORS, "float16")


def converted_whisper(size: str) -> Path:
    return converted(WHISPERS[size], "int8")
