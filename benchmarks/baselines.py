"""The usual ways to extract the same features: `python -m benchmarks.baselines {loop,daft} AUDIO FOLDER OUT`.

`loop` reads two ffmpeg pipes for each file and runs X-CLIP and the audio network in eager float32 torch.
`daft` runs the loop's extraction as a Daft class.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

CLIP_S = 3
BATCH_CLIPS = 4


def _ffmpeg(path, options):
    command = ["ffmpeg", "-v", "error", "-i", str(path), *options.split(), "-"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=1 << 22)


def stacks(path, rate, size, length):
    """Batches of (stacks, length, size, size, 3). ffmpeg goes on decoding while a batch is encoded."""
    crop = f"scale={size}:{size}:force_original_aspect_ratio=increase:flags=bilinear,crop={size}:{size}"
    with _ffmpeg(path, f"-an -vf fps={rate},{crop} -f rawvideo -pix_fmt rgb24") as pipe, ThreadPoolExecutor(1) as pool:
        batch_bytes = BATCH_CLIPS * length * size * size * 3
        coming = pool.submit(pipe.stdout.read, batch_bytes)
        while data := coming.result():
            coming = pool.submit(pipe.stdout.read, batch_bytes)
            frames = np.frombuffer(data, np.uint8).reshape(-1, size, size, 3)
            yield np.concatenate([frames, frames[[-1] * (-len(frames) % length)]]).reshape(-1, length, size, size, 3)


def sound(path, rate_hz):
    with _ffmpeg(path, f"-vn -ac 1 -ar {rate_hz} -f f32le") as pipe:
        return np.frombuffer(pipe.stdout.read(), np.float32)


class Loop:
    def __init__(self, audio, threads=None):
        import torch
        from transformers import XCLIPModel

        from sizzle.encoders import panns

        torch.set_num_threads(threads or torch.get_num_threads())
        self.torch, self.audio = torch, audio
        self.sight = XCLIPModel.from_pretrained("microsoft/xclip-base-patch32").eval()
        if audio == "whisper":
            from transformers import WhisperFeatureExtractor, WhisperModel

            self.mels = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
            self.hearing = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
        else:
            self.hearing = panns.ENCODER.load(panns.WEIGHTS.pull()).eval()

    def extract(self, path, out):
        with self.torch.inference_mode():
            np.savez(
                Path(out) / Path(path).stem,
                visual=np.concatenate([*self._see(path)]),
                audio=np.concatenate([*self._hear(path)]),
            )
        return str(path)

    def _see(self, path):
        torch, model = self.torch, self.sight
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255
        for batch in stacks(path, f"8/{CLIP_S}", 224, 8):
            pixels = ((torch.tensor(batch) - mean) / std).flatten(0, 1).permute(0, 3, 1, 2)
            frames = model.visual_projection(model.vision_model(pixels).pooler_output)
            yield model.mit(frames.view(len(batch), 8, -1)).pooler_output.numpy()

    def _hear(self, path):
        rate_hz = 16_000 if self.audio == "whisper" else 32_000
        samples, clip = sound(path, rate_hz), CLIP_S * rate_hz
        clips = max(round(len(samples) / clip + 0.45), 1)
        for window in np.split(np.pad(samples, (0, clip))[: clips * clip], range(10 * clip, clips * clip, 10 * clip)):
            if self.audio == "whisper":
                mels = self.mels(window, sampling_rate=rate_hz, return_tensors="pt").input_features
                yield self.hearing(mels).last_hidden_state.view(10, 150, -1).mean(1)[: len(window) // clip].numpy()
            else:
                yield self.hearing(self.torch.tensor(window).view(-1, clip))[0].numpy()


def on_daft(paths, audio, out):
    import os

    import daft

    cores = len(os.sched_getaffinity(0))
    workers = min(cores, len(paths))

    @daft.cls(max_concurrency=workers, use_process=True)
    class Extractor:
        def __init__(self):
            self.loop = Loop(audio, cores // workers)

        def __call__(self, path: str) -> str:
            return self.loop.extract(path, out)

    frame = daft.from_pydict({"path": list(map(str, paths))}).into_batches(1)
    frame.with_column("done", Extractor()(daft.col("path"))).collect()


def main(way, audio, folder, out):
    paths = sorted(Path(folder).iterdir())
    if way == "daft":
        return on_daft(paths, audio, out)
    loop = Loop(audio)
    for path in paths:
        loop.extract(path, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
