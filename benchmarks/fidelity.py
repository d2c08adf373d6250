"""What each speed-up gives up against `--exact`, on videos that none was tuned on."""

import numpy as np
from benchmarks.media_sets import ROOT, made_once, real_videos
from scipy.stats import spearmanr

from sizzle.extraction import Extractor, Method, join
from sizzle.highlights.label_free import label_free_scorer
from sizzle.lake.features import VideoFeatures
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.windows import Span
from sizzle_pipelines.settings import load_settings

WAYS = {
    "default": {},
    "resnet18": {"visual_encoder": "resnet18"},
    "resnet18 keyframes": {"visual_encoder": "resnet18", "keyframes_only": True},
}
HD = "-vf scale=1920:1080,fps=30 -c:v libx264 -preset veryfast -b:v 5M -g 60 -c:a aac"


def held_out():
    bunny = real_videos() / "big_buck_bunny.mp4"
    yield made_once(ROOT / "held-out/bunny-1080p.mp4", "-ss", 320, "-t", 90, "-i", bunny, *HD.split())
    yield made_once(ROOT / "held-out/bunny.mp4", "-t", 150, "-i", bunny, "-c", "copy")
    yield made_once(
        ROOT / "held-out/together.mp4", "-ss", 90, "-i", real_videos() / "wannaworktogether.mp4", "-c", "copy"
    )


def analysed(path, **flags):
    settings = load_settings({"audio_encoder": "whisper", "speech": False} | flags)
    method = Method(settings, settings, settings)
    with path.open("rb") as file:
        with open_container(file) as (container, _):
            media = probe(container)
        windows = Extractor(method, method.prepare()).windows(file, media, Span(), ["visual", "perceptual"], [])
        joined = join([features for _, features in windows])
    features = VideoFeatures.from_tables(joined.duration_s, settings.clip_s, joined.tables)
    embeddings = features.visual_embeddings
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), label_free_scorer(settings).score(features)


def main():
    print("| Video | Clips | Way | Mean cosine | Rank correlation |\n|---|---|---|---|---|")
    for path in held_out():
        exact, exact_scores = analysed(path, exact=True)
        for way, flags in WAYS.items():
            embeddings, scores = analysed(path, **flags)
            cosine = "" if flags else f"{(embeddings * exact).sum(axis=1).mean():.3f}"
            print(
                f"| {path.stem} | {len(scores)} | {way} | {cosine} | {spearmanr(scores, exact_scores)[0]:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
