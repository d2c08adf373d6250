"""`python -m benchmarks NAME` runs one benchmark, and `NAME --help` gives its options.

To add one, write the module `benchmarks/NAME.py` with a `main(arguments: list[str])`, and give it a line below.
"""

import argparse
import importlib

BENCHMARKS = {
    "extraction": "Speed beside an ffmpeg and torch loop, Daft, the release, or a bucket",
    "whole_run": "An hour of talk with transcription, beside that loop and faster-whisper",
    "fidelity": "What each speed-up gives up against --exact",
    "commands": "The time of every command, on a small input and a large one",
    "gpu": "A GPU's encoders, decoders and training against the CPU, and their speed",
    "rendering": "The time of previews and reels, beside the release's",
    "scale": "A three-hour video, a lake of 100,000 videos, and a report on 10,000",
    "year": "A run with nothing new and status, after a year of nightly runs: 100,000 videos and a million",
    "highlights": "The recipes and the paper's ablations on YouTube Highlights",
    "moments": "The edges of highlights against cuts and sentences, and the language of transcripts",
    "shots": "Shots on labelled videos and on montages, and what they add to extraction",
    "shots_fit": "Fits the weights by which cuts and dissolves are found",
    "recipes": "The recipes and the default one's parts, cross-validated on YouTube Highlights",
    "learning": "Suggestions and promotion on UCF101, and their speed on 100,000 clips",
    "review": "How soon the review app plays the next suggestion, among 100,000 clips",
    "sound": "Word boundaries, transcripts, the cuts of summaries, and the saliency classifier",
    "transcription": "CPU time and word errors of transcription, beside faster-whisper's usual call",
    "search": "Search by picture and by speech, eight bits against float32, and a million clips",
    "clips": "Finding re-encodes, and the top ten as clips with their loudness",
    "topics": "Precision and recall of topics in words alone, on part of UCF101",
}


def main() -> None:
    listing = "\n".join(f"{name:15}{summary}" for name, summary in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", nargs="?", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the benchmark's own")
    args = parser.parse_args()
    if args.name:
        importlib.import_module(f"benchmarks.{args.name}").main(args.arguments)
    else:
        parser.print_help()


if __name__ == "__main__":
    main()
