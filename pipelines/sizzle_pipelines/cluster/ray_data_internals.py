"""The private interface of Ray Data that Sizzle uses. pyproject.toml holds Ray to the versions that have it."""

from typing import Any


def stop_dataset(dataset: Any) -> None:
    """End a dataset that another thread is waiting on. The public way, closing its iterator, needs that idle."""
    if executor := dataset._current_executor:
        executor.shutdown(force=True)
