"""A lake's labels: reading, changing, undoing and mending them. It needs no lock, so it works during a run.

A writer appends to the history and then replaces `labels.parquet`, which notes the revision that it holds. If the
writer dies between the two, readers apply the missing revision themselves, and the next writer stores it.
"""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import ConflictError, UsageError
from sizzle.labels.changes import Difference, difference, merged
from sizzle.labels.history import CURE, DamagedLabelsError, History, Revision, as_labels, decode, encode, fingerprint
from sizzle.labels.schema import LABELS
from sizzle.lake.lake import Lake
from sizzle.lake.retrying import tries

log = logging.getLogger(__name__)
PATH = "labels/labels.parquet"
NO_LABELS = LABELS.empty_table()


@dataclass(frozen=True)
class State:
    labels: pa.Table
    revision: int | None  # None in a file that Sizzle 0.1 or another program wrote.


def stored_labels(lake: Lake) -> pa.Table:
    """Every row, with those of content that the lake no longer has."""
    return _newest(lake, _read_file(lake)).labels


def labelled_content_ids(lake: Lake) -> set[str]:
    return set(stored_labels(lake)["content_id"].unique().to_pylist())


def ever_labelled(lake: Lake) -> set[tuple[str, str]]:
    """Each `content_id` and `name` that the labels or their history hold."""
    history, tables = History(lake.store), [stored_labels(lake)]
    for number in history.numbers():
        with suppress(DamagedLabelsError):
            revision = history.read(number)
            tables += [revision.added, revision.removed]
    return set(zip(*pa.concat_tables(tables).select(["content_id", "name"]).to_pydict().values(), strict=True))


def add_labels(lake: Lake, labels: pa.Table, action: str = "add", *, dry_run: bool = False) -> Difference:
    """Store a `label_table`, in place of the earlier labels of each video, topic, annotator and kind that it names.

    Settings are chosen on `validation` videos, so a data set's reported videos belong in `test`.
    """
    return change_labels(lake, action, lambda present: merged(present, labels), dry_run=dry_run)


def remove_labels(lake: Lake, which: pc.Expression, *, dry_run: bool = False) -> Difference:
    kept = ~pc.coalesce(which, pc.scalar(False))
    return change_labels(lake, "remove", lambda present: present.filter(kept), dry_run=dry_run)


def change_labels(
    lake: Lake, action: str, change: Callable[[pa.Table], pa.Table], *, dry_run: bool = False
) -> Difference:
    """Replace the labels by `change(labels)`, which is called again if someone else wrote in the meantime."""
    if dry_run:
        return difference(before := stored_labels(lake), change(before))
    for _ in tries():
        before, last = _recorded(lake)
        revision = Revision.between(before, after := change(before), last + 1, action, undoes=None)
        if not (len(revision.added) or len(revision.removed)) or _commit(lake, revision, after):
            return difference(before, after)
    raise _always_changed(lake)


def undo_labels(lake: Lake) -> tuple[Revision, Difference]:
    """Take back the newest change that still stands, and return it. The next call takes back the one before."""
    for _ in tries():
        before, last = _recorded(lake)
        undone = _last_standing(History(lake.store), last)
        after = undone.taken_back_from(before)
        if _commit(lake, Revision.between(before, after, last + 1, f"undo {undone.number}", undone.number), after):
            return undone, difference(before, after)
    raise _always_changed(lake)


def restore_labels(lake: Lake, number: int) -> Difference:
    """Return to the labels as revision `number` left them. That is a change like any other, so it can be undone."""
    if not (history := History(lake.store)).has(number):
        raise UsageError(f"The labels have no change {number}. `sizzle labels history` lists them.")
    labels = history.labels_after(number)
    return change_labels(lake, f"return to {number}", lambda _: labels)


def forget_labels(lake: Lake, content_ids: Collection[str]) -> None:
    """Remove these videos from the labels and from all their history, for good. If it is cut short, call it again."""
    if not content_ids:
        return
    theirs = pc.field("content_id").isin(pa.array(list(content_ids), pa.string()))
    try:
        change_labels(lake, "forget", lambda present: present.filter(~theirs))
    except DamagedLabelsError:
        mend_labels(lake)
        change_labels(lake, "forget", lambda present: present.filter(~theirs))
    history = History(lake.store)
    for number in history.numbers():
        try:
            revision = history.read(number)
        except DamagedLabelsError:  # It may still hold their rows.
            history.blank_out(number)
            continue
        if len(revision.added.filter(theirs)) or len(revision.removed.filter(theirs)):
            added, removed = revision.added.filter(~theirs), revision.removed.filter(~theirs)
            action = revision.action if len(added) or len(removed) else "forget"  # It may name their file of markers.
            history.overwrite(replace(revision, action=action, added=added, removed=removed))


