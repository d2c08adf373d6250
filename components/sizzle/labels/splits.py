"""Which videos are trained on, chosen on and reported.

A video gets its split when it is first labelled, and keeps it: the split is stored with its labels. Videos are dealt
out rather than hashed, so that a handful of them, and each category, still fill all three splits.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sizzle.cache import digest
from sizzle.errors import UsageError
from sizzle.labels.schema import SPLITS

SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}


@dataclass(frozen=True)
class Member:
    """A labelled video, as far as its split depends on it."""

    content_id: str
    name: str
    category: str | None = None
    group: str | None = None
    given: str | None = None
    assigned: str | None = None
    has_positives: bool = True


def assign_splits(members: Iterable[Member]) -> dict[str, str]:
    """The split of each `content_id`: the one given for it or its group, else the one it had, else the emptiest."""
    units = defaultdict(list)
    for member in members:
        units[digest("group", member.group) if member.group else digest(member.content_id)].append(member)
    settled = {key: _settled_split(unit) for key, unit in units.items()}
    overall: Counter[str] = Counter()
    in_category: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    splits: dict[str, str] = {}
    for key in sorted(units, key=lambda key: (settled[key] is None, key)):
        unit = units[key]
        alike = in_category[unit[0].category]
        if any(member.has_positives for member in unit):
            split = settled[key] or _emptiest(overall, alike)
            overall[split] += 1
            alike[split] += 1
        else:  # There is nothing to rank in it, so it could only be learned from.
            split = settled[key] or "train"
        splits |= {member.content_id: split for member in unit}
    return splits


def videos_needed(held: Counter[str], wanted: Counter[str]) -> int:
    """How many more videos must be labelled before the splits hold at least `wanted`."""
    counts = held.copy()
    while wanted - counts:
        counts[_emptiest(counts)] += 1
    return counts.total() - held.total()


def set_aside_for_validation(training: Sequence[Member]) -> set[str]:
    """The training videos to choose on where a file gave `train` and `test` only: by hash, about a fifth of them."""
    draws = {member.content_id: int(digest("validation", member.group or member.content_id), 16) for member in training}
    limit = max(SHARES["validation"] * 16 ** len(digest()), min(draws.values(), default=0))
    return {content_id for content_id, draw in draws.items() if draw <= limit}


def _settled_split(unit: Sequence[Member]) -> str | None:
    given = {member.given: member.name for member in unit if member.given}
    if len(given) > 1:
        clash = " and ".join(f"{name} is in {split}" for split, name in given.items())
        raise UsageError(f"The videos of group {unit[0].group!r} must share a split, but {clash}.")
    # Videos that join a group move towards training, so that none that was learned from is later reported.
    had = {member.assigned for member in unit}
    return next(iter(given), None) or next((split for split in SPLITS if split in had), None)


def _emptiest(*tallies: Counter[str]) -> str:
    """The split that would be furthest below its share after one more video."""
    return max(SPLITS, key=lambda split: sum(SHARES[split] * (tally.total() + 1) - tally[split] for tally in tallies))
