"""`sizzle models`."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from typer import Argument, Option

from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import columns
from sizzle_pipelines.settings.training import TaskSettings, task_named_by

models = group("models", "List the registered models, and choose the champion that runs score with.")


@command("sizzle models list --lake lake", "topic", under=models)
def list_(call: Call) -> Outcome:
    """List the models, or those of one topic."""
    from sizzle_pipelines.registry.address import recorded_address
    from sizzle_pipelines.registry.catalogue import read_catalogue
    from sizzle_pipelines.registry.families import families_of, named_family, topic_of
    from sizzle_pipelines.registry.models import CATEGORY_TAG, CHAMPION, METRICS_TAG, RECIPE_TAG, ResolvedModel

    lake, settings = call.open()
    families = families_of(lake) if settings.target.topic is None else [named_family(lake, settings.target)]
    models: list[dict[str, Any]] = []
    if address := recorded_address(lake):
        for family in families:
            catalogue = read_catalogue(address, family)
            for number, version in sorted(catalogue.versions.items()):
                model = ResolvedModel(address, family, version)
                models.append(
                    {
                        "model": model.name,
                        "topic": topic_of(family),
                        "champion": catalogue.aliases.get(CHAMPION) == number,
                        "created": f"{datetime.fromtimestamp(version.created_ms / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}",
                        "recipe": version.tags.get(RECIPE_TAG),
                        "category": version.tags.get(CATEGORY_TAG),
                        "metrics": json.loads(version.tags.get(METRICS_TAG, "{}")),
                        "model_uri": model.uri,
                    }
                )
    data = {"registry": address.shown if address else None, "models": models}
    if not models:
        whose = "lake" if settings.target.topic is None else "topic"
        return Outcome(data, f"The {whose} has no models. `sizzle train` makes one.")
    header = ["model", "champion", "created", "recipe", "category"]
    rows = [
        [model[key] for key in header]
        + [
            model["metrics"].get(f"{split}_map", model["metrics"].get(f"{split}_auc_both"))
            for split in ("validation", "test")
        ]
        for model in models
    ]
    return Outcome(data, f"{columns([*header, 'validation', 'test'], rows)}\n\nRegistry: {data['registry']}")


@command("sizzle models promote highlights/3 --lake lake", TaskSettings, under=models)
def promote(
    call: Call, ref: Annotated[str, Argument(help="A version, `latest`, or `label-free` for none.")]
) -> Outcome:
    """Make a model the champion, whatever it scores."""
    from sizzle_pipelines.registry.families import named_family
    from sizzle_pipelines.training.promotion import promote

    lake, settings = call.open(**task_named_by(ref))
    return _new_champion(family := named_family(lake, settings.target), promote(lake, family, ref))


@command("sizzle models rollback --lake lake", TaskSettings, under=models)
def rollback(call: Call) -> Outcome:
    """Restore the previous champion. `--promote` leaves it until the labels change."""
    from sizzle_pipelines.registry.families import named_family
    from sizzle_pipelines.training.promotion import rollback

    lake, settings = call.open()
    return _new_champion(family := named_family(lake, settings.target), rollback(lake, family))


@command("sizzle models connect --lake lake", under=models)
def connect(
    call: Call, fresh: Annotated[bool, Option("--fresh", help="Start with no models, as a lake's copy should.")] = False
) -> Outcome:
    """Use the registry at MLFLOW_TRACKING_URI (or, if unset, the lake's own) from now on. Copies no models."""
    from sizzle_pipelines.registry.address import named_address
    from sizzle_pipelines.registry.connection import connect

    connect(named_address(call.open()[0]), fresh=fresh)
    listed = list_(call)
    return Outcome(listed.data, f"The lake now uses {listed.data['registry']}.\n\n{listed.text}")


def _new_champion(family: str, name: str) -> Outcome:
    from sizzle_pipelines.registry.families import task_of_family, topic_of

    text = f"Runs now use {name} for {family}. `sizzle score` brings earlier videos up to date."
    return Outcome({"task": task_of_family(family), "topic": topic_of(family), "champion": name}, text)
