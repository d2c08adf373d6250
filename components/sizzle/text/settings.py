"""Settings of the words."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from sizzle.options import Options

LANGUAGE_CODE = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4})?$"


class SpeechSettings(Options):
    speech: bool = Field(True, description="Transcribe videos that have no subtitles.")
    speech_model: Literal["tiny", "base"] = Field(
        "tiny", description="The Whisper that transcribes. `base` makes fewer mistakes at about 60% of the speed."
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

    @field_validator("affect_model")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        """The lake remembers settings, and the next command may run in another folder."""
        return path and path.expanduser().absolute()
