"""`sizzle demo`, `run`, `extract` and `score`."""

import argparse
from typing import TYPE_CHECKING

from sizzle.encoders.settings import SpeedSettings
from sizzle.options import Options
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake
from sizzle_pipelines.settings.groups import EXTRACTION, SCORING
from sizzle_pipelines.settings.run import ClusterSettings, RunSettings, ScoreSettings, SourceSettings, StorageSettings

if TYPE_CHECKING:
    from sizzle_pipelines.run.record import RunRecord

_SOURCE = "A file, a folder (searched recursively) or an s3:// prefix."
Groups = tuple[type[Options], ...]
_READING: Groups = (*EXTRACTION, SpeedSettings, SourceSettings)
_RUNNING: Groups = (RunSettings, ClusterSettings, StorageSettings)


def register(commands: Commands) -> None:
    everything: Groups = (*_READING, ScoreSettings, *SCORING, *_RUNNING)
    demo = add_command(
        commands,
        "demo",
        _demo,
        summary="Run the whole job on a sample, or on your folder, with weights from the model hub alone.",
        example="sizzle demo ~/Videos",
        options=everything,
        lake=False,
    )
    demo.add_argument("source", nargs="?", metavar="SOURCE", help=f"{_SOURCE} Default: a sample that is made now.")
    demo.add_argument("--lake", default="sizzle-demo/lake", help="Where the results go. Default: sizzle-demo/lake.")
    run = add_command(
        commands,
        "run",
        _run,
        summary="Extract, score, summarize and publish new and changed videos.",
        example="sizzle run s3://footage/2027 --lake s3://analytics/sizzle --max-runtime 6h",
        options=everything,
    )
    extract = add_command(
        commands,
        "extract",
        _extract,
        summary="Store the features of new and changed videos.",
        example="sizzle extract videos --lake lake --audio-encoder whisper",
        options=(*_READING, *_RUNNING),
    )
    for parser in (run, extract):
        parser.add_argument("sources", nargs="+", metavar="SOURCE", help=_SOURCE)
    add_command(
        commands,
        "score",
        _score,
        summary="Score, summarize and publish from stored features.",
        example="sizzle score --lake lake --model 3",
        options=(ScoreSettings, *SCORING, *_RUNNING),
    )


def _run(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.run.job import run

    return _outcome(run(args.sources, *open_lake(args, create=True)))


def _extract(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.run.job import extract

    return _outcome(extract(args.sources, *open_lake(args, create=True)))


def _score(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.run.job import score

    return _outcome(score(*open_lake(args)))


def _demo(args: argparse.Namespace) -> Outcome:
    from sizzle.cache import cached_folder
    from sizzle.demo.sample import SAMPLE_NAME, write_sample
    from sizzle.report.site import write_report
    from sizzle_pipelines.run.job import run
    from sizzle_pipelines.run.progress import clock

    lake, settings = open_lake(args, create=True)
    if "audio_encoder" not in settings.features.model_fields_set:
        settings = settings.changed(audio_encoder="whisper")
    done = _outcome(record := run([args.source or cached_folder(SAMPLE_NAME, write_sample)], lake, settings))
    if record.planned:
        return done
    best = lake.read("highlights").sort_by([("score", "descending")]).slice(0, 10).to_pylist()
    rows = [
        (
            row["name"],
            clock(row["start_s"]),
            clock(row["end_s"]),
            f"{row['score']:.2f}",
            ", ".join(row["reasons"]),
            row["text"][:60],
        )
        for row in best
    ]
    places = {
        "Tables": lake.store.uri_of("highlights/*.parquet"),
        "Audio summaries": lake.store.uri_of("summaries/"),
        "Open the report": write_report(lake),
    }
    lines = [done.text, "", columns(["video", "from", "to", "score", "reasons", "what is said"], rows), ""]
    text = "\n".join([*lines, *(f"{what}: {place}" for what, place in places.items())])
    return Outcome(done.data | {"highlights": best, "report": places["Open the report"]}, text, done.exit_code)


def _outcome(record: "RunRecord") -> Outcome:
    from sizzle_pipelines.run.record import COUNTS

    if record.planned is not None:
        rows = [(action, uri) for action, uris in record.planned.items() for uri in uris]
        text = f"{columns(['would', 'video'], rows)}\n" if rows else ""
        text += f"{record.skipped} up to date. Nothing was changed."
    else:
        counts = (f"{getattr(record, name)} {name}" for name in COUNTS if getattr(record, name) or name == "processed")
        text = f"Run {record.run_id}: {', '.join(counts)}."
    if record.passed_over:
        text += f"\nPassed over: {', '.join(f'{kind} ({count})' for kind, count in record.passed_over.items())}."
    return Outcome(record.as_json(), text, record.exit_code or 0)
