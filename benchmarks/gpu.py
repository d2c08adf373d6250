"""A GPU against the CPU on seeded weights, and its speed beside plain `transformers` and from file to features.

It needs no Ray, no network and no installed Sizzle. Beside torch, transformers and av, the product's code takes
pillow, pyarrow, pydantic, scipy and soxr.

    PYTHONPATH=components python -m benchmarks gpu

It ends with an error if a check fails. Speeds are of steady work, without start-up.
"""

import argparse
import math
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from benchmarks.gpu_parts.footage import decode_for_ever, windows_of, write_footage
from benchmarks.gpu_parts.seeded import Plain, write_weights
from benchmarks.gpu_parts.stand_in import StandIn

from sizzle.encoders.batching import GPU_WINDOWS, Encoders
from sizzle.encoders.catalog import BUILT_IN, encoder_named
from sizzle.encoders.encoder import Encoder, Prepared
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.extraction import encode
from sizzle.gpu import Gpu, NoGpuError, working_gpu
from sizzle.highlights.batch import Batch
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.network_training import NetworkTrainer
from sizzle.highlights.recipe import Recipe
from sizzle.highlights.workers import Workers
from sizzle.makers import Method
from sizzle.media.hardware.check import ENCODERS
from sizzle.media.hardware.decoder import MAX_DIFFERENCE, OpenCodec, open_cuvid
from sizzle.media.hardware.spans import MOST_DECODERS, PIXEL_FORMATS, SHRINKS, Hardware
from sizzle.media.sound import Sound
from sizzle.media.windows import Pictures, Window
from sizzle.text.settings import SpeechSettings
from sizzle.timeline import SAMPLE_RATE_HZ

CLIP_S = 3.0
TARGET_SHARE, TARGET_SPEED = 0.8, 180
MIN_COSINE, MAX_SCORE_DIFFERENCE = 0.99, 0.02
SILENCE_S = 300  # After this long without a window, a decoding process is taken to have died.


@dataclass(frozen=True)
class Size:
    encoders: tuple[str, ...]
    audio_encoder: str  # From file to features.
    codecs: tuple[str, ...]
    windows: int  # In one call of the encoders.
    clips: int  # In a window.
    timed_s: float  # Each encoder is timed for a twentieth of this.
    footage: tuple  # What `write_footage` takes.
    narrow: bool


FULL = Size(tuple(BUILT_IN), "panns", tuple(ENCODERS), GPU_WINDOWS, 10, 60, ((1920, 1080), 30, 5, 30), narrow=False)
TINY = Size(("siglip2", "whisper"), "whisper", ("h264",), 1, 2, 0, ((688, 688), 4, 2, 1), narrow=True)
PROCESSOR = Gpu("the processor", has_bfloat16=True, free_bytes=0, device="cpu:0")


def verdict(passed: bool, text: str) -> bool:
    print(f"{'ok    ' if passed else 'FAILED'} {text}", flush=True)
    return passed


def made_up_window(encoder: Encoder, clips: int, seed: int) -> Prepared:
    """Each clip has its own colour or pitch, and no picture repeats, so that nothing is spared."""
    random, pictures, sound = np.random.default_rng(seed), None, None
    if encoder.sampling:
        sampling = encoder.sampling(CLIP_S)
        colours = random.integers(192, size=(clips, 1, 1, 3), dtype=np.uint8).repeat(sampling.frames_per_clip, 0)
        pixels = colours + random.integers(64, size=(len(colours), sampling.size, sampling.size, 3), dtype=np.uint8)
        pictures = Pictures(pixels, np.arange(len(pixels)).reshape(clips, -1))
    else:
        pitches_hz = random.permutation(np.geomspace(200, 6000, clips)).repeat(round(CLIP_S * SAMPLE_RATE_HZ))
        tones = 0.5 * np.sin(2 * np.pi * pitches_hz.cumsum() / SAMPLE_RATE_HZ)
        sound = Sound((tones + random.normal(0, 0.01, len(tones))).astype(np.float32), SAMPLE_RATE_HZ)
    return encoder.prepare(Window(0, CLIP_S * np.arange(clips + 1), True, pictures, sound, ""))


def seconds_per_call(call: Callable[[], object], for_s: float) -> float:
    """Both sides bring their results to the host, so the GPU has finished when a call returns."""
    call()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < for_s:
        call()
        calls += 1
    return (time.perf_counter() - started) / calls


