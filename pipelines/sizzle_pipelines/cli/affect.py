"""`sizzle affect`: fitting the model that rates words for valence, arousal and dominance."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import columns

affect = group("affect", "Fit the model that rates words for valence, arousal and dominance.")


@command("sizzle affect fit lexicon.csv --out affect.json", under=affect, lake=False)
def fit(
    _: Call,
    lexicon: Annotated[Path, Argument(help="A table with word, valence, arousal and dominance.")],
    out: Annotated[Path, Option(help="Where to write the model.")],
    scale: Annotated[tuple[float, float], Option(help="The lowest and highest possible rating.")] = (1, 9),
    seed_words: Annotated[int, Option(min=2, max=2000, help="How many words serve as seeds.")] = 600,
    corpus: Annotated[Path | None, Option(help="A text file, or a folder of .txt, to make word vectors from.")] = None,
    half_window: Annotated[int | None, Option(min=1, max=10, help="Words of context each side. Default: 1.")] = None,
    credit: Annotated[str | None, Option(help="Whose ratings these are. Default: the lexicon's name.")] = None,
) -> Outcome:
    """Fit the seed-word model to a lexicon. Use the result with --affect-model."""
    from sizzle.text.affect import read_affect_model
    from sizzle.text.lexicon import read_lexicon

    if half_window and not corpus:
        raise UsageError("--half-window needs --corpus.")
    if out.exists():
        try:
            read_affect_model(out)
        except UsageError:
            raise UsageError(f"{out} exists and is not an affect model. Give --out another name.") from None
    ratings, credit = read_lexicon(lexicon, scale), credit or lexicon.name
    from sizzle.text.affect_fit import fit_context, fit_pretrained

    if corpus:
        fitted = fit_context(ratings, credit, corpus, seed_words, half_window or 1)
    else:
        fitted = fit_pretrained(ratings, credit, seed_words)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = out.with_name(f".{out.name}.draft")
        draft.write_text(fitted.model.model_dump_json() + "\n", encoding="utf-8")
        draft.replace(out)
    except OSError as error:
        raise UsageError(f"Cannot write {out}: {error.strerror}.") from error
    table = columns(("dimension", "held-out r"), [(name, f"{r:.3f}") for name, r in fitted.held_out_r.items()])
    return Outcome(
        {"model": str(out), "words": fitted.word_count, "held_out_r": fitted.held_out_r},
        f"Fitted to {fitted.word_count:,} words.\n{table}\nUse it with --affect-model {out}",
    )
