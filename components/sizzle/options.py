"""The base of every component's settings."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """A field's name is its key in `sizzle.toml`, its flag and its `SIZZLE_*` variable; its description is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
