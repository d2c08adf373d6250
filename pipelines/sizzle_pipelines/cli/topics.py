"""`sizzle topics`: add, list and remove the kinds of moment that runs look for."""

from dataclasses import asdict
from typing import Annotated, Literal

from typer import Argument, Option

from sizzle.topics.topic import PRESENT, Topic
from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import columns, paragraphs

topics = group("topics", "Name the kinds of moment that you want. Every run then finds them.")
Name = Annotated[str, Argument(help="The topic's name, such as dunks.")]


@command('sizzle topics add dunks --prompt "a basketball dunk" --not "a free throw" --lake lake', under=topics)
def add(
    call: Call,
    name: Name,
    prompt: Annotated[list[str] | None, Option(help="What it looks like, or what is said. May be repeated.")] = None,
    not_: Annotated[list[str] | None, Option("--not", help="What it is mistaken for. May be repeated.")] = None,
    within: Annotated[Literal["pictures", "speech"] | None, Option("--in", help="Only there. Default: both.")] = None,
    min_score: Annotated[float, Option(help="The score from which it is present. Lower finds more.")] = PRESENT,
) -> Outcome:
    """Add a topic, or describe anew the one of that name. Its labels and models stay."""
    from sizzle.topics.store import add_topic

    topic = Topic.of(name, prompt or (), not_ or (), within=within, min_score=min_score)
    lake, _ = call.open(create=True)
    is_new_lake, earlier = not lake.exists, lake.record.topics
    topic = add_topic(lake, topic)
    lines = [f"{'Replaced' if topic.name in earlier else 'Added'} the topic {topic.name!r}."]
    if is_new_lake:
        lines.append(f"{lake.uri} is a new lake, with no videos yet.")
    if topic.prompts:
        lines.append("`sizzle score`, or the next run, finds it in every video.")
    else:
        lines.append("It has no prompts, so it is found only once `sizzle train --topic` has learned it from labels.")
    return Outcome({"topic": asdict(topic), "replaced": topic.name in earlier}, " ".join(lines))


@command("sizzle topics list --lake lake", under=topics)
def list_(call: Call) -> Outcome:
    """List the topics, with what has been found of each."""
    from sizzle_pipelines.topics import overview

    if not (rows := overview(*call.open())):
        return Outcome({"topics": []}, "The lake has no topics. `sizzle topics add NAME --prompt TEXT` adds one.")
    lines = (
        [row[key] for key in ("name", "videos", "highlights", "labels", "model")]
        + [row["within"] or "both", "; ".join([*row["prompts"], *(f"not: {text}" for text in row["not_prompts"])])]
        for row in rows
    )
    behind = max(row["videos_behind"] for row in rows)
    text = paragraphs(
        columns(["topic", "videos", "highlights", "labels", "model", "in", "prompts"], lines),
        f"{behind} videos are not up to date. `sizzle score`, or the next run, sees to them." if behind else "",
    )
    return Outcome({"topics": rows}, text)


@command("sizzle topics remove dunks --lake lake", under=topics)
def remove(call: Call, name: Name) -> Outcome:
    """Remove a topic and its rows. Its labels and models stay, for if it is added again."""
    from sizzle_pipelines.topics import remove

    topic, are_rows_gone = remove(*call.open(), name)
    later = "" if are_rows_gone else " A run holds the lake, so the next one removes its rows."
    return Outcome({"removed": topic.name, "rows_removed": are_rows_gone}, f"Removed the topic {topic.name!r}.{later}")
