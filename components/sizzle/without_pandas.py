"""Keeping Arrow from importing pandas, which takes a third of a quick command's time.

Arrow imports it at the first conversion of a Python value, to see whether that is a pandas object. Once it has found
pandas missing, it looks again only where it needs it, as in `to_pandas`.
"""

import sys

import pyarrow as pa


class _NoPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def let_arrow_do_without_pandas() -> None:
    """For Sizzle's own process only: Arrow would then take a caller's pandas objects for plain sequences."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.scalar(0)
    finally:
        sys.meta_path.remove(finder)
