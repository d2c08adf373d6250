"""A rollback holds: training on the same labels would otherwise bring back the model that was given up."""

import json
from contextlib import suppress

from sizzle.cache import digest
from sizzle.labels.history import DamagedLabelsError
from sizzle.labels.schema import LABELS, of_topic
from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.catalogue import Catalogue
from sizzle_pipelines.registry.families import topic_of
from sizzle_pipelines.registry.models import spaces_for

LABELS_TAG = "sizzle.labels"  # Of a version: the `labels_digest` when it was trained.
HELD_TAG = "sizzle.held"  # Of a family: the number of the version that was rolled back, by `labels_digest`.
_COMPARED = [name for name in LABELS.names if name not in ("name", "assigned_split")]


def labels_digest(lake: Lake, family: str) -> str:
    """Changes with a family's labels or the lake's feature spaces; not with new videos, names or other topics."""
    labels = stored_labels(lake).filter(of_topic(topic_of(family))).select(_COMPARED)
    ordered = labels.sort_by([(name, "ascending") for name in _COMPARED])
    return digest(ordered.to_pydict(), spaces_for(family, lake.spaces))


def held_labels(catalogue: Catalogue) -> dict[str, int]:
    return json.loads(catalogue.tags.get(HELD_TAG, "{}"))


def held_after_leaving(lake: Lake, family: str, catalogue: Catalogue, number: int) -> dict[str, int]:
    """Both the labels that this version was trained on, and those of today, which the next training would take."""
    digests = [catalogue.versions[number].tags.get(LABELS_TAG)]
    with suppress(DamagedLabelsError):  # That must not stand in the way of a rollback.
        digests.append(labels_digest(lake, family))
    return dict.fromkeys(filter(None, digests), number) | held_labels(catalogue)
