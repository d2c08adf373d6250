"""Settings of the audio summaries."""

from typing import Annotated

from pydantic import Field

from sizzle.options import Options


class SummarySettings(Options):
    summary_rates: tuple[Annotated[float, Field(gt=1)], ...] = Field(
        (5.0,), description="How many times shorter than its video each audio summary is."
    )
