"""The whole of a first fit: from a table and what the user says of the plant, to a monitor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.errors import InputError, listing
from eigenlens.io.align.grid import TimeGrid, grid_of_rows
from eigenlens.io.options import ReadOptions, named_column, pick_columns
from eigenlens.messages import setting, tr
from eigenlens.monitor.model.autoregression import RIDGE
from eigenlens.monitor.model.baseline import FitNote, MonitorFit, MonitorSettings, Sensors
from eigenlens.monitor.operation.plan import Operation
from eigenlens.monitor.operation.response import LAG_RIDGE
from eigenlens.monitor.operation.training import learn_operated, learn_operation
from eigenlens.monitor.readings import Layout, Readings, training_table
from eigenlens.monitor.training.preparation import fenced, reduced_steps
from eigenlens.table.conditions import parse_condition
from eigenlens.table.selection import on_columns
from eigenlens.table.stacked import refuse_stacked
from eigenlens.table.table import Table
from eigenlens.table.tags import TagList, named_by_tags, table_tags

AUTO = "auto"


class FittedMonitor(NamedTuple):
    learned: MonitorFit
    layout: Layout
    sensors: Sensors


@dataclass(frozen=True, eq=False)
class TrainingParams:
    """The arguments of `Monitor.fit` besides the rows, checked as far as they can be without."""

    modes: Any = None
    tags: TagList | None = None
    running: str | None = None
    startup: int | str | None = None
    inputs: Sequence[str] = ()
    asset: str | None = None
    outliers: str | None = None
    width: float | None = None
    drop: bool = False

    def __post_init__(self) -> None:
        for keyword, needed in ("startup", "running"), ("width", "outliers"), ("drop", "outliers"):
            given = getattr(self, keyword)
            if given is not None and given is not False and getattr(self, needed) is None:
                raise InputError(
                    tr("{option} needs {other}", option=setting(keyword), other=setting(needed))
                )

    @property
    def mode_column(self) -> str | None:
        return self.modes if isinstance(self.modes, str) and self.modes != AUTO else None

    def table(self, data: Any, reading: ReadOptions) -> Table:
        """Read the rows, with the modes' and the machines' columns out of the sensors."""
        carried = () if self.running is None else parse_condition(self.running).columns
        labels = [name for name in (self.mode_column, self.asset) if name is not None]
        table = training_table(data, reading, labels, carried)
        return table if labels else named_by_tags(table, self.tags)


def first_fit(
    table: Table, times: Any, params: TrainingParams, settings: MonitorSettings
) -> FittedMonitor:
    """Settle the operation, the modes and the features, and learn the first version."""
    auto = isinstance(params.modes, str) and params.modes == AUTO
    modes = None if auto else table.of_chosen(params.modes)
    if params.mode_column is not None:
        table, modes = table.pop(params.mode_column)
    operation = _operation(table, params)
    layout = Layout(table.columns, table.schema, params.mode_column, modes is not None, operation)
    sensors = Sensors(
        table.columns,
        table_tags(table.schema, params.tags),
        replace(settings.steps, reduction=None),
    )
    readings = layout.read(table, table.of_chosen(times), modes)
    operation = learn_operation(
        operation, readings, sensors, settings, startup=params.startup, auto_modes=auto
    )
    layout, notes = layout._replace(operation=operation), []
    if (found := operation.found_modes) is not None:
        layout = layout._replace(by_mode=True)
        readings = readings._replace(modes=found.assign(readings.values))
        notes.append(FitNote("found modes", tuple(table.columns[j] for j in found.telling)))
    elif auto:
        notes.append(FitNote("one mode"))
    if table.schema.grid is None and readings.times is not None:
        layout = layout._replace(schema=replace(table.schema, grid=_time_grid(readings, table)))
    if params.outliers is not None:
        readings, note = fenced(readings, params.outliers, params.width, drop=params.drop)
        notes.append(note)
    steps = reduced_steps(readings, sensors, settings)
    notes += [FitNote("reduced", count=len(sensors.columns))] if steps.reduction else []
    settings = replace(settings, steps=steps, has_inputs=bool(operation.inputs))
    settings = replace(settings, lag_ridge=LAG_RIDGE if operation.inputs else RIDGE)
    sensors = replace(sensors, steps=steps)
    try:
        version = learn_operated(operation, readings, sensors, settings)
    except InputError as error:
        if operation.found_modes is None or operation.running is not None:
            raise
        raise InputError(
            tr(
                "{error}. If that mode is the plant at rest, give {running}",
                error=error,
                running=setting("running"),
            )
        ) from None
    version = replace(version, findings=(*notes, *version.findings))
    return FittedMonitor(
        MonitorFit(settings, (version,), 1, params.mode_column, operation), layout, sensors
    )


def _time_grid(readings: Readings, table: Table) -> TimeGrid | None:
    """The grid that the rows lie on; in a fleet, that of the first machine's."""
    ordered = readings.take(readings.order())
    n_rows = np.append(ordered.asset_starts(), len(ordered.values))[0]
    assert ordered.times is not None
    return grid_of_rows(ordered.times[:n_rows], ordered.values[:n_rows], table.columns)


def _operation(table: Table, params: TrainingParams) -> Operation:
    """What the user said, with its columns as the table spells them."""
    names, running, asset = table.schema.names(), None, None
    if params.running is not None:
        running = on_columns(parse_condition(params.running), names, "running")
    if params.asset is None:
        refuse_stacked(table, "asset")
    else:
        asset = named_column(params.asset, names, setting("asset"))
    inputs = pick_columns(params.inputs, names, setting("inputs"), table.schema.descriptions)
    if set(inputs) - set(table.columns) or len(inputs) == len(table.columns):
        raise InputError(
            tr(
                "{option} takes some of the sensors, so that one is left to judge; the sensors "
                "are {sensors}",
                option=setting("inputs"),
                sensors=listing(map(repr, table.columns), 12),
            )
        )
    return Operation(running, 0, tuple(inputs), asset)
