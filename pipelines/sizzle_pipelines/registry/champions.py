"""Changing a registered model: checking that it is this lake's, and moving its `champion` alias."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.address import VARIABLE, Address, recorded_address
from sizzle_pipelines.registry.catalogue import Catalogue, read_catalogue
from sizzle_pipelines.registry.connection import OWNER_TAG, add_family, mlflow_client
from sizzle_pipelines.registry.families import families_of, task_of_family, topic_of
from sizzle_pipelines.registry.models import CHAMPION, ResolvedModel
from sizzle_pipelines.registry.rollbacks import HELD_TAG, LABELS_TAG, held_after_leaving, held_labels

HISTORY_TAG = "sizzle.champions"
HISTORY_LENGTH = 200


@contextmanager
def open_for_writing(address: Address, family: str) -> Iterator[MlflowClient]:
    """A copy of a lake has its id. It may read the original's models, but must not change them unawares."""
    if address.is_embedded and not address.lake.store.is_local:
        raise UsageError(
            f"The registry in {address.shown} can only be read, since the lake is in a bucket. To change models, set "
            f"{VARIABLE} to an MLflow server and run `sizzle models connect`, which starts with none."
        )
    owner = read_catalogue(address, task_of_family(family)).tags.get(OWNER_TAG)
    if not address.is_embedded and owner != address.lake.uri:
        raise UsageError(
            f"This lake's models in {address.shown} belong to the lake at {owner}. If it has moved here, run "
            "`sizzle models connect`. If this is a copy, run `sizzle models connect --fresh` to give it its own."
        )
    with mlflow_client(address) as client:
        if topic_of(family):
            add_family(client, address.model_name(family), family)
        yield client
    # Refresh the cache, so that the next run need not load MLflow.
    for each in families_of(address.lake) if address.sqlite_file else ():
        read_catalogue(address, each)


@contextmanager
def champions(lake: Lake, family: str) -> Iterator[list[int | None]]:
    """The champions so far, oldest first; None is the label-free scorer. The last after the block is the champion."""
    if not (address := recorded_address(lake)):
        raise UsageError("This lake has no models yet. `sizzle train` makes one.")
    with open_for_writing(address, family) as client:
        catalogue, name = read_catalogue(address, family), address.model_name(family)
        before = _stored_history(catalogue)
        if before[-1:] != [present := catalogue.aliases.get(CHAMPION)]:  # It was moved in MLflow, or a command killed.
            before.append(present)
        yield (after := before.copy())
        if after != before:
            goes_back = len(after) < len(before) or (after[-1] or 0) < (present or 0)
            held = held_after_leaving(lake, family, catalogue, present) if goes_back and present else {}
            client.set_registered_model_tag(name, HELD_TAG, json.dumps(held))
        # With the shorter history stored first, the alias alone decides between the two, wherever a kill falls.
        client.set_registered_model_tag(name, HISTORY_TAG, json.dumps(min(before, after, key=len)[-HISTORY_LENGTH:]))
        if after[-1]:
            client.set_registered_model_alias(name, CHAMPION, str(after[-1]))
        elif present:
            client.delete_registered_model_alias(name, CHAMPION)
        client.set_registered_model_tag(name, HISTORY_TAG, json.dumps(after[-HISTORY_LENGTH:]))


def rolled_back_like(model: ResolvedModel) -> int | None:
    """The version whose rollback this model would undo, as it was trained on the same labels."""
    catalogue = read_catalogue(model.address, model.family)
    held, history = held_labels(catalogue), _stored_history(catalogue)
    if history and (last := history[-1]) and last > catalogue.aliases.get(CHAMPION, 0):  # It was moved back in MLflow.
        held[catalogue.versions[last].tags.get(LABELS_TAG, "")] = last
    return held.get(model.version.tags.get(LABELS_TAG, ""))


def _stored_history(catalogue: Catalogue) -> list[int | None]:
    stored = json.loads(catalogue.tags.get(HISTORY_TAG, "[null]"))
    return [number for number in stored if number is None or number in catalogue.versions]
