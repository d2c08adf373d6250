"""Write the demo's commentary into the package. Needs `espeak-ng`; the product itself does not."""

import json
import subprocess
import tempfile
from pathlib import Path

import av

FOLDER = Path(__file__).parents[1] / "components/sizzle/media/speech"
LINES = {
    "intro": "Good evening, and welcome to the great race.",
    "race": "The red ball is in front, but blue is getting closer.",
    "crash": "Oh no! What a terrible crash!",
    "winner": "And the green ball is the winner. What a wonderful victory!",
}
VOICE = ["-v", "en-us", "-s", "150", "-a", "90", "-z"]  # Unhurried, below clipping, with no pause at the end.


def synthesise(text: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wave = Path(scratch) / "line.wav"
        subprocess.run(["espeak-ng", *VOICE, "-w", str(wave), text], check=True)
        with av.open(wave) as source, av.open(target, "w", options={"fflags": "+bitexact"}) as output:
            stream = output.add_stream("libopus", rate=48_000, layout="mono", bit_rate=32_000)
            for frame in [*source.decode(audio=0), None]:
                output.mux(stream.encode(frame))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, text in LINES.items():
        synthesise(text, FOLDER / f"{name}.opus")
    (FOLDER / "lines.json").write_text(json.dumps(LINES, indent=2) + "\n")
