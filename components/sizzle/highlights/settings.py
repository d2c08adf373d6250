"""Settings of the highlights."""

from typing import Self

from pydantic import Field, model_validator

from sizzle.options import Options


class HighlightSettings(Options):
    highlight_share: float = Field(0.15, gt=0, le=1, description="The most of a video that its highlights may cover.")
    max_highlights: int = Field(20, ge=1, description="The most highlights for one video.")
    min_highlight_s: float = Field(3.0, gt=0, description="The shortest highlight, unless the video is shorter.")
    max_highlight_s: float = Field(15.0, gt=0, description="The longest highlight, unless whole sentences need more.")
    max_passage_s: float | None = Field(
        None, gt=0, le=600, description="The longest highlight of talk. Default: 40, in proportion to max_highlight_s."
    )
    min_highlight_score: float = Field(0.1, ge=0, le=1, description="No highlight is built on a clip that scores less.")
    prompts: tuple[str, ...] = Field(
        (), description="What a good moment looks like, in place of the built-in prompts. Needs `siglip2` or `xclip`."
    )

    @model_validator(mode="after")
    def _lengths_are_in_order(self) -> Self:
        if self.min_highlight_s > self.max_highlight_s:
            raise ValueError("min_highlight_s is above max_highlight_s")
        if self.max_passage_s and self.min_highlight_s > self.max_passage_s:
            raise ValueError("min_highlight_s is above max_passage_s")
        return self

    @property
    def passage_lengths_s(self) -> tuple[float, float]:
        """The shortest and longest passage of talk."""
        longest_s = self.max_passage_s or self.max_highlight_s * 40 / 15
        return max(min(longest_s / 4, 10.0), self.min_highlight_s), longest_s
