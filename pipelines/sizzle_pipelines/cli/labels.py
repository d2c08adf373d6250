"""`sizzle labels`: add, list, remove and undo a lake's labels, and suggest what to judge next."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import cell, columns, paragraphs, table

if TYPE_CHECKING:
    from sizzle.labels.changes import Difference
    from sizzle.lake.lake import Lake

labels = group("labels", "Add, list, remove and undo the labels that models learn from, and suggest moments to judge.")
STRETCHES_SHOWN = 4


@command("sizzle labels add labels.csv --lake lake", "dry_run", under=labels)
def add(
    call: Call,
    file: Annotated[Path, Argument(help="A table of video, start_s and end_s, or an editor's list of markers.")],
    video: Annotated[str | None, Option(help="The name or uri of its video, where the file gives none.")] = None,
    topic: Annotated[str | None, Option(help="Its topic, where the file gives none.")] = None,
    frame_rate: Annotated[float | None, Option(min=1, max=240, help="Of its timecodes. Default: the video's.")] = None,
    start_timecode: Annotated[str | None, Option(help="The timecode at which the video starts.")] = None,
) -> Outcome:
    """Add a file of labels. It replaces the earlier ones of each video, topic, annotator and kind that it names."""
    from sizzle.labels.reader import Given, VideoIndex, read_labels
    from sizzle.labels.store import add_labels

    lake, settings = call.open()
    given = Given(video, topic, frame_rate, start_timecode)
    new = read_labels(file, lake.read("videos", VideoIndex.COLUMNS), lake.record.topics, given)
    dry_run = settings.sources.dry_run
    return _changed(add_labels(lake, new, f"add {file.name}", dry_run=dry_run), dry_run=dry_run)


@command("sizzle labels suggest --topic dunks --top 30 --out judge.csv --lake lake", under=labels)
def suggest(
    call: Call,
    topic: Annotated[str | None, Option(help="For this topic, in place of highlights in general.")] = None,
    top: Annotated[int, Option(help="How many moments.")] = 10,
    out: Annotated[Path | None, Option(help="Also write a new CSV file, to fill in and give to `labels add`.")] = None,
) -> Outcome:
    """List the moments whose yes or no would teach a model most. None has been labelled before."""
    from sizzle.export.lists import csv_bytes
    from sizzle.suggestions.suggester import Suggester
    from sizzle.timeline import clock

    lake, _ = call.open()
    moments = Suggester(lake, topic).suggest(top)
    if out and moments:
        rows = (moment | {"video": moment["uri"], "topic": topic, "judgement": None} for moment in moments)
        try:
            with out.expanduser().open("xb") as file:  # An earlier one may hold answers.
                file.write(csv_bytes(rows, ["judgement", "video", "start_s", "end_s", "topic", "why", "text"]))
        except OSError as error:
            raise UsageError(f"Cannot write {out}: {error.strerror}. Name a new file.") from error
    shown = [
        each | {"video": each["name"], "at": clock(each["start_s"]), "text": each["text"][:60]} for each in moments
    ]
    text = paragraphs(
        table(shown, "video", "at", "start_s", "end_s", "score", "why", "text") or "There is nothing left to judge.",
        f"Write yes or no under `judgement` in {out}, and give it to `sizzle labels add`." if out and moments else "",
    )
    return Outcome({"moments": moments}, text)


@command("sizzle labels list --lake lake", under=labels)
def list_(
    call: Call,
    video: Annotated[str | None, Option(help="List each label of this name or uri.")] = None,
    topic: Annotated[str | None, Option(help="This topic's, in place of those of highlights in general.")] = None,
) -> Outcome:
    """List the labelled videos."""
    from sizzle.labels.schema import of_topic
    from sizzle.labels.store import stored_labels
    from sizzle.labels.videos import lake_labels, matching

    lake, _ = call.open()
    stored, topic = stored_labels(lake), topic and _topic_of_labels(lake, topic)
    if video:
        stored = stored.filter(matching(lake, [video]))
    by_topic = dict(sorted(Counter(stored["topic"].drop_null().to_pylist()).items()))
    others = columns(["topic, for --topic", "labels"], by_topic.items()) if by_topic and not topic else ""
    if video:
        rows = stored.filter(of_topic(topic)).select(["kind", "start_s", "end_s", "score", "annotator"]).to_pylist()
        return Outcome(
            {"labels": rows, "topics": by_topic}, paragraphs(table(rows), others) or "The video has no labels."
        )
    found = lake_labels(lake, topic)
    videos = [each.overview() for each in sorted(found.videos, key=lambda each: each.row["name"])]
    splits, set_aside = Counter(each.split for each in found.videos), sorted(found.set_aside.values())
    counts = ", ".join(f"{splits[split]} {split}" for split in ("train", "validation", "test"))
    text = paragraphs(
        table(videos, "video", "split", "category", "group", "labels", "annotators"),
        f"Videos: {counts}."
        if videos
        else ""
        if others
        else "No video has labels. `sizzle labels add FILE` adds some.",
        others,
        columns(["Set aside, as the content has changed or has no features:"], zip(set_aside)) if set_aside else "",
    )
    return Outcome({"videos": videos, "splits": splits, "set_aside": set_aside, "topics": by_topic}, text)


@command("sizzle labels remove --video match.mp4 --annotator sam --lake lake", "dry_run", under=labels)
def remove(
    call: Call,
    video: Annotated[list[str] | None, Option(help="A name or uri. May be repeated.")] = None,
    annotator: Annotated[str | None, Option(help="Only this annotator's; '' for labels that name none.")] = None,
    kind: Annotated[
        Literal["highlight", "audio", "semantic", "reviewed"] | None, Option(help="Only this kind.")
    ] = None,
    topic: Annotated[str | None, Option(help="Only this topic's; '' for highlights in general.")] = None,
    set_aside: Annotated[bool, Option("--set-aside", help="Only those of content that has changed or gone.")] = False,
    every: Annotated[bool, Option("--all", help="Every label.")] = False,
) -> Outcome:
    """Remove the labels that match everything given."""
    from sizzle.labels.schema import of_topic
    from sizzle.labels.store import remove_labels
    from sizzle.labels.videos import matching

    if every == bool(video or annotator is not None or kind or topic is not None or set_aside):
        raise UsageError("Say which labels to remove: --video, --annotator, --kind, --topic or --set-aside, or --all.")
    lake, settings = call.open()
    which, dry_run = matching(lake, video or [], annotator, kind, set_aside=set_aside), settings.sources.dry_run
    if topic is not None:
        which &= of_topic(topic and _topic_of_labels(lake, topic))
    return _changed(remove_labels(lake, which, dry_run=dry_run), dry_run=dry_run)


@command("sizzle labels undo --lake lake", under=labels)
def undo(
    call: Call, to: Annotated[int | None, Option(help="Return to the labels as this change left them.")] = None
) -> Outcome:
    """Take back the last change to the labels. Repeat it to go further back."""
    from sizzle.labels.store import restore_labels, undo_labels

    lake, _ = call.open()
    if to is not None:
        return _changed(restore_labels(lake, to))
    undone, found = undo_labels(lake)
    outcome = _changed(found)
    return Outcome(outcome.data | {"undone": undone.number}, f"{outcome.text}\nChange {undone.number} is undone.")


@command("sizzle labels history --lake lake", under=labels)
def history(call: Call) -> Outcome:
    """List the changes to the labels."""
    from sizzle.labels.history import History

    changes = History(call.open()[0].store).overview()
    return Outcome({"changes": changes}, table(changes) or "No change to the labels is recorded.")


def _topic_of_labels(lake: "Lake", text: str) -> str:
    """A topic that was removed still has its labels."""
    from sizzle.labels.schema import folded
    from sizzle.labels.store import stored_labels
    from sizzle.topics.store import topic_named

    names = stored_labels(lake)["topic"].unique().drop_null().to_pylist()
    return next((name for name in names if folded(name) == folded(text)), None) or topic_named(lake, text).name


def _changed(found: "Difference", *, dry_run: bool = False) -> Outcome:
    changes = [vars(each) | {"added": _listed(each.added), "removed": _listed(each.removed)} for each in found.changes]
    topic = ["topic"] * any(each.topic for each in found.changes)
    text = paragraphs(
        table(changes, "video", *topic, "annotator", "kind", "added", "removed"),
        table([vars(move) for move in found.moves]),
        f"Labels: {found.added} added, {found.removed} removed, {found.unchanged} unchanged.",
        "That was a dry run: nothing was changed." if dry_run else "",
    )
    return Outcome({"added": found.added, "removed": found.removed, "dry_run": dry_run} | asdict(found), text)


def _listed(stretches: list[tuple[float, float, float | None]]) -> str:
    texts = [
        f"{cell(start_s)}-{cell(end_s)}" + ("" if score is None else f" ({cell(score)})")
        for start_s, end_s, score in stretches[:STRETCHES_SHOWN]
    ]
    more = f" and {len(stretches) - len(texts)} more" if len(stretches) > len(texts) else ""
    return ", ".join(texts) + more or "-"
