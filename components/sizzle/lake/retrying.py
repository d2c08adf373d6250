"""Doing something again because another writer came first, but not for ever."""

import random
import time
from collections.abc import Iterator

MOST_TRIES = 50
LONGEST_PAUSE_S = 1.0


def tries() -> Iterator[int]:
    """Loop over it, and leave the loop on success. The pauses grow, and are random so that rivals fall out of step."""
    for number in range(MOST_TRIES):
        if number > 1:
            time.sleep(random.SystemRandom().uniform(0, min(0.002 * 2**number, LONGEST_PAUSE_S)))
        yield number
