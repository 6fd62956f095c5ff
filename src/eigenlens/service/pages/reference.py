"""The page that lists the requests, and what a row must hold."""

import json
from typing import Any

from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.report.grid import Grid
from eigenlens.report.page import Code, Page, Section
from eigenlens.service.plant import Plant
from eigenlens.service.setup import Setup


def reference_page(openapi: dict[str, Any], plant: Plant) -> Page:
    requests = [
        [f"{method.upper()} {path}", tr(operation["description"])]
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    ]
    sections = [
        Section(tr("Requests"), [Grid([tr("Request"), tr("What it does")], requests)]),
        _row_section(tr("The columns that a row needs"), plant.setup),
        *(
            _row_section(tr("The columns of streams named {pattern}", pattern=pattern), setup)
            for pattern, setup in plant.by_pattern.items()
        ),
    ]
    about = tr("/openapi.json describes every parameter, body and answer.")
    return Page(tr("HTTP reference"), about, sections=sections, kind=tr("Service"))


def example_row(setup: Setup) -> dict[str, Any]:
    """A row that the model takes, with the means of training as its readings."""
    row: dict[str, Any] = dict.fromkeys(setup.schema.names("time")[:1], "2026-03-01T08:00:00")
    row |= dict.fromkeys(setup.columns, 1.0)
    if setup.model.kind == "Monitor":
        monitor = Monitor.from_model(setup.model)
        scaling = monitor.baseline(monitor.modes[0]).scaling
        if monitor.settings.steps.windows is None:
            row |= {
                setup.columns[j]: float(f"{mean:.5g}")
                for j, mean in zip(scaling.columns, scaling.centre, strict=True)
            }
        row |= dict.fromkeys(monitor.layout.extra_columns, "…")
        if monitor.mode_column:
            row[monitor.mode_column] = monitor.modes[0]
    return row


def _row_section(title: str, setup: Setup) -> Section:
    row = example_row(setup)
    how = tr("An example body for POST /streams/NAME/rows. A missing value is null.")
    return Section(title, [", ".join(row), how, Code(json.dumps([row], ensure_ascii=False))])
