"""What each speed-up gives up against `--exact`, on videos that none was tuned on."""

import numpy as np
from benchmarks.media_sets import ROOT, made_once, real_videos

from sizzle.extraction import Extractor, Method, join
from sizzle.highlights.label_free import label_free_scorer
from sizzle.highlights.metrics import rank_correlation
from sizzle.lake.features import VideoFeatures
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.windows import Span
from sizzle_pipelines.settings.layers import load_settings

WAYS = {
    "default": {},
    "resnet18": {"visual_encoder": "resnet18"},
    "resnet18 keyframes": {"visual_encoder": "resnet18", "keyframes_only": True},
}
HD = "-vf scale=1920:1080,fps=30 -c:v libx264 -preset veryfast -b:v 5M -g 60"
THIN = "-vf scale=1280:720 -c:v libx264 -preset veryfast -b:v 1M -g 250"  # Decoding errors grow between keyframes.
# Stretches that `media_sets.EXCERPTS` leave out: the source, its start and length in seconds, and its new form.
HELD_OUT = {
    "bunny": ("big_buck_bunny.mp4", 0, 150, "-c copy"),
    "bunny-1080p": ("big_buck_bunny.mp4", 320, 90, HD),
    "bunny-720p-thin": ("big_buck_bunny.mp4", 410, 75, THIN),
    "together": ("wannaworktogether.mp4", 90, 90, "-c copy"),
    "tears-1080p": ("tears_of_steel_battle.webm", 0, 20, HD),
    "tears-720p-thin": ("tears_of_steel_battle.webm", 50, 20, THIN),
}


def held_out():
    for name, (source, start_s, length_s, form) in HELD_OUT.items():
        cut = ("-ss", start_s, "-t", length_s, "-i", real_videos() / source)
        yield made_once(ROOT / f"held-out/{name}.mp4", *cut, *form.split())


def analysed(path, **flags):
    settings = load_settings({"audio_encoder": "whisper", "speech": False} | flags)
    method = Method(settings.features, settings.speed, settings.words)
    with path.open("rb") as file:
        with open_container(file) as (container, _):
            media = probe(container)
        windows = Extractor(method, method.prepare()).windows(
            file, media, Span(), ["visual", "audio", "perceptual"], []
        )
        joined = join([features for _, features in windows])
    features = VideoFeatures.from_tables(joined.duration_s, settings.features.clip_s, joined.tables)
    return features, label_free_scorer(settings.features, settings.highlights).score(features)


def mean_cosine(ours, exact):
    return ((ours * exact).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)).mean()


def main():
    print("| Video | Clips | Way | Visual cosine | Audio cosine | Rank correlation | With exact X-CLIP |")
    print("|---" * 7 + "|")
    for path in held_out():
        exact = {name: analysed(path, exact=True, visual_encoder=name) for name in ("xclip", "resnet18")}
        for way, flags in WAYS.items():
            (ours, scores), (theirs, own_scores) = analysed(path, **flags), exact[flags.get("visual_encoder", "xclip")]
            figures = [
                mean_cosine(ours.visual_embeddings, theirs.visual_embeddings),
                mean_cosine(ours.audio_embeddings, theirs.audio_embeddings),
                *(rank_correlation(scores, other) for other in (own_scores, exact["xclip"][1])),
            ]
            print(f"| {path.stem} | {len(scores)} | {way} |", *(f"{each:.3f} |" for each in figures), flush=True)


if __name__ == "__main__":
    main()
