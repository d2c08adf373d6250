"""`sizzle affect`: fitting the model that rates words for valence, arousal and dominance."""

import argparse
from pathlib import Path

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns

MAX_SEEDS = 2000
MAX_HALF_WINDOW = 10


def register(commands: Commands) -> None:
    summary = "Fit the model that rates words for valence, arousal and dominance."
    actions = commands.add_parser("affect", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    parser = add_command(
        actions,
        "fit",
        _fit,
        summary="Fit the seed-word model to a lexicon. Use the result with --affect-model.",
        example="sizzle affect fit lexicon.csv --out affect.json",
        lake=False,
    )
    add = parser.add_argument
    add("lexicon", type=Path, metavar="LEXICON", help="A table with word, valence, arousal and dominance.")
    add("--out", type=Path, required=True, metavar="FILE", help="Where to write the model.")
    add(
        "--scale",
        type=float,
        nargs=2,
        default=(1.0, 9.0),
        metavar=("LOW", "HIGH"),
        help="The lowest and highest rating that could be given. Default: 1 9.",
    )
    add("--seed-words", type=int, default=600, metavar="K", help="How many words serve as seeds. Default: 600.")
    add(
        "--corpus",
        type=Path,
        metavar="PATH",
        help="A text file or a folder of .txt files. Its context vectors then replace the pretrained ones.",
    )
    add("--half-window", type=int, metavar="H", help="Words of context on each side, with --corpus. Default: 1.")
    add("--credit", metavar="TEXT", help="Whose ratings these are, kept in the model. Default: the lexicon's name.")


def _fit(args: argparse.Namespace) -> Outcome:
    from sizzle.text.lexicon import read_lexicon

    _check(args)
    lexicon = read_lexicon(args.lexicon, tuple(args.scale))
    from sizzle.text.affect_fit import fit_context, fit_pretrained

    credit = args.credit or args.lexicon.name
    if args.corpus:
        fit = fit_context(lexicon, credit, args.corpus, args.seed_words, args.half_window or 1)
    else:
        fit = fit_pretrained(lexicon, credit, args.seed_words)
    try:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        draft = args.out.with_name(f".{args.out.name}.draft")
        draft.write_text(fit.model.model_dump_json() + "\n", encoding="utf-8")
        draft.replace(args.out)
    except OSError as error:
        raise UsageError(f"Cannot write {args.out}: {error.strerror}.") from error
    table = columns(("dimension", "held-out r"), [(name, f"{r:.3f}") for name, r in fit.held_out_r.items()])
    return Outcome(
        {"model": str(args.out), "words": fit.word_count, "held_out_r": fit.held_out_r},
        f"Fitted to {fit.word_count:,} words.\n{table}\nUse it with --affect-model {args.out}",
    )


def _check(args: argparse.Namespace) -> None:
    from sizzle.text.affect import read_affect_model

    if not 2 <= args.seed_words <= MAX_SEEDS:
        raise UsageError(f"--seed-words must be from 2 to {MAX_SEEDS}.")
    if args.half_window is not None and not (args.corpus and 1 <= args.half_window <= MAX_HALF_WINDOW):
        raise UsageError(f"--half-window needs --corpus, and must be from 1 to {MAX_HALF_WINDOW}.")
    if args.out.exists():
        try:
            read_affect_model(args.out)
        except UsageError:
            raise UsageError(f"{args.out} exists and is not an affect model. Give --out another name.") from None
