"""`sizzle demo`: a run, then a search and a topic."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sizzle.topics.topic import Topic
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.runs import EVERYTHING, outcome_of
from sizzle_pipelines.cli.tables import columns, paragraphs

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake
    from sizzle.lake.schemas import Row

SAMPLE_SEARCH, OTHER_SEARCH = "who is the winner?", "people celebrating"
TOPIC = Topic("crashes", ("a crash",))


@command("sizzle demo ~/Videos", *EVERYTHING, lake="sizzle-demo/lake")
def demo(
    call: Call,
    source: Annotated[str | None, Argument(help="Default: a made-up sample.")] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="What to search for at the end.")] = None,
) -> Outcome:
    """Run the whole job, a search and a topic on a sample, or on your folder, with weights from the model hub alone."""
    from sizzle.cache import cached_folder
    from sizzle.demo.sample import SAMPLE_NAME, write_sample
    from sizzle.report.site import write_report
    from sizzle.topics.store import topics_of
    from sizzle.variety.top import top_moments
    from sizzle_pipelines import searching
    from sizzle_pipelines.run import job

    lake, settings = call.open(create=True)
    if "audio_encoder" not in settings.features.model_fields_set:
        settings = settings.changed(audio_encoder="whisper")
    sources, is_new = [source or cached_folder(SAMPLE_NAME, write_sample)], not lake.exists
    done = outcome_of(record := job.run(sources, lake, settings))
    if record.planned:
        return done
    if is_new:  # A lake that is in use gets no topic unasked.
        _add_example_topic(lake, settings.features.visual_encoder)
        job.score(lake, settings)
    videos = {video["video_id"]: video for video in lake.read("videos").to_pylist()}
    best = top_moments(lake.read("highlights").to_pylist(), videos, 10)
    search = search or (OTHER_SEARCH if source else SAMPLE_SEARCH)
    moments = searching.search(lake.uri, search, 3).to_pylist()
    found = lake.read("topic_highlights").to_pylist()
    topics = {
        name: top_moments([row for row in found if row["topic"] == name], videos, 3) for name in lake.record.topics
    }
    report = write_report(lake)
    text = paragraphs(
        done.text,
        _listed(best, "No highlights."),
        _typed("search", search, "--lake", call.lake) + _listed(moments, "No match."),
        *(
            _typed("topics", "add", *_arguments(topic), "--lake", call.lake)
            + _typed("score", "--lake", call.lake)
            + _listed(topics[topic.name], "It is in none of these videos.")
            for topic in topics_of(lake)
        ),
        f"Tables: {lake.store.uri_of('highlights/*.parquet')}\n"
        f"Audio summaries: {lake.store.uri_of('summaries/')}\nOpen the report: {report}",
    )
    data = {"highlights": best, "moments": moments, "topics": topics, "report": report}
    return Outcome(done.data | data, text, done.exit_code)


def _add_example_topic(lake: "Lake", visual_encoder: str) -> None:
    from sizzle.encoders.catalog import encoder_named
    from sizzle.topics.store import add_topic

    add_topic(lake, TOPIC if encoder_named(visual_encoder).embed_texts else replace(TOPIC, within="speech"))


def _arguments(topic: Topic) -> list[str]:
    flags = {"--prompt": topic.prompts, "--not": topic.not_prompts, "--in": [topic.within] if topic.within else []}
    return [topic.name, *(word for flag, texts in flags.items() for text in texts for word in (flag, text))]


def _typed(*arguments: str) -> str:
    return f"$ sizzle {shlex.join(arguments)}\n"


def _listed(moments: list["Row"], if_none: str) -> str:
    from sizzle.timeline import clock

    reasons = ["reasons"] * any("reasons" in each for each in moments)
    rows = [
        [
            each["name"],
            clock(each["start_s"]),
            clock(each["end_s"]),
            f"{each['score']:.2f}",
            *map(each.get, reasons),
            each["text"][:60],
        ]
        for each in moments
    ]
    return columns(["video", "from", "to", "score", *reasons, "what is said"], rows) if rows else if_none
