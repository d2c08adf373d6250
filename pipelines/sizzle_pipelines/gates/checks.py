"""The quality gates: what features, labels and tables must be before anything relies on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations import expectations

from sizzle.errors import SizzleError
from sizzle.ingest.vitals import FEATURE_VITALS
from sizzle.labels.schema import KINDS, LABELS
from sizzle.lake.lake import Lake
from sizzle.lake.layout import DATA_DOCS
from sizzle.lake.schemas import STATUSES, TABLES
from sizzle.lake.storage import Store
from sizzle.timeline import Grid
from sizzle_pipelines.gates.validation import LARGEST, Expectation, Validation, between, from_schema, validate

TOLERANCE_S = 1e-3
MAX_FEATURE = 1e4
LIVELY_SPREAD = 0.1  # Where the label-free cues differ by this much between a video's clips,
COLLAPSED_SPREAD = 1e-3  # a working model's scores differ by more than this.


class GateError(SizzleError):
    """A gate refused a batch."""


@dataclass(frozen=True)
class GateReport:
    gate: str
    validations: Sequence[Validation]
    set_aside: dict[str, str] = field(default_factory=dict)  # The cause, by `video_id`.
    refusals: list[str] = field(default_factory=list)  # Why the whole batch may not pass.

    @classmethod
    def of(cls, gate: str, validations: Sequence[Validation]) -> "GateReport":
        set_aside = {
            key: f"It failed the {gate} gate, which expects that in {validation.name}, {rule}."
            for validation in reversed(validations)
            for key, rule in validation.rows.items()
        }
        refusals = [f"in {validation.name}, {rule}" for validation in validations for rule in validation.whole]
        return cls(gate, validations, set_aside, refusals)

    @property
    def passed(self) -> bool:
        return not self.set_aside and not self.refusals

    def write_docs(self, store: Store, folder: str = "latest") -> None:
        for validation in self.validations:
            validation.write_page(store, folder)

    def enforce(self, store: Store, run_id: str) -> None:
        """Keep its pages, and raise GateError if it refuses the whole batch."""
        self.write_docs(store)
        if not self.passed:
            self.write_docs(store, run_id)
        if self.refusals:
            raise GateError(
                f"A batch of videos failed the {self.gate} gate, which expects that {'; '.join(self.refusals)}. "
                f"It was not published. See {store.uri_of(f'{DATA_DOCS}/{run_id}')}."
            )


def _not_empty() -> Expectation:
    return expectations.ExpectTableRowCountToBeBetween(min_value=1, description="there is at least one row")


def _unique(key: Sequence[str]) -> Expectation:
    rule = f"no two rows share {' and '.join(key)}"
    if len(key) == 1:
        return expectations.ExpectColumnValuesToBeUnique(column=key[0], description=rule)
    return expectations.ExpectCompoundColumnsToBeUnique(column_list=key, description=rule)


def _one_of(column: str, values: Sequence[str]) -> Expectation:
    rule = f"{column} is one of {', '.join(values)}"
    return expectations.ExpectColumnValuesToBeInSet(column=column, value_set=list(values), description=rule)


def _with_times(rows: pa.Table, videos: pa.Table, key: str) -> tuple[pa.Table, list[Expectation]]:
    """`rows` with what the rules on their times need, and those rules."""
    duration_s = videos["duration_s"].take(pc.index_in(rows[key], videos[key])).fill_null(-LARGEST / 2)
    rows = rows.append_column("length_s", pc.subtract(rows["end_s"], rows["start_s"]))
    rows = rows.append_column("time_left_s", pc.subtract(duration_s, rows["end_s"]))
    return rows, [
        between("length_s", 0, LARGEST, "no row ends before it starts"),
        between("time_left_s", -TOLERANCE_S, LARGEST, "times lie within the video"),
    ]


def _with_gaps(shots: pa.Table) -> pa.Table:
    """With how far each shot is from meeting the one before it, the video's start and the video's end."""
    shots = shots.sort_by([("video_id", "ascending"), ("shot_index", "ascending")])
    ids, starts_s, ends_s, left_s = (shots[name].to_numpy() for name in ("video_id", "start_s", "end_s", "time_left_s"))
    is_first = np.append(True, ids[1:] != ids[:-1])
    gaps_s = abs(starts_s - np.where(is_first, 0, np.roll(ends_s, 1))) + np.roll(is_first, -1) * abs(left_s)
    return shots.append_column("gap_s", pa.array(gaps_s))


def _check_schema(name: str, table: pa.Table, schema: pa.Schema) -> Validation | None:
    """A validation if the columns or their types differ from the schema's."""
    found, wanted = ([f"{column.name}: {column.type}" for column in each] for each in (table.schema, schema))
    if found == wanted:
        return None
    rule = f"the columns are as declared (these differ: {', '.join(sorted({*found} ^ {*wanted})) or 'their order'})"
    listed = pa.table({column: pa.array([], pa.string()) for column in found or ["no columns"]})
    match = expectations.ExpectTableColumnsToMatchOrderedList(column_list=wanted, description=rule)
    return validate(name, listed, listed.column_names[0], [match])