def try_encoder(name: str, folder: Path, plain: Plain | None, runtime: Runtime, size: Size) -> tuple[bool, float]:
    """Whether it agrees with the CPU, and its share of the speed of `plain`."""
    encoder, encoders = encoder_named(name), Encoders({name: name}, runtime, {name: folder})
    windows = [made_up_window(encoder, size.clips, seed) for seed in range(size.windows)]
    ours = encoders.encode(name, windows)[-1]["embedding"]
    right = encoder.encode(runtime.load_on_cpu(encoder, folder), windows[-1:], encoder.cpu_batch)[0]["embedding"]
    cosine = torch.cosine_similarity(torch.tensor(ours), torch.tensor(right)).min().item()
    # Seeded networks give all inputs much the same direction, so the cosine alone would say little.
    told_apart = (np.linalg.norm(ours[:, None] - right, axis=2).argmin(axis=1) == np.arange(size.clips)).sum()
    media_s = size.windows * size.clips * CLIP_S
    speed = media_s / seconds_per_call(lambda: encoders.encode(name, windows), size.timed_s / 20)
    text, share = f"{speed:,.0f} times real time", math.inf
    if plain:
        items = np.stack([item for window in windows for item in encoder.items(window)])
        batches = np.split(items, range(encoder.gpu_batch, len(items), encoder.gpu_batch))
        theirs = media_s / seconds_per_call(lambda: list(map(plain, batches)), size.timed_s / 20)
        text, share = f"{text}, and transformers {theirs:,.0f}", speed / theirs
    text = f"{name}: cosine {cosine:.5f} with the CPU, {told_apart} of {size.clips} clips nearest their own; {text}"
    return verdict(cosine >= MIN_COSINE and told_apart == size.clips, text), share


def try_decoding(open_codec: OpenCodec, footage: Path, method: Method, size: Size) -> bool:
    """A codec that the card lacks is no failure: its spans go to the cores."""
    hardware = Hardware(open_codec)
    for codec in size.codecs:
        for pixel_format in sorted(set(PIXEL_FORMATS.values()))[: 1 if size.narrow else None]:
            faults = {shrink: hardware.fault(codec, pixel_format, shrink) for shrink in SHRINKS}
            said = (f"1/{shrink} {f'is refused ({fault})' if fault else 'matches'}" for shrink, fault in faults.items())
            print(f"       {codec} in {pixel_format}: {'; '.join(said)}")
    ours, right = ([window for window, _ in islice(windows_of(footage, method, each), 2)] for each in (hardware, None))
    pairs = zip(ours, right, strict=True)
    difference = max(np.abs(_shown(one) - _shown(other)).mean(axis=(2, 3, 4)).max() for one, other in pairs)
    cuts, right_cuts = ({each.edge_s for one in side for each in one.changes.transitions} for side in (ours, right))
    return verdict(
        hardware.windows_decoded == len(right) and difference <= MAX_DIFFERENCE and cuts == right_cuts != set(),
        f"decoding: {hardware.windows_decoded} of {len(right)} windows in hardware, pictures within {difference:.1f} "
        f"of 255, {len(cuts & right_cuts)} of {len(right_cuts)} cuts on the same frame, {len(cuts - right_cuts)} more",
    )


def _shown(window: Window) -> np.ndarray:
    return window.pictures.distinct[window.pictures.shown].astype(np.int16)


def try_training(gpu: Gpu, size: Size) -> bool:
    """The paper's recipe, without dropout, whose draws differ between devices."""
    random, widths = np.random.default_rng(0), Widths(*(16, 16) if size.narrow else (768, 2048))
    recipe = Recipe(dropout=0, **{"network_width": 16, "learning_rate": 1e-3} if size.narrow else {})
    videos = []
    for clips in random.integers(20, 60, 8):
        targets = (random.random(clips) < 0.3).astype(np.float32)
        features = (random.standard_normal((clips, width), np.float32) + targets[:, None] / 4 for width in widths)
        videos.append(Example(*features, targets))

    def scores(device: str, epochs: int) -> torch.Tensor:
        trainer = NetworkTrainer(recipe, widths, Workers(device=device))
        for epoch in range(epochs):
            trainer.train_epoch(videos, epoch)
        return trainer.snapshot().eval()(Batch.of(videos[:1], widths))[0].detach().sigmoid()

    right = scores("cpu", 2)
    difference, learned = ((scores(*run) - right).abs().mean().item() for run in [(gpu.device, 2), ("cpu", 0)])
    return verdict(
        difference <= min(MAX_SCORE_DIFFERENCE, learned / 4),
        f"training: scores within {difference:.4f} of the CPU's, after steps that moved them by {learned:.4f}",
    )


