"""Learning from judgements: how fast it gets good, how fast it answers, and how far promotion can be trusted.

UCF101's class names stand in for a person. The DESIGN prompts served to choose settings, and the others are reported.
"""

import re
import shutil
import statistics
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from benchmarks.media_sets import ROOT, fresh_folder
from benchmarks.parts import run_parts
from tests.scored_lake import publish, unread_row

from sizzle.highlights.examples import Example
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.training import fit
from sizzle.labels.judgements import judge
from sizzle.labels.schema import as_judgement, label_table
from sizzle.labels.store import add_labels, change_labels
from sizzle.labels.targets import clip_ratings, clip_targets
from sizzle.lake.features import Stamp, vectors
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.search.opening import open_index
from sizzle.suggestions.suggester import Suggester
from sizzle.timeline import Grid
from sizzle.topics.prompt_scorer import prompt_scorer
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic
from sizzle_pipelines.training.comparison import Case, compare, folds_of

DESIGN = {
    "ApplyEyeMakeup": "a woman's face",
    "Archery": "a person standing",
    "BabyCrawling": "at home",
    "BandMarching": "a crowd",
    "Basketball": "a ball game",
}
REPORTED = {
    "BasketballDunk": "basketball",
    "ApplyLipstick": "makeup",
    "BalanceBeam": "indoor sport",
    "BaseballPitch": "outdoor sport",
    "BenchPress": "exercise",
}
COUNTS = (10, 30, 100)
AT_ONCE = 3  # Judgements between two fits.
DRAWS = 5  # Of the ways that pick at random.
TRIALS = 100
RECIPE = RecipeSettings()


@cache
def ucf_lake() -> Lake:
    """A copy of the one that the topics benchmark makes."""
    if not (made := ROOT / "lakes/ucf-siglip2").exists():
        raise SystemExit("Run the `topics` benchmark on UCF101's train and val folders first. It makes the lake.")
    return Lake(shutil.copytree(made, fresh_folder("learning-ucf"), dirs_exist_ok=True))


@cache
def features_by_id() -> dict:
    return {row["video_id"]: (row, ucf_lake().features.read(row)) for row in ucf_lake().usable_videos().to_pylist()}


