"""Settings of training and tuning."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from sizzle.options import Options

TaskName = Literal["highlights", "saliency"]
TASKS: tuple[str, ...] = get_args(TaskName)
TOPICS = "topics"  # How the names of topics' models begin, as in `topics/dunks/3`.
SALIENCY_KEYS = ("saliency_neighbours", "summary_text_weight", "summary_median_s")  # What a saliency model keeps.


class TaskSettings(Options):
    task: TaskName = Field("highlights", description="The highlight network, or the classifier behind audio summaries.")
    topic: str | None = Field(None, description="Use this topic's labels, models and champion.")

    @model_validator(mode="after")
    def _topics_are_of_highlights(self) -> Self:
        if self.topic is not None and self.task != "highlights":
            raise ValueError("a topic has only highlight models, so leave out either topic or task")
        return self


def task_named_by(ref: str | None) -> dict[str, Any]:
    """The setting that a model's reference implies, as `saliency/2` and `topics/dunks/3` do."""
    first, _, rest = (ref or "").partition("/")
    if first == TOPICS and "/" in rest:
        return {"topic": rest.rpartition("/")[0]}
    return {"task": first} if first in TASKS else {}


class FitSettings(Options):
    category: str | None = Field(None, description="Train on the labelled videos of this category alone.")
    promote: bool = Field(
        False, description="Make the model the champion if it clearly does better on held-out videos."
    )
    workers: int = Field(1, ge=1, description="Ray Train workers. One, with no cluster, trains in this process.")
    train_device: Literal["auto", "cpu", "cuda"] = Field("auto", description="`auto` takes GPUs where there are any.")
    train_cache_mb: float = Field(2000, ge=0, description="Features that a worker keeps in memory between epochs.")


class Range(Options):
    """Values to search between."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not be above high, and must be above 0 for a log scale")
        return self


Choices = Annotated[list[bool | int | float | str | list[float]], Field(min_length=1)]


class SweepSettings(Options):
    trials: int = Field(24, ge=1, description="How many settings to try.")
    trial_cpus: int = Field(1, ge=1, description="CPUs for each trial.")
    trial_gpus: float = Field(0, ge=0, le=1, description="The share of a GPU for each trial, such as 0.25.")
    search: dict[str, Range | Choices] = Field({}, description="The settings to search, each a range or a list.")
