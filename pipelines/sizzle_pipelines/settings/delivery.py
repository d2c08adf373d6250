"""Settings of what a run writes for people, once its tables are published."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sizzle.options import Options

Format = Literal["clips", "reel", "otio", "edl", "chapters", "csv"]
Aspect = Literal["9:16", "1:1"]


class DeliverySettings(Options):
    report: bool = Field(False, description="Bring the HTML report up to date at the end of the run.")
    export: tuple[Format, ...] = Field(
        (), description="Export the best new moments in this format at the end of the run."
    )
    export_to: str | None = Field(None, description="A folder or s3:// prefix. Each run's exports get a folder in it.")
    export_top: int = Field(10, ge=1, description="How many moments a run exports.")
    export_aspect: Aspect | None = Field(None, description="Crop a run's clips and reels to this shape.")
    export_captions: bool = Field(False, description="Burn the words into a run's clips and reels.")

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.export and not self.export_to:
            raise ValueError("export needs export_to, the folder to write to")
        if not self.export and (self.export_to or self.export_top != type(self).model_fields["export_top"].default):
            raise ValueError("export_to and export_top need export, such as clips")
        if (self.export_aspect or self.export_captions) and not {"clips", "reel"} & {*self.export}:
            raise ValueError("export_aspect and export_captions need export to be clips or reel")
        return self
