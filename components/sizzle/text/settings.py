"""Settings of the words."""

from pydantic import Field

from sizzle.options import Options


class SpeechSettings(Options):
    speech: bool = Field(True, description="Transcribe videos that have no subtitles.")
