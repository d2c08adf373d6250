"""Sizzle from Python. Keyword arguments are the settings, under the names that `sizzle.toml` has."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sizzle.errors import MediaError, StorageError, UsageError
from sizzle.highlights.selection import Highlight
from sizzle.ingest.discovery import SourceFile, ToRead, list_sources
from sizzle.lake.ids import new_run_id
from sizzle.lake.lake import Lake
from sizzle.lake.location import canonical_uri, open_store
from sizzle.lake.schemas import audio_tracks_of
from sizzle.media.render import write_mp3
from sizzle.media.track_choice import open_sound
from sizzle.summary.overlap_add import overlap_add
from sizzle.summary.summarize import Summary
from sizzle.temporary import temporary_folder
from sizzle.timeline import SAMPLE_RATE_HZ
from sizzle.topics import store
from sizzle.topics.topic import Topic
from sizzle_pipelines import topics
from sizzle_pipelines.forgetting import forget as forgetting
from sizzle_pipelines.forgetting.forget import Forgotten
from sizzle_pipelines.run import job
from sizzle_pipelines.run.on_machine import WithHelpers
from sizzle_pipelines.run.pipeline import process
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.state import Outcome, Setback
from sizzle_pipelines.run.versions import Versions, check_prompts, method_of, wanted_versions
from sizzle_pipelines.run.workers import stages_for, with_networks
from sizzle_pipelines.searching import search
from sizzle_pipelines.settings.layers import load_settings, open_with_settings

__all__ = [
    "Analysis",
    "Forgotten",
    "Highlight",
    "RunRecord",
    "Summary",
    "Topic",
    "add_topic",
    "analyse",
    "extract",
    "forget",
    "read_table",
    "remove_topic",
    "run",
    "score",
    "search",
]
Place = str | Path


@dataclass(frozen=True)
class Analysis:
    uri: str
    duration_s: float
    model: str
    highlights: list[Highlight]  # Best first.
    summaries: list[Summary]  # One for each rate; none for silence.
    problem: str | None  # Damage, or what is wrong with the subtitles.
    clips: pa.Table = field(repr=False)
    words: pa.Table = field(repr=False)
    _file: SourceFile = field(repr=False)
    _audio_tracks: Sequence[int] = field(repr=False)
    topics: dict[str, list[Highlight]] = field(default_factory=dict)  # Those of `lake`, by name. Best first.

    @property
    def summary(self) -> Summary | None:
        """The one at the first rate."""
        return next(iter(self.summaries), None)

    def write_summary(self, path: Place, summary: Summary | None = None) -> Path:
        """Render `summary`, or the first, as MP3."""
        if not (summary := summary or self.summary):
            raise UsageError(f"{self.uri} is silent, so it has no audio summary.")
        if Path(path).suffix.lower() != ".mp3" or os.path.realpath(path) == os.path.realpath(self.uri):
            raise UsageError(f"Give the summary a new name that ends in .mp3, not {path}.")
        self._file.require_unchanged()
        with self._file.open() as file, open_sound(file, self._audio_tracks) as sound:
            write_mp3(Path(path), overlap_add(summary.segments, sound.read, SAMPLE_RATE_HZ))
        return Path(path)


def analyse(video: Place, *, lake: Place | None = None, config: Place | None = None, **settings: Any) -> Analysis:
    """Find one file's highlights and summaries, on all cores. With `lake`, by its settings, champions and topics."""
    from sizzle_pipelines.cluster.machine import local_workers

    if lake:
        opened, chosen = open_with_settings(lake, settings, config)
        versions = wanted_versions(opened, chosen, "run")
    else:
        chosen = load_settings(settings, config)
        if chosen.models.model not in (None, "label-free") or chosen.models.saliency_model not in (None, "label-free"):
            raise UsageError("A trained model belongs to a lake. Pass that too, as `lake`.")
        check_prompts(chosen)
        versions = Versions(chosen, method_of(chosen).spaces)
    listing = list_sources([video], None, chosen.words, chosen.storage.storage_patience)
    if [file.uri for file in listing.files.values()] != [canonical_uri(video)]:
        raise UsageError(f"{video} is not one file. `run` takes folders.")
    (file,) = listing.files.values()
    with temporary_folder() as scratch:
        stages = with_networks(stages_for(open_store(scratch), versions, new_run_id(), decodes=True, scores=True))
        assert stages.scoring
        workers = local_workers(chosen.cluster.cpus)
        stages = replace(stages, scoring=replace(stages.scoring, renders=False), threads=workers)
        executor = WithHelpers(stages, workers=workers, limits=chosen.run)
        events = process(executor, [ToRead(file, content_id="unhashed")], chosen.run.span_s)
        (outcome,) = [event for event in events if isinstance(event, Outcome)]
        if isinstance(outcome, Setback):
            raise (MediaError if outcome.cause == "bad_file" else StorageError)(outcome.message)
        if not (moments := outcome.moments):
            raise MediaError(f"The features of {file.uri} are not finite, or do not fit its length.")
        words = stages.features.read(outcome.row, ["words"]).words
    return Analysis(
        file.uri,
        outcome.row["duration_s"],
        versions.model_name,
        moments.highlights,
        moments.summaries,
        outcome.row["defect"],
        pa.table({"start_s": moments.edges_s[:-1], "end_s": moments.edges_s[1:], "score": moments.scores}),
        words,
        file,
        audio_tracks_of(outcome.row),
        {each.topic: each.highlights for each in outcome.topics},
    )


def run(*sources: Place, lake: Place, config: Place | None = None, **settings: Any) -> RunRecord:
    """As `sizzle run`. Failed videos raise nothing: see the record's `failures` and `exit_code`."""
    return job.run(sources, *open_with_settings(lake, settings, config, create=True))


def extract(*sources: Place, lake: Place, config: Place | None = None, **settings: Any) -> RunRecord:
    """As `sizzle extract`."""
    return job.extract(sources, *open_with_settings(lake, settings, config, create=True))


def score(lake: Place, *, config: Place | None = None, **settings: Any) -> RunRecord:
    """As `sizzle score`."""
    return job.score(*open_with_settings(lake, settings, config))


def add_topic(
    lake: Place, name: str, prompts: Sequence[str] = (), not_prompts: Sequence[str] = (), **options: Any
) -> Topic:
    """As `sizzle topics add`. The options are `within` and `min_score`."""
    return store.add_topic(Lake(lake, create=True), Topic.of(name, prompts, not_prompts, **options))


def remove_topic(lake: Place, name: str) -> Topic:
    """As `sizzle topics remove`."""
    return topics.remove(*open_with_settings(lake, {}), name)[0]


def forget(lake: Place, *videos: Place, older_than: str | None = None, dry_run: bool = False) -> Forgotten:
    """As `sizzle forget`."""
    return forgetting.forget(*open_with_settings(lake, {"dry_run": dry_run}), list(map(str, videos)), older_than)


def read_table(lake: Place, table: str, columns: Sequence[str] | None = None) -> pa.Table:
    return Lake(lake).read(table, columns)
