"""Settings of training and tuning."""

from pydantic import Field

from sizzle.options import Options


class TrainSettings(Options):
    workers: int = Field(1, ge=1, description="Training workers.")