class Search:
    """For one class, from its vague prompt. A judgement is (video_id, start_s, end_s)."""

    def __init__(self, wanted: str, prompt: str) -> None:
        self.topic = add_topic(ucf_lake(), Topic.of(wanted, [prompt]))
        prior = prompt_scorer(self.topic, "siglip2")
        self.rows = {key: row for key, (row, _) in features_by_id().items()}
        self.examples = {key: Example.of(each, prior.score(each)) for key, (_, each) in features_by_id().items()}
        self.truth = {key: f"v_{wanted}_g" in row["name"] for key, row in self.rows.items()}

    def suggested(self, count: int) -> list[tuple]:
        """They are answered through the lake's labels, as the review app does it."""
        lake, judged = ucf_lake(), []
        change_labels(lake, "clear", lambda labels: labels.slice(0, 0))
        suggester = Suggester(lake, self.topic.name)
        while len(judged) < count:
            for moment in suggester.suggest(min(AT_ONCE, count - len(judged))):
                judged.append((key := moment["video_id"], moment["start_s"], moment["end_s"]))
                judge(lake, self.rows[key], *judged[-1][1:], self.truth[key], self.topic.name)
        return judged

    def ratings(self, judged: list[tuple], answers: list[bool]) -> dict[str, np.ndarray]:
        labels: dict[str, list] = {}
        for (key, start_s, end_s), is_yes in zip(judged, answers, strict=True):
            stretch = {"content_id": key, "name": key, "start_s": start_s, "end_s": end_s}
            labels.setdefault(key, []).extend(as_judgement(stretch, is_yes=is_yes))
        edges_s = {key: Grid(3.0).clip_edges_s(self.rows[key]["duration_s"]) for key in labels}
        return {key: clip_ratings(label_table(rows), edges_s[key]) for key, rows in labels.items()}

    def model(self, ratings: dict[str, np.ndarray]):
        targets = {key: clip_targets(own) for key, own in ratings.items()}
        return fit(
            RECIPE, [replace(self.examples[key], targets=y, reviewed=seen) for key, (y, seen) in targets.items()]
        )

    def f1(self, model, among: list[str]) -> float:
        """A video is found if a clip of it reaches 0.5. With none to find and none found, it is 1."""
        curves = (model.score(self.examples[key]).scores if model else self.examples[key].prior for key in among)
        found, true = np.array([curve.max() >= 0.5 for curve in curves]), np.array([self.truth[key] for key in among])
        return 2 * (found & true).sum() / total if (total := found.sum() + true.sum()) else 1.0

    def unjudged(self, judged: list[tuple], *, by_recording: bool = False) -> list[str]:
        """Clips of one recording are much alike, so `by_recording` leaves out those of any that was judged."""
        kin = {key: re.sub(r"_c\d+", "", row["name"]) if by_recording else key for key, row in self.rows.items()}
        seen = {kin[key] for key, *_ in judged}
        return [key for key in self.rows if kin[key] not in seen]

    def learned(self, judged: list[tuple]):
        """None, which stands for the prompt, until there is a yes and a no."""
        answers = [self.truth[key] for key, *_ in judged]
        return self.model(self.ratings(judged, answers)) if len(set(answers)) == 2 else None

    def at_random(self, seed: int, count: int, *, watching_s: float | None = None) -> list[tuple]:
        """So many moments of 3 s or, with `watching_s`, whole videos for that long."""
        generator, judged = np.random.default_rng(seed), []
        for key in generator.permutation(list(self.rows)).tolist():
            duration_s = self.rows[key]["duration_s"]
            start_s = generator.uniform(0, max(duration_s - 3, 0))
            judged.append((key, 0.0, duration_s) if watching_s else (key, start_s, min(start_s + 3, duration_s)))
            if sum(end_s for *_, end_s in judged) >= watching_s if watching_s else len(judged) == count:
                break
        return judged


def judgements(prompts: dict[str, str] = REPORTED) -> None:
    results: dict[tuple, list[float]] = {}
    for wanted, prompt in prompts.items():
        search = Search(wanted, prompt)
        suggested = search.suggested(max(COUNTS))
        results.setdefault(("the prompt", 0), []).append(search.f1(None, list(search.rows)))
        for count in COUNTS:
            judged = suggested[:count]
            model, watching_s = search.learned(judged), sum(end_s - start_s for _, start_s, end_s in judged)
            figures = {
                "suggested": search.f1(model, search.unjudged(judged)),
                "suggested, on other recordings": search.f1(model, search.unjudged(judged, by_recording=True)),
                "seconds watched": watching_s,
                "left to find": sum(search.truth[key] for key in search.unjudged(judged)),
                "left in other recordings": sum(
                    search.truth[key] for key in search.unjudged(judged, by_recording=True)
                ),
            }
            for name, limit in {"at random": None, "whole videos": watching_s}.items():
                draws = [search.at_random(seed, count, watching_s=limit) for seed in range(DRAWS)]
                figures[name] = statistics.fmean(
                    search.f1(search.learned(each), search.unjudged(each)) for each in draws
                )
            for name, figure in figures.items():
                results.setdefault((name, count), []).append(figure)
    print(*prompts)
    for (name, count), figures in sorted(results.items()):
        print(f"{name}, {count}: {statistics.fmean(figures):.3f} (", *(f"{each:.2f}" for each in figures), ")")


