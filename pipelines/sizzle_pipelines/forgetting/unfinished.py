"""Noticing a `forget` that was killed. Every command looks, so this module is quick to import."""

import logging
from typing import TYPE_CHECKING

from sizzle.errors import SizzleError
from sizzle.lake.layout import FORGETTING
from sizzle.lake.publishing import Publisher

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake

log = logging.getLogger(__name__)


def finish_forgetting(lake: "Lake", publisher: Publisher) -> None:
    if lake.store.stat(FORGETTING):
        from sizzle_pipelines.forgetting.forget import finish

        finish(lake, publisher)


def try_to_finish_forgetting(lake: "Lake", lease_s: float) -> None:
    """For a command that does not need the lake to itself, and may have no right to write in it."""
    if lake.exists and lake.store.stat(FORGETTING):
        try:
            with Publisher(lake, lease_s) as publisher:
                finish_forgetting(lake, publisher)
        except SizzleError as error:
            log.warning("A `sizzle forget` has not finished, and cannot be finished just now. %s", error)
