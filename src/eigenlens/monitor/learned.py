"""What a monitor has learned: look it up, and store it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.monitor.model.baseline import Baseline, MonitorFit, MonitorSettings, Sensors, Version
from eigenlens.monitor.operation.plan import Operation
from eigenlens.monitor.readings import Layout, mode_names
from eigenlens.monitor.training.first_fit import FittedMonitor
from eigenlens.persist.model import Model, Tag
from eigenlens.persist.pickling import Attributes, PickleMixin
from eigenlens.table.selection import RowSelection

_WEEK = 7 * 86_400e6  # microseconds


class LearnedMonitor(PickleMixin):
    """What a fitted `Monitor` tells of itself."""

    settings: MonitorSettings
    _fitted: FittedMonitor | None

    def baseline(self, mode: Any = None) -> Baseline:
        """Look up what was learned of a mode, which may be left out where there is only one.

        Returns
        -------
        baseline : the mode's scaling, control charts and held-out alarm rate
        """
        baselines = self._fit.learned.version.baselines
        name = self.modes[0] if mode is None and len(baselines) == 1 else mode_names(mode, 1)[0]
        if name not in baselines:
            raise InputError(
                tr(
                    "the modes are {modes}; got {mode!r}",
                    modes=listing(map(repr, baselines)),
                    mode=mode,
                )
            )
        return baselines[name]

    def limits(self, mode: Any = None) -> dict[str, float]:
        """Look up the control limits of a mode.

        Returns
        -------
        limits : each chart's control limit, by its name
        """
        return dict(zip(self.charts, self.baseline(mode).charts.limits.tolist(), strict=True))

    @property
    def held_out_rate(self) -> float:
        """The share of training rows that alarmed under a model and limits set without them."""
        baselines = self._fit.learned.version.baselines.values()
        rates, counts = zip(*((b.held_out_rate, b.n_rows) for b in baselines), strict=True)
        return float(np.average(rates, weights=counts))

    @property
    def false_alerts_a_row(self) -> float | None:
        """An estimate from the training rows, scored as live rows are; None for format 1 files.

        Half an alert is added, as Jeffreys' prior has it, since rows without one do not prove none.
        """
        baselines = self._fit.learned.version.baselines.values()
        if any(baseline.levels is None for baseline in baselines):
            return None
        alerts = sum(baseline.false_alerts for baseline in baselines) + 0.5
        stride = self.settings.alert_rules(self._fit.learned.version.step).stride
        return alerts / sum(baseline.n_rows for baseline in baselines) / stride

    @property
    def false_alerts_a_week(self) -> float | None:
        """The same estimate for a week of rows; None if the training rows had no times."""
        rate, step = self.false_alerts_a_row, self._fit.learned.version.step
        return rate * _WEEK / step if rate and step else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fit of the version in use found and did, and the columns that it set aside."""
        schema = self.layout.schema
        used = (*schema.names("time"), *self.layout.extra_columns)
        aside = schema.described_aside(without=used)
        notes = self._fit.learned.version.notes
        if not aside:
            return notes
        return (tr("These columns are not watched: {columns}.", columns=listing(aside, 10)), *notes)

    @property
    def sensors(self) -> tuple[str, ...]:
        """The sensors' names, in the order of an array's columns."""
        return self._fit.sensors.names

    @property
    def layout(self) -> Layout:
        """The columns that rows must have, and the reader of such rows."""
        return self._fit.layout

    @property
    def tags(self) -> dict[str, Tag]:
        return self._fit.sensors.tags

    @property
    def charts(self) -> tuple[str, ...]:
        return self.baseline(self.modes[0]).charts.names

    @property
    def modes(self) -> tuple[str, ...]:
        """The operating modes' names; one empty name for a monitor without modes."""
        return tuple(self._fit.learned.version.baselines)

    @property
    def mode_column(self) -> str | None:
        return self._fit.learned.mode_column

    @property
    def operation(self) -> Operation:
        """The `running` condition, `startup_rows`, `inputs` and `asset_column`."""
        return self._fit.learned.operation

    @property
    def assets(self) -> tuple[str, ...]:
        """The machines of a fleet whose offsets are known."""
        compensation = self._fit.learned.version.compensation
        return tuple(compensation.offsets) if compensation else ()

    @property
    def selection(self) -> RowSelection | None:
        """Which of its table's rows the first fit used; None for all."""
        return self.layout.schema.selection

    @property
    def version(self) -> int:
        """The number of the version in use, from 1."""
        return self._fit.learned.current

    @property
    def versions(self) -> tuple[Version, ...]:
        return self._fit.learned.versions

    def to_model(self) -> Model:
        """Describe what was learned, with every version.

        Returns
        -------
        model : what `eigenlens.save` stores
        """
        fit, names = self._fit, self.sensors
        return Model("Monitor", {}, fit.learned, len(names), names, fit.layout.schema, self.tags)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Undo `to_model`.

        Returns
        -------
        monitor : fitted, with the model's settings
        """
        learned, monitor = model.fitted, cls()
        assert model.columns is not None
        assert model.schema is not None
        by_mode = "" not in learned.version.baselines
        layout = Layout(
            model.columns, model.schema, learned.mode_column, by_mode, learned.operation
        )
        sensors = Sensors(model.columns, model.tags, learned.settings.steps)
        monitor.settings = learned.settings
        monitor._fitted = FittedMonitor(learned, layout, sensors)
        return monitor

    def _pickled_attributes(self) -> Attributes:
        return vars(self) | {"_fitted": self.to_model() if self._fitted else None}

    def _restore_attributes(self, attributes: Attributes) -> None:
        model = attributes["_fitted"]
        vars(self).update(attributes, _fitted=model and self.from_model(model)._fitted)

    def _with(self, learned: MonitorFit) -> Self:
        return self.from_model(replace(self.to_model(), fitted=learned))

    @property
    def _fit(self) -> FittedMonitor:
        if self._fitted is None:
            raise InputError(tr("this Monitor has not learned what is normal yet; call fit first"))
        return self._fitted
