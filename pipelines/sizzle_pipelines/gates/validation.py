"""Running Great Expectations on a table, and keeping its Data Docs in the lake."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import great_expectations as gx
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations import expectations
from great_expectations.data_context.types import base as config
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

from sizzle.lake.layout import DATA_DOCS
from sizzle.lake.storage import Store

Expectation = expectations.Expectation
LARGEST = 1e15  # The bound of a column that has none, so that infinity fails.
_PAGES = DefaultJinjaPageView()  # Each view compiles its templates anew, which takes longer than a page.
# The stock page fetches its styles and a tracking image from other hosts.
_OFFLINE = """<head><meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>body{font:15px system-ui;margin:2em}td,th{border-bottom:1px solid #ccc;padding:.3em .8em;text-align:left}
nav,img,footer,.navigation-panel,.modal{display:none}.fa-check-circle:before{content:"✓";color:green}
.fa-times:before,.fa-exclamation-triangle:before{content:"✗";color:red}</style>"""


@dataclass(frozen=True)
class Validation:
    name: str
    result: Any  # Great Expectations' own.
    rows: dict[str, str]  # The first broken rule of each key that has a broken row.
    whole: list[str]  # Broken rules about the table as a whole.

    def write_page(self, store: Store, folder: str) -> None:
        document = ValidationResultsPageRenderer().render(self.result)
        page = _PAGES.render(document, show_how_to_buttons=False)
        store.write(f"{DATA_DOCS}/{folder}/{self.name}.html", page.replace("<head>", _OFFLINE, 1).encode())


def between(column: str, low: float, high: float, rule: str) -> Expectation:
    return expectations.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high, description=rule)


def from_schema(schema: pa.Schema) -> list[Expectation]:
    """What a schema declares: required values, finite numbers and ranges."""
    rules: list[Expectation] = []
    for field in schema:
        name, declared = field.name, field.metadata or {}
        if not field.nullable:
            rules.append(expectations.ExpectColumnValuesToNotBeNull(column=name, description=f"{name} has a value"))
        if pa.types.is_floating(field.type) or b"min" in declared:
            low, high = float(declared.get(b"min", -LARGEST)), float(declared.get(b"max", LARGEST))
            bounds = f"from {low:g} to {high:g}" if high < LARGEST else f"of at least {low:g}"
            rules.append(between(name, low, high, f"{name} is a finite number {bounds}"))
    return rules


@cache
def _batches() -> Any:
    settings = config.DataContextConfig(
        store_backend_defaults=config.InMemoryStoreBackendDefaults(),
        progress_bars=config.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=settings, mode="ephemeral").data_sources.add_pandas("lake")
    return source.add_dataframe_asset("rows").add_batch_definition_whole_dataframe("batch")


def validate(name: str, table: pa.Table, key: str, rules: Sequence[Expectation]) -> Validation:
    """Check `table`, and blame broken rows on their value in column `key`."""
    columns = {}
    for field, values in zip(table.schema, table.columns, strict=True):
        if pa.types.is_floating(field.type):  # pandas takes NaN for a missing value, which passes any range.
            values = pc.if_else(pc.is_nan(values), math.inf, values)
        elif pa.types.is_list(field.type):
            values = pc.list_value_length(values)
        columns[field.name] = values
    frame = pa.table(columns).to_pandas().set_axis(table[key].to_pylist())
    suite = gx.ExpectationSuite(name, list(rules))
    results, rows, whole = list[Any](), dict[str, str](), list[str]()
    while not results or (not results[-1].success and not whole and len(frame)):  # A result names only so many rows.
        with warnings.catch_warnings(action="ignore"):
            results.append(_batches().get_batch({"dataframe": frame}).validate(suite, result_format="COMPLETE"))
        for broken in results[-1].get_failed_validation_results().results:
            if blamed := broken.result.get("unexpected_index_list"):
                rows = dict.fromkeys(blamed, broken.expectation_config.description) | rows
            elif len(results) == 1:
                whole.append(broken.expectation_config.description)
        if len(results) > 1 and not frame.index.isin(list(rows)).any():
            break
        frame = frame[~frame.index.isin(list(rows))]
    return Validation(name, results[0], rows, whole)
