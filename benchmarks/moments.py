"""Whether highlights have clean edges, and whether transcripts keep to the language that is spoken."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmarks.media_sets import ROOT, data_folder, real_videos
from benchmarks.montages import MONTAGE_FPS, montages
from benchmarks.talks import SENTENCE_STARTS_S, synthesised_talks
from tests.speech import find_words, read_sound, say

from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.media.sound import Sound
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder, prepare
from sizzle.timeline import SAMPLE_RATE_HZ
from sizzle_pipelines import api

LAKE = ROOT / "out/moments-lake"
SHARES = ({"highlight_share": 0.5, "max_highlights": 50}, {"highlight_share": 0.15, "max_highlights": 20})
SCRAP_S, SLACK_S, LABEL_SLACK_S = 0.7, 0.1, 0.35
FOREIGN = {
    "de": "Guten Tag, meine Damen und Herren. Heute sprechen wir über die Geschichte unserer Stadt. Sie wurde vor "
    "achthundert Jahren an einem großen Fluss gegründet.",
    "es": "Buenos días, señoras y señores. Hoy vamos a hablar de la historia de nuestra ciudad. Fue fundada hace "
    "ochocientos años junto a un gran río.",
}


def highlights_of(files: list[Path]) -> Iterator[tuple[float, dict[str, list[Row]]]]:
    """By file name, at a wide share and then at the default."""
    for share in SHARES:
        api.run(*files, lake=LAKE, audio_encoder="whisper", summary_rates=[], **share)
        api.score(LAKE)
        rows = Lake(LAKE).read("highlights").sort_by("rank").to_pylist()
        yield share["highlight_share"], {file.name: [row for row in rows if row["name"] == file.name] for file in files}


def _of_video(table: str, highlight: Row) -> dict[str, np.ndarray]:
    rows = Lake(LAKE).read(table, ["start_s", "end_s"], [highlight["video_id"]]).sort_by("start_s")
    return {name: rows[name].to_numpy() for name in rows.column_names}


def has_scrap(highlight: Row, cuts_s: np.ndarray) -> bool:
    start_s, end_s = highlight["start_s"], highlight["end_s"]
    inside_s = cuts_s[(cuts_s > start_s + 1e-3) & (cuts_s < end_s - 1e-3)]
    ends = [(start_s, inside_s[0] - start_s), (end_s, end_s - inside_s[-1])] if len(inside_s) else []
    return any(held_s < SCRAP_S - 1e-3 and np.abs(cuts_s - edge_s).min() > 1e-3 for edge_s, held_s in ends)


def scraps(clips: Path | None) -> None:
    """Montages are judged by their true cuts, and the other videos by the `shots` table."""
    known = {each.path: np.array(each.changes)[:, 0] / MONTAGE_FPS for each in (montages(clips) if clips else [])}
    true_cuts_s = {path.name: cuts_s for path, cuts_s in known.items()}
    videos = [path for path in sorted(real_videos().iterdir()) if path.suffix != ".vtt"]
    for share, found in highlights_of([*videos, *known]):
        wordless, faulty, on_cuts = [row for rows in found.values() for row in rows if not row["text"]], [], 0
        for row in wordless:
            shots = _of_video("shots", row)
            cuts_s = np.concatenate([[0], true_cuts_s.get(row["name"], shots["start_s"]), shots["end_s"][-1:]])
            faulty += [(row["name"], row["start_s"], row["end_s"])] * has_scrap(row, cuts_s)
            on_cuts += sum(np.abs(cuts_s - row[edge]).min() < 1e-3 for edge in ("start_s", "end_s"))
        print(f"Share {share}: {len(faulty)} of {len(wordless)} highlights without speech hold a scrap {faulty}")
        print(f"  {on_cuts / len(wordless) / 2:.0%} of their edges lie on a cut")


def is_whole_by_labels(highlight: Row, starts_s: np.ndarray) -> bool:
    """Its first word starts a sentence, so does the word after its last, and it cuts no word."""
    words = _of_video("words", highlight)
    edges_s = [highlight["start_s"], highlight["end_s"]]
    following = np.searchsorted(words["end_s"], edges_s, "right")
    return all(
        words["start_s"][word] >= edge_s and np.abs(starts_s - words["start_s"][word]).min() <= LABEL_SLACK_S
        for word, edge_s in zip(following, edges_s, strict=True)
        if word < len(words["start_s"])
    )


def is_whole_in_truth(highlight: Row, sentences_s: np.ndarray) -> bool:
    edges_s = np.array([[highlight["start_s"]], [highlight["end_s"]]])
    return not ((edges_s > sentences_s[:, 0] + SLACK_S) & (edges_s < sentences_s[:, 1] - SLACK_S)).any()


def sentences(_: Path | None) -> None:
    labelled = {data_folder() / name: np.array(starts.split(), float) for name, starts in SENTENCE_STARTS_S.items()}
    talks = synthesised_talks()
    for share, found in highlights_of([*labelled, *talks]):
        verdicts = []
        for path, truth in (labelled | talks).items():
            is_whole = is_whole_by_labels if path in labelled else is_whole_in_truth
            spoken = [(row, is_whole(row, truth)) for row in found[path.name] if row["text"]]
            verdicts += [verdict for _, verdict in spoken]
            print(f"{path.name}: {sum(verdict for _, verdict in spoken)} of {len(spoken)} whole")
            for place, (row, verdict) in enumerate(spoken):
                if not verdict or (path in labelled and place < 3):
                    times = f"{row['start_s']:.1f}-{row['end_s']:.1f} s"
                    print(f"  {'' if verdict else 'BROKEN '}{times}, {row['score']:.2f}: {row['text']}")
        print(f"Share {share}: {sum(verdicts)} of {len(verdicts)} highlights with speech begin and end with a sentence")


def languages(_: Path | None) -> None:
    """Only English words have a valence."""
    finder = WordFinder(prepare(SpeechSettings()), SpeechSettings())
    lecture = read_sound(data_folder() / "speech/lecture.webm")
    for start_s in range(0, 200, 19):
        words = find_words(finder, Sound(lecture.between(start_s, lecture.end_s), SAMPLE_RATE_HZ))
        print(f"Lecture from {start_s} s: {words['valence'].null_count} of {len(words)} words not English", flush=True)
    for (language, text), change_s in zip([*FOREIGN.items()] * 2, (25.9, 15.2, 43.5, 31.2), strict=True):
        foreign = np.pad(say(text, language).samples, SAMPLE_RATE_HZ // 4)
        samples = np.concatenate([lecture.between(0, change_s), foreign, lecture.between(change_s, change_s + 20)])
        words = find_words(finder, Sound(samples, SAMPLE_RATE_HZ)).to_pylist()
        is_foreign = [0 < row["end_s"] - 0.1 - change_s < len(foreign) / SAMPLE_RATE_HZ for row in words]
        wrong = sum((row["valence"] is None) != truth for row, truth in zip(words, is_foreign, strict=True))
        said = "".join(row["written"] for row, truth in zip(words, is_foreign, strict=True) if truth)
        print(f"{language} put in at {change_s} s: {wrong} of {len(words)} words in the wrong language: {said}")


def main(arguments: list[str]) -> None:
    parts = {"scraps": scraps, "sentences": sentences, "languages": languages}
    parser = argparse.ArgumentParser("python -m benchmarks moments", description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--clips", type=Path, help="UCF101's `train` folder, to cut montages from")
    parser.add_argument("--keep", action="store_true", help="use the features that the last run stored")
    args = parser.parse_args(arguments)
    if not args.keep:
        shutil.rmtree(LAKE, ignore_errors=True)
    for name in args.part or parts:
        parts[name](args.clips)