def file_to_features(footage: Path, method: Method, encoders: Encoders, pools: list[list], size: Size) -> float:
    """Times real time. Each of `pools` adds a process for each of its entries: a hardware decoder, or None."""
    context, processes = multiprocessing.get_context("spawn"), []
    queue = context.Queue(4)

    def encode_for(least_s: float) -> tuple[float, float]:
        """And until each process has given a window. The speed, and the share of the footage that hardware decoded."""
        started, awaited, media_s, in_hardware_s = time.perf_counter(), set(range(len(processes))), 0.0, 0.0
        while awaited or time.perf_counter() - started < least_s:
            taken = [queue.get(timeout=SILENCE_S) for _ in range(size.windows)]
            encode(encoders, [decoded for *_, decoded in taken])
            for number, is_in_hardware, length_s, _ in taken:
                awaited.discard(number)
                media_s, in_hardware_s = media_s + length_s, in_hardware_s + is_in_hardware * length_s
        return media_s / (time.perf_counter() - started), in_hardware_s / media_s

    try:
        for pool in pools:
            for open_codec in pool:
                given = (footage, method, open_codec, len(processes), queue)
                processes.append(context.Process(target=decode_for_ever, args=given))
                processes[-1].start()
            encode_for(0)
            speed, share = encode_for(size.timed_s)
            print(f"       {len(processes)} processes: {speed:,.1f} times real time, {share:.0%} of it in hardware")
    finally:
        for process in processes:
            process.kill()
    return speed


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks gpu", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="small networks and footage; the CPU stands in for the GPU")
    parser.add_argument("--encoders", nargs="+", choices=BUILT_IN, help="check and time only these")
    parser.add_argument("--video", type=Path, help="a file with cuts and sound, in place of made-up 1080p footage")
    args = parser.parse_args(arguments)
    try:
        size, gpu, open_codec = (TINY, PROCESSOR, StandIn) if args.tiny else (FULL, working_gpu(), open_cuvid)
    except NoGpuError as cause:
        raise SystemExit(f"This needs a GPU, or --tiny: {cause}.") from None
    cores = 1 if args.tiny else len(os.sched_getaffinity(0))
    features = FeatureSettings(audio_encoder=size.audio_encoder)
    method = Method(features, SpeedSettings(), SpeechSettings(speech=False), gpu.device, gpu.has_bfloat16)
    dtype, names = torch.bfloat16 if gpu.has_bfloat16 else torch.float32, args.encoders or size.encoders
    print(f"On {gpu.name}, in {dtype}, with {cores} cores")
    os.environ["OMP_NUM_THREADS"] = "1"  # For the decoding processes, as on Ray.
    with tempfile.TemporaryDirectory() as scratch:
        passed, shares = [], {}
        for name in dict.fromkeys([*names, *method.encoders.values()]):
            plain = write_weights(name, Path(scratch, name), gpu.device, dtype, narrow=size.narrow)
            if name in names:
                try:
                    agrees, shares[name] = try_encoder(name, Path(scratch, name), plain, method.runtime, size)
                except (ArithmeticError, RuntimeError) as error:  # The other parts still have something to tell.
                    agrees = verdict(False, f"{name}: {error}")
                passed.append(agrees)
        footage = args.video or write_footage(Path(scratch, "footage.mp4"), *size.footage)
        passed += [try_training(gpu, size), try_decoding(open_codec, footage, method, size)]
        folders = {kind: Path(scratch, name) for kind, name in method.encoders.items()}
        pools = [[None] * cores, [open_codec] * min(MOST_DECODERS, math.ceil(cores / 2))]
        speed = file_to_features(footage, method, Encoders(method.encoders, method.runtime, folders), pools, size)
    listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share < math.inf)
    print(f"Encoders against plain batched transformers: {listed or 'none'} (the target is {TARGET_SHARE:.0%})")
    print(f"File to features: {speed:,.1f} times real time (the target is {TARGET_SPEED}, on Hopper with 16 cores)")
    if not all(passed):
        raise SystemExit("A check failed.")
