"""The assets `features`, `model` and `tables`. Each step calls the function that a command calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from sizzle.errors import SizzleError, UsageError
from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.layout import DATA_DOCS, RUNS
from sizzle.topics.store import topics_of
from sizzle_pipelines.gates.checks import GateError
from sizzle_pipelines.health.runs import past_runs
from sizzle_pipelines.orchestration.deployment import Deployment
from sizzle_pipelines.registry.families import named_family, topic_family
from sizzle_pipelines.registry.models import resolve, untrained_name
from sizzle_pipelines.run import job
from sizzle_pipelines.run.record import COUNTS
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import TooFewLabelsError
from sizzle_pipelines.training.train import Trained, train

FEATURES, MODEL, TABLES = map(dg.AssetKey, ("features", "model", "tables"))
GATES = {
    "features": dg.AssetCheckSpec("features_gate", asset=FEATURES, description="Finite, in range, and complete."),
    "tables": dg.AssetCheckSpec("tables_gate", asset=TABLES, description="Schema, keys, times and scores that vary."),
    "labels": dg.AssetCheckSpec("labels_gate", asset=MODEL, description="Schema, kinds, and times within the video."),
    "promotion": dg.AssetCheckSpec("promotion_gate", asset=MODEL, description="The new model beats the champion."),
}
MOST_FAILURES_SHOWN = 20
Results = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


def build_assets(deployment: Deployment) -> list[dg.AssetsDefinition]:
    retries = dg.RetryPolicy(deployment.retries, deployment.retry_delay_s, dg.Backoff.EXPONENTIAL)

    # One step makes both, since `extract` followed by `score` would read each video's sound twice.
    @dg.multi_asset(
        specs=[
            dg.AssetSpec(FEATURES, description="Embeddings, perceptual frames and words.", kinds={"ray", "parquet"}),
            dg.AssetSpec(
                TABLES,
                deps=[FEATURES, MODEL],
                description="Highlights, those of topics, and audio summaries.",
                kinds={"ray", "parquet"},
            ),
        ],
        check_specs=[GATES["features"], GATES["tables"]],
        can_subset=True,
        group_name="sizzle",
        retry_policy=retries,
    )
    def process_videos(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        with _step(context):
            yield from _process(context, deployment)

    @dg.multi_asset(
        specs=[
            dg.AssetSpec(
                MODEL, deps=[FEATURES], description="The champion, and each topic's.", kinds={"pytorch", "mlflow"}
            )
        ],
        check_specs=[GATES["labels"], GATES["promotion"]],
        can_subset=True,  # A gate that did not run is then shown as skipped.
        group_name="sizzle",
        retry_policy=retries,
    )
    def train_model(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        with _step(context):
            yield from _train(context, deployment)

    return [process_videos, train_model]


@contextmanager
def _step(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Sizzle's errors as Dagster's. Those that a retry cannot fix are not retried."""
    if not context.selected_asset_keys:
        raise dg.Failure("A gate checks data on its way into the lake. Materialize its asset.", allow_retries=False)
    try:
        yield
    except SizzleError as error:
        raise dg.Failure(str(error), allow_retries=not isinstance(error, UsageError | GateError)) from None


def _check(
    context: dg.AssetExecutionContext, gate: str, passed: bool, description: str | None = None, *, refused: bool = False
) -> Results:
    if (key := GATES[gate].key) in context.selected_asset_check_keys:
        yield dg.AssetCheckResult(
            passed=passed,
            asset_key=key.asset_key,
            check_name=key.name,
            severity=dg.AssetCheckSeverity.ERROR if refused else dg.AssetCheckSeverity.WARN,
            description=description,
        )


def _process(context: dg.AssetExecutionContext, deployment: Deployment) -> Results:
    chosen = [key for key in (FEATURES, TABLES) if key in context.selected_asset_keys]
    lake, settings = deployment.open(create=FEATURES in chosen)
    try:
        if chosen == [TABLES]:
            record = job.score(lake, settings).as_json()
        else:
            record = (job.run if TABLES in chosen else job.extract)(deployment.sources, lake, settings).as_json()
    except GateError as error:
        for gate, passed in next(past_runs(lake.store)).record["gates"].items():
            yield from _check(context, gate, passed, None if passed else str(error), refused=not passed)
        raise
    for key in chosen:
        yield dg.MaterializeResult(asset_key=key, metadata=_described(lake, record))
    docs = lake.store.uri_of(f"{DATA_DOCS}/{record['run_id']}")
    for gate, passed in record["gates"].items():
        yield from _check(context, gate, passed, None if passed else f"Some videos were set aside. See {docs}.")
    if record["exit_code"]:
        causes = [f"{uri} was not exported: {why}" for uri, why in record["not_exported"].items()]
        if record["failed"] > settings.run.max_failed:
            causes.append(f"{record['failed']} videos failed; max_failed allows {settings.run.max_failed}.")
        raise dg.Failure(
            f"{' '.join(causes)} The others are published.",
            _described(lake, record),
            allow_retries=False,
        )


def _described(lake: Lake, record: dict[str, Any]) -> dict[str, Any]:
    return {name: record[name] for name in ("run_id", "command", *COUNTS, "decoded_s", "models", "exports")} | {
        "failures": record["failures"][:MOST_FAILURES_SHOWN],
        **({"report": dg.MetadataValue.path(record["report"])} if record["report"] else {}),
        "record": dg.MetadataValue.path(lake.store.uri_of(f"{RUNS}/{record['run_id']}.json")),
    }


def _train(context: dg.AssetExecutionContext, deployment: Deployment) -> Results:
    """The model that the settings name, and then one for each other topic that has labels."""
    lake, settings = deployment.open(promote=True)
    labelled, named = set(stored_labels(lake)["topic"].to_pylist()), named_family(lake, settings.target)
    topics = [each.name for each in topics_of(lake) if each.name in labelled and topic_family(each.name) != named]
    try:
        metadata, first = _train_one(context, lake, settings)
        of_topics = {
            name: _train_one(context, lake, settings.changed(task="highlights", topic=name, category=None))
            for name in topics
        }
    except GateError as error:
        yield from _check(context, "labels", False, str(error), refused=True)
        raise
    yield dg.MaterializeResult(metadata=metadata | {"topics": {name: each[0] for name, each in of_topics.items()}})
    if trained := [each for each in (first, *(each[1] for each in of_topics.values())) if each]:
        if settings.learning.resolved_recipe().needs_labels or any(each.videos["validation"] for each in trained):
            yield from _check(context, "labels", True)
        reasons = "\n\n".join(f"{each.model}: {each.reason}" for each in trained)
        yield from _check(context, "promotion", all(each.promoted for each in trained), reasons)


def _train_one(
    context: dg.AssetExecutionContext, lake: Lake, settings: Settings
) -> tuple[dict[str, Any], Trained | None]:
    metadata: dict[str, Any]
    try:
        trained = train(lake, settings)
        metadata = {"trained": trained.model, "mlflow_run_id": trained.mlflow_run_id, "videos": trained.videos}
        metadata |= trained.metrics
    except TooFewLabelsError as error:  # Every lake and every topic starts so, which is no failure.
        context.log.warning(str(error))
        trained, metadata = None, {"not_trained": str(error)}
    champion = resolve(lake, family := named_family(lake, settings.target))
    return {"champion": champion.name if champion else untrained_name(family)} | metadata, trained
