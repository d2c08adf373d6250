"""Recordings of talk whose sentences are known."""

import json
from pathlib import Path

import av
import numpy as np
from benchmarks.media_sets import ROOT
from tests.speech import say

from sizzle.timeline import SAMPLE_RATE_HZ

# Model-labelled from the transcripts: when each sentence's first word starts.
SENTENCE_STARTS_S = {
    "speech/lecture.webm": (
        "0 6.6 10.2 15.7 17.6 20 23 26.5 32 40.7 44.3 47.9 50.4 65.8 75.5 84 98.5 111.9 119.3 126.7 139.9 145.9 149.8 "
        "162.7 166.7 174.8 176 178.1 182.2 185.1 200.8"
    ),
    "videos/wannaworktogether.mp4": (
        "7.5 16.3 21.9 27.2 33.6 38.6 50.8 55.2 67.7 68.9 73.7 77.2 84.5 90 92 94 101.5 105.6 113.3 120.3 122.1 125.8 "
        "129 141.6 143.6 145.1 146.7"
    ),
}
SUBJECTS = "farmers, sailors, doctors, engineers, students, painters, miners, teachers, pilots, bakers, nurses, judges"
THINGS = (
    "the harvest, the old bridge, the new railway, the river, the market, the library, the winter storm, the harbour, "
    "the forest, the hospital, the power station, the museum, the great fire, the election, the mountain road"
)
DEEDS = "worried about, argued about, wrote about, learned from, depended on, were proud of, were afraid of, studied"
ENDINGS = (
    "for many years, long before the war, in the middle of the night, without any help from the city, "
    "every single summer, more than anyone expected, until the money ran out, when they were young"
)
PATTERNS = (
    "The {who} {did} {what} {when}.",
    "Most {who} {did} {what} {when}, while the {others} {did_too} {what_else}.",
    "If you ask the {who} about {what}, you will hear a wonderful story about {what_else}.",
    "Why do so many {who} remember {what}?",
    "Nobody knew that the {who} {did} {what}, because the {others} kept the secret {when}.",
    "And the {others} {did} {what} too.",
    "It was a terrible time for the {who}.",
    "But they {did} {what_else} {when}.",
    "That is why {what} matters so much today.",
)
VOICES = ("en-us", "en-gb", "en-us+f3")
TALK_S = 600


def synthesised_talks() -> dict[Path, np.ndarray]:
    """Three talks of ten minutes by `espeak-ng`, each with the (sentences, 2) starts and ends of its sentences."""
    talks = {}
    for seed, voice in enumerate(VOICES):
        path = ROOT / f"talks/talk-{seed}.flac"
        if not (record := path.with_suffix(".json")).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(_write_talk(path, voice, np.random.default_rng(seed))))
        talks[path] = np.array(json.loads(record.read_text()))
    return talks


def _sentence(random: np.random.Generator) -> str:
    slots = {("who", "others"): SUBJECTS, ("what", "what_else"): THINGS, ("did", "did_too"): DEEDS, ("when",): ENDINGS}
    values = {
        name: value
        for names, choices in slots.items()
        for name, value in zip(names, random.permutation(choices.split(", ")), strict=False)
    }
    return random.choice(PATTERNS).format(**values)


def _write_talk(path: Path, voice: str, random: np.random.Generator) -> list[tuple[float, float]]:
    parts, sentences_s, clock_s = [], [], 0.0
    while clock_s < TALK_S:
        samples = say(_sentence(random), voice, int(random.integers(140, 175))).samples * random.uniform(0.5, 0.9)
        sentences_s.append((clock_s, clock_s + len(samples) / SAMPLE_RATE_HZ))
        parts += [samples, np.zeros(round(random.uniform(0.25, 1.1) * SAMPLE_RATE_HZ))]
        clock_s += (len(parts[-2]) + len(parts[-1])) / SAMPLE_RATE_HZ
    write_sound(path, np.concatenate(parts))
    return sentences_s


def write_sound(path: Path, samples: np.ndarray) -> None:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE_HZ
    with av.open(path, "w") as out:
        stream = out.add_stream("flac", SAMPLE_RATE_HZ, layout="mono")
        out.mux([*stream.encode(frame), *stream.encode(None)])