def promotion(prompts: dict[str, str] = REPORTED) -> None:
    """A trial draws 30 of the first 45 suggestions, with their true answers and with those shuffled."""
    tally = {"shuffled": [], "true": [], "true, at random": []}
    for wanted, prompt in prompts.items():
        search = Search(wanted, prompt)
        suggested = search.suggested(45)
        for seed in range(TRIALS // len(prompts)):
            generator = np.random.default_rng([seed, *wanted.encode()])
            drawn = [suggested[each] for each in generator.permutation(45)[:30]]
            for way, outcomes in tally.items():
                judged = search.at_random(seed, 30) if way == "true, at random" else drawn
                answers = [search.truth[key] for key, *_ in judged]
                ratings = search.ratings(judged, list(generator.permutation(answers)) if way == "shuffled" else answers)
                rest = search.unjudged(judged)
                is_better = way != "shuffled" and search.f1(search.model(ratings), rest) > search.f1(None, rest)
                outcomes.append((is_better, _verdict(search, ratings) == "better"))
    for way, outcomes in tally.items():
        better, promoted = np.array(outcomes).T
        print(f"{way}: promoted {promoted.sum()} of {len(promoted)}")
        print(f"  where truly better: {promoted[better].sum()} of {better.sum()}")


def _verdict(search: Search, ratings: dict[str, np.ndarray]) -> str:
    """As `sizzle train --topic` comes to it."""
    keys, cases = list(ratings), []
    for fold in folds_of(keys, [np.nanmean(ratings[key]) for key in keys]):
        held = [keys[each] for each in fold]
        model = search.model({key: ratings[key] for key in keys if key not in held})
        cases += [
            Case(key, ratings[key], model.score(search.examples[key]).scores, search.examples[key].prior)
            for key in held
        ]
    return compare(cases, "prompts", "mAP", lambda *_: None, ranked_share=np.inf).verdict


def planted_lake(folder: Path, clips: int = 100_000, clips_each: int = 200) -> Lake:
    """Made-up features of the default encoders' sizes, and no media. Every 50th clip shows the same thing."""
    lake, generator, rows = publish(folder), np.random.default_rng(0), []
    lake.update_record(spaces=Spaces("pictures-1", "sounds-1", 3.0, words=None), settings={"visual_encoder": "siglip2"})
    thing = generator.standard_normal(768, np.float32)
    for number in range(clips // clips_each):
        known = {
            "content_id": f"content-{number}",
            "duration_s": 3.0 * clips_each,
            "has_video": True,
            "has_audio": True,
        }
        spaces = {"visual_space": lake.spaces.visual, "audio_space": lake.spaces.audio}
        rows.append(row := unread_row("/videos", f"{number}.mp4", **known, **spaces))
        for kind, width in {"visual": 768, "audio": 2048}.items():
            embeddings = generator.standard_normal((clips_each, width), np.float32)
            embeddings[::50] += 2 * np.resize(thing, width)
            table = pa.table({"embedding": vectors(embeddings)})
            lake.features.write(kind, row["video_id"], table, Stamp(row["content_id"]))
    publish(folder, *rows)
    return Lake(folder)


def speed() -> None:
    def timed(name: str, work):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        result = work()
        print(f"{name}: {time.perf_counter() - wall_s:.2f} s, {time.process_time() - cpu_s:.2f} CPU-s", flush=True)
        return result

    lake = planted_lake(fresh_folder("learning-speed"))
    add_topic(lake, Topic.of("thing", ["a ball game"], within="pictures"))
    timed("Building the search index, which a run would have done", lambda: open_index(lake))
    rows, suggester = lake.usable_videos().to_pylist(), Suggester(lake, "thing")
    timed("The first suggestions", suggester.suggest)
    moments = (
        {"start_s": 3.0 * (50 + number % 3 * 7), "topic": "thing"} | row for number, row in enumerate(rows[:197])
    )
    stretches = [each | {"end_s": each["start_s"] + 4.5} for each in moments]
    add_labels(
        lake, label_table(row for each in stretches for row in as_judgement(each, is_yes=each["start_s"] == 150))
    )
    for row in rows[197:200]:
        timed("Storing a judgement", lambda row=row: judge(lake, row, 0, 4.5, True, "thing"))
        timed("Refitting, scoring every clip and suggesting", lambda: suggester.suggest(3))
    timed("Suggesting with no new judgement", lambda: suggester.suggest(3))


def design() -> None:
    judgements(DESIGN)
    promotion(DESIGN)


def main(arguments: list[str]) -> None:
    run_parts(
        "learning", {"judgements": judgements, "promotion": promotion, "speed": speed, "design": design}, arguments
    )