def check_features(vitals: pa.Table) -> GateReport:
    """`vitals` has a row for each kind of feature of each video."""
    vitals = vitals.append_column("surplus_rows", pc.subtract(vitals["rows"], vitals["expected_rows"]))
    rules = [
        _not_empty(),
        *from_schema(FEATURE_VITALS),
        _unique(["video_id", "kind"]),
        between("surplus_rows", 0, 0, "the number of rows fits the duration"),
        between("not_finite", 0, 0, "every value is finite"),
        between("largest", 0, MAX_FEATURE, f"no value is beyond ±{MAX_FEATURE:g}"),
    ]
    return GateReport.of("features", [validate("features", vitals, "video_id", rules)])


def check_tables(tables: Mapping[str, pa.Table], clip_s: float, cue_spreads: Mapping[str, float]) -> GateReport:
    """A batch about to be published. `cue_spreads` is the range of the label-free scores of each video scored in it."""
    if wrong := [
        validation for name, rows in tables.items() if (validation := _check_schema(name, rows, TABLES[name]))
    ]:
        return GateReport.of("tables", wrong)
    videos, validations = tables["videos"], []
    for name, rows in tables.items():
        rules = [*from_schema(TABLES[name]), _unique(TABLES[name].metadata[b"key"].decode().split())]
        if name == "videos":
            rules += [_not_empty(), _one_of("status", STATUSES)]
        elif name == "video_topics":
            rows = _with_miscounts(rows, tables.get("topic_highlights", TABLES["topic_highlights"].empty_table()))
            rules += [between("miscount", 0, 0, "a topic has as many highlights as it counts")]
        elif len(rows):
            rows, time_rules = _with_times(rows, videos, "video_id")
            rules += time_rules
            if name == "shots":
                rows = _with_gaps(rows)
                rules.append(between("gap_s", 0, TOLERANCE_S, "shots tile the video"))
        else:
            continue  # Whether a video may have no rows is a rule of `scores`.
        validations.append(validate(name, rows, "video_id", rules))
    if cue_spreads:
        validations.append(
            _check_scores(tables.get("clips", TABLES["clips"].empty_table()), videos, clip_s, cue_spreads)
        )
    return GateReport.of("tables", validations)


def _with_miscounts(video_topics: pa.Table, topic_highlights: pa.Table) -> pa.Table:
    counts = topic_highlights.group_by(key := ["video_id", "topic"]).aggregate([("rank", "count")])
    rows = video_topics.join(counts, key)
    return rows.append_column("miscount", pc.subtract(rows["highlights"], rows["rank_count"].fill_null(0)))


def _check_scores(clips: pa.Table, videos: pa.Table, clip_s: float, cue_spreads: Mapping[str, float]) -> Validation:
    measures = [("score", "min"), ("score", "max"), ("clip_index", "count"), ("clip_index", "max")]
    scored = videos.filter(pc.field("video_id").isin(list(cue_spreads))).select(["video_id", "duration_s"])
    rows = scored.join(clips.group_by("video_id").aggregate(measures), "video_id")
    count, last = (rows[name].fill_null(0).to_numpy() for name in ("clip_index_count", "clip_index_max"))
    durations_s = np.nan_to_num(rows["duration_s"].to_numpy()).clip(0, LARGEST)
    expected = np.array([Grid(clip_s).clip_count(duration_s) for duration_s in durations_s])
    lively = np.array([cue_spreads[video_id] >= LIVELY_SPREAD for video_id in rows["video_id"].to_pylist()])
    spread = np.nan_to_num(rows["score_max"].to_numpy() - rows["score_min"].to_numpy())
    rules = [between("misfit_clips", 0, 0, "the number of clips fits the duration")]
    if lively.any():
        rule = "scores differ between the clips of an eventful video; the model's have collapsed"
        rules.append(expectations.ExpectColumnMaxToBeBetween(column="varies", min_value=1, description=rule))
    misfit = abs(count - expected) + abs(last + 1 - expected)
    varies = (lively & (spread >= COLLAPSED_SPREAD)).astype(int)
    table = pa.table({"video_id": rows["video_id"], "misfit_clips": misfit, "varies": varies})
    return validate("scores", table, "video_id", rules)


def check_labels(lake: Lake, labels: pa.Table) -> GateReport:
    """Raise GateError unless `labels`, the rows that training is about to use, are sound."""
    if not (validation := _check_schema("labels", labels, LABELS)):
        videos = lake.read("videos", ["content_id", "duration_s"]).drop_null()
        rows, time_rules = _with_times(labels, videos, "content_id")
        validation = validate(
            "labels", rows, "name", [_not_empty(), *from_schema(LABELS), _one_of("kind", KINDS), *time_rules]
        )
    report = GateReport.of("labels", [validation])
    report.write_docs(lake.store)
    if not report.passed:
        broken = [*validation.whole, *(f"{rule} ({name})" for name, rule in list(validation.rows.items())[:5])]
        page = lake.store.uri_of(f"{DATA_DOCS}/latest/labels.html")
        raise GateError(f"The labels failed their gate, which expects that {'; '.join(broken)}. See {page}.")
    return report
