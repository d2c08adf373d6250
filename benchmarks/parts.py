"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable, Mapping


def run_parts(name: str, parts: Mapping[str, Callable[[], None]], arguments: list[str]) -> None:
    """Run the parts that `arguments` name, or all of them."""
    parser = argparse.ArgumentParser(f"python -m benchmarks {name}")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)} (default: all)")
    chosen = parser.parse_args(arguments).parts or list(parts)
    if unknown := [part for part in chosen if part not in parts]:
        parser.error(f"no part is called {unknown[0]}. Choose from {', '.join(parts)}.")
    for part in chosen:
        print(f"## {part}", flush=True)
        parts[part]()