def mend_labels(lake: Lake) -> bool:
    """Rebuild a lost or damaged `labels.parquet` from the history, or a damaged history from it. True if it did."""
    history = History(lake.store)
    try:
        stored = _read_file(lake)
    except DamagedLabelsError as error:
        if not (numbers := history.numbers()):
            raise
        try:
            _write_file(lake, history.labels_after(numbers[-1]), numbers[-1])
        except DamagedLabelsError:
            message = f"{lake.store.uri_of(PATH)} and its history are both damaged. Restore either from a backup."
            raise DamagedLabelsError(message) from error
        return True
    with suppress(DamagedLabelsError):
        labels, last = _recorded(lake)
        if fingerprint(history.labels_after(last)) == fingerprint(labels):
            return False
    if stored:
        _record_whole(lake, stored)
    return True


def _last_standing(history: History, number: int) -> Revision:
    while number:
        revision = history.read(number)
        if revision.is_whole and not len(revision.removed):  # What came before it is not known.
            break
        if not revision.undoes and (len(revision.added) or len(revision.removed)):
            return revision
        number = (revision.undoes or number) - 1
    raise UsageError("There is no change to the labels left to undo.")


def _commit(lake: Lake, revision: Revision, labels: pa.Table) -> bool:
    """False if someone else wrote first."""
    if revision.number == 1 and not revision.is_whole:  # A history without the file would look like a loss.
        lake.store.update(PATH, lambda data: encode(NO_LABELS, {"revision": 0}) if data is None else None)
    if is_first := History(lake.store).append(revision):
        _write_file(lake, labels, revision.number)
    return is_first


def _recorded(lake: Lake) -> tuple[pa.Table, int]:
    """The labels and the newest revision's number, once the file and the history agree on them."""
    history = History(lake.store)
    for _ in tries():
        if not (stored := _read_file(lake)):
            return NO_LABELS, 0
        newest = _newest(lake, stored)
        number = newest.revision or 0
        expected = history.read(number).fingerprint if history.has(number) else fingerprint(NO_LABELS)
        if newest.revision is None or fingerprint(newest.labels) != expected:
            _record_whole(lake, stored)
            continue
        if newest.revision != stored.revision:
            _write_file(lake, newest.labels, number)
        return newest.labels, number
    raise _always_changed(lake)


def _always_changed(lake: Lake) -> ConflictError:
    return ConflictError(f"The labels of {lake.uri} had just been changed by someone else at every try. Try again.")


def _record_whole(lake: Lake, stored: State) -> None:
    """Add to the history labels that it does not account for: those of Sizzle 0.1, of a backup, or edited by hand."""
    history, earlier, labels, is_recorded = History(lake.store), NO_LABELS, stored.labels, False
    last = max([*history.numbers(), stored.revision or 0])
    with suppress(DamagedLabelsError):
        labels = _newest(lake, stored).labels
    with suppress(DamagedLabelsError):
        earlier = history.labels_after(last)
        is_recorded = last > 0 and fingerprint(labels) == fingerprint(earlier) == history.read(last).fingerprint
    now = _read_file(lake)
    if not now or now.revision != stored.revision:  # Another writer has done it, and may have gone on.
        return
    if is_recorded:
        _write_file(lake, labels, last)
        return
    revision = Revision(last + 1, "found in labels.parquet", labels, earlier, fingerprint(labels), is_whole=True)
    if _commit(lake, revision, labels) and last:
        log.warning("%s differs from the labels' history. It is kept, as change %d.", lake.store.uri_of(PATH), last + 1)


def _newest(lake: Lake, stored: State | None) -> State:
    """With the revisions that the file does not hold yet."""
    history, state = History(lake.store), stored or State(NO_LABELS, None)
    while state.revision is not None and history.has(state.revision + 1):
        state = State(history.read(state.revision + 1).applied_to(state.labels), state.revision + 1)
    return state


def _read_file(lake: Lake) -> State | None:
    """None if the lake never had labels."""
    history, uri = History(lake.store), lake.store.uri_of(PATH)
    if not lake.store.stat(PATH) and not history.numbers():
        return None
    try:
        state = _parse(lake.store.read(PATH))
    except FileNotFoundError:
        raise DamagedLabelsError(f"{uri} is missing, but the lake has had labels. {CURE}") from None
    if not state:
        cure = CURE if history.numbers() else "It has no history yet: restore it from a backup, or delete it."
        raise DamagedLabelsError(f"{uri} is damaged. {cure}")
    return state


def _write_file(lake: Lake, labels: pa.Table, revision: int) -> None:
    def unless_newer(data: bytes | None) -> bytes | None:
        present = _parse(data) if data else None
        return None if present and (present.revision or 0) > revision else encode(labels, {"revision": revision})

    lake.store.update(PATH, unless_newer)


def _parse(data: bytes) -> State | None:
    """None if it is damaged."""
    try:
        table, note = decode(data)
        return State(as_labels(table), note.get("revision"))
    except (OSError, ValueError, KeyError, pa.ArrowException):
        return None
