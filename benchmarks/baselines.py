"""The usual ways to the same features: `python -m benchmarks.baselines WAY AUDIO FOLDER OUT [WHISPER_FOLDER]`.

`loop` reads two ffmpeg pipes for each file, and runs SigLIP 2 on one frame a clip and the audio network in eager
float32 torch. The pass that gives the frames also looks for cuts. `loop-bfloat16` is that in bfloat16, and `daft` runs
the loop's extraction as a Daft class. Given a converted Whisper, each also transcribes with faster-whisper.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

CLIP_S = 3
BATCH_CLIPS = 8
SIZE = 224


def _ffmpeg(path, *options, folder=None):
    command = ["ffmpeg", "-v", "error", "-i", Path(path).absolute(), *options, "-"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=1 << 22, cwd=folder)


def pictures(path, cuts_file):
    """Batches of (clips, SIZE, SIZE, 3), from the middle of each clip. ffmpeg goes on while a batch is encoded."""
    cuts = f"scale=160:90:flags=fast_bilinear,scdet,metadata=print:key=lavfi.scd.time:file={cuts_file.name},nullsink"
    graph = f"[0:v]split[a][b];[a]{cuts};[b]fps=1/{CLIP_S},scale={SIZE}:{SIZE}:flags=bilinear"
    options = "-an", "-filter_complex", graph, "-f", "rawvideo", "-pix_fmt", "rgb24"
    with _ffmpeg(path, *options, folder=cuts_file.parent) as pipe, ThreadPoolExecutor(1) as pool:
        batch_bytes = BATCH_CLIPS * SIZE * SIZE * 3
        coming = pool.submit(pipe.stdout.read, batch_bytes)
        while data := coming.result():
            coming = pool.submit(pipe.stdout.read, batch_bytes)
            yield np.frombuffer(data, np.uint8).reshape(-1, SIZE, SIZE, 3)


def sound(path, rate_hz):
    with _ffmpeg(path, *f"-vn -ac 1 -ar {rate_hz} -f f32le".split()) as pipe:
        return np.frombuffer(pipe.stdout.read(), np.float32)


def transcript(model, samples):
    """By faster-whisper's usual call: each word's text, start and end."""
    segments, _ = model.transcribe(samples, vad_filter=True, word_timestamps=True)
    return [(word.word, word.start, word.end) for segment in segments for word in segment.words]


class Loop:
    def __init__(self, audio, whisper=None, threads=None, precision="float32"):
        import torch
        from transformers import SiglipVisionModel

        from sizzle.encoders import panns

        torch.set_num_threads(threads := threads or torch.get_num_threads())
        self.torch, self.audio, self.dtype = torch, audio, getattr(torch, precision)
        self.sight = SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224", dtype=self.dtype).eval()
        if audio == "whisper":
            from transformers import WhisperFeatureExtractor, WhisperModel

            self.mels = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
            self.hearing = WhisperModel.from_pretrained("openai/whisper-tiny", dtype=self.dtype).encoder.eval()
        else:
            self.hearing = panns.ENCODER.load(panns.WEIGHTS.pull()).eval()
        self.transcriber = None
        if whisper:
            from faster_whisper import WhisperModel

            self.transcriber = WhisperModel(whisper, "cpu", compute_type="int8", cpu_threads=threads)

    def extract(self, path, out):
        stem, rate_hz = Path(out, Path(path).stem), 16_000 if self.audio == "whisper" else 32_000
        samples = sound(path, rate_hz)
        with self.torch.inference_mode():
            visual = np.concatenate([*map(self._see, pictures(path, stem.with_suffix(".cuts")))])
            np.savez(stem, visual=visual, audio=np.concatenate([*self._hear(samples, rate_hz)]))
        if self.transcriber:
            speech = samples if rate_hz == 16_000 else sound(path, 16_000)
            stem.with_suffix(".json").write_text(json.dumps(transcript(self.transcriber, speech)))
        return str(path)

    def _see(self, batch):
        pixels = (self.torch.tensor(batch) / 127.5 - 1).permute(0, 3, 1, 2)
        return self.sight(pixels.to(self.dtype)).pooler_output.float().numpy()

    def _hear(self, samples, rate_hz):
        clip = CLIP_S * rate_hz
        clips = max(round(len(samples) / clip + 0.45), 1)
        for window in np.split(np.pad(samples, (0, clip))[: clips * clip], range(10 * clip, clips * clip, 10 * clip)):
            if self.audio == "whisper":
                mels = self.mels(window, sampling_rate=rate_hz, return_tensors="pt").input_features
                states = self.hearing(mels.to(self.dtype)).last_hidden_state.float()
                yield states.view(10, 150, -1).mean(1)[: len(window) // clip].numpy()
            else:
                yield self.hearing(self.torch.tensor(window).view(-1, clip))[0].numpy()


def on_daft(paths, audio, out, whisper):
    import os

    import daft

    cores = len(os.sched_getaffinity(0))
    workers = min(cores, len(paths))

    @daft.cls(max_concurrency=workers, use_process=True)
    class Extractor:
        def __init__(self):
            self.loop = Loop(audio, whisper, cores // workers)

        def __call__(self, path: str) -> str:
            return self.loop.extract(path, out)

    frame = daft.from_pydict({"path": list(map(str, paths))}).into_batches(1)
    frame.with_column("done", Extractor()(daft.col("path"))).collect()


def main(way, audio, folder, out, whisper=None):
    paths = sorted(Path(folder).iterdir())
    if way == "daft":
        return on_daft(paths, audio, out, whisper)
    loop = Loop(audio, whisper, precision="bfloat16" if way == "loop-bfloat16" else "float32")
    for path in paths:
        loop.extract(path, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
