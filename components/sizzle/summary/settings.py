"""Settings of the audio summaries."""

from typing import Annotated, Literal

from pydantic import Field

from sizzle.options import Options

TEXT_WEIGHT = 0.2
MEDIAN_S = 0.6


class SummarySettings(Options):
    summary_rates: tuple[Annotated[float, Field(gt=1)], ...] = Field(
        (5.0,), description="How many times shorter than its video each audio summary is."
    )
    summary_boundaries: Literal["phrases", "words", "off"] = Field(
        "phrases",
        description="What a summary keeps whole: sentences or else phrases, single words as in the paper, or nothing.",
    )
    summary_text_weight: float | None = Field(
        None,
        ge=0,
        le=10,
        description=f"The weight w of text beside audio saliency. Default: the saliency model's, or {TEXT_WEIGHT}.",
    )
    summary_median_s: float | None = Field(
        None,
        ge=0,
        le=60,
        description=f"The length of the median filter on audio saliency. Default: the saliency model's, or {MEDIAN_S}.",
    )
    saliency_neighbours: int = Field(
        64, ge=1, le=1024, description="The k of the nearest-neighbour classifiers, when a saliency model is trained."
    )
