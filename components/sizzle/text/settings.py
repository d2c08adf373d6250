"""Settings of the words."""

from pathlib import Path

from pydantic import Field, field_validator

from sizzle.options import Options

LANGUAGE_CODE = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4})?$"
WHISPER_SIZES = ("tiny", "base", "small", "medium", "large-v3-turbo")


class SpeechSettings(Options):
    speech: bool = Field(True, description="Transcribe videos that have no subtitles.")
    speech_model: str = Field(
        "base", description=f"The Whisper that transcribes: {', '.join(WHISPER_SIZES)}, or a folder that holds one."
    )
    speech_language: str | None = Field(
        None, pattern=r"^[a-z]{2,3}$", description="The spoken language, such as `de`. Detected if not given."
    )
    subtitle_language: str = Field(
        "en", pattern=LANGUAGE_CODE, description="The language to prefer where a video has several subtitles."
    )
    affect_model: Path | None = Field(
        None, description="A file from `sizzle affect fit`, to rate words in place of the bundled model."
    )

    @field_validator("speech_model", mode="before")
    @classmethod
    def _size_or_folder(cls, model: object) -> object:
        if not isinstance(model, str | Path) or model in WHISPER_SIZES:
            return model
        if not model or not ((folder := Path(model).expanduser()).is_absolute() or folder.is_dir()):
            raise ValueError(f"give one of {', '.join(WHISPER_SIZES)}, or a folder")
        return str(folder.absolute())

    @field_validator("affect_model")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        """The lake remembers settings, and the next command may run in another folder."""
        return path and path.expanduser().absolute()
