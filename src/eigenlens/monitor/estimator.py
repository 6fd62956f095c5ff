"""`Monitor`: learn a plant's normal behaviour, alarm when it leaves it, and name the sensor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.core.threads import blas_for_study
from eigenlens.errors import InputError
from eigenlens.io.read import read_options
from eigenlens.messages import tr
from eigenlens.monitor.backtest.score import AlertRecord, compare_alerts
from eigenlens.monitor.learned import LearnedMonitor
from eigenlens.monitor.model.alerting import AlertSettings, Delay
from eigenlens.monitor.model.baseline import MonitorSettings
from eigenlens.monitor.online.events import Severity
from eigenlens.monitor.online.inspection import Diagnosis, diagnose, expected_values
from eigenlens.monitor.online.stream import Stream, StreamState
from eigenlens.monitor.online.verdicts import Verdicts, at_offset
from eigenlens.monitor.operation.fleet import FleetStream
from eigenlens.monitor.operation.live import operated
from eigenlens.monitor.operation.training import learn_operated
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.training.first_fit import TrainingParams, first_fit
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.preprocess.signals.windows import Windows
from eigenlens.report.notebook import row_index
from eigenlens.table.coerce import coerce
from eigenlens.table.ordering import in_time_order
from eigenlens.table.tags import TagList
from eigenlens.table.time_order import time_order


class Monitor(LearnedMonitor):
    """Watch time-ordered rows of sensors for departures from normal.

    Parameters
    ----------
    false_alarm_rate : float
        The share of normal rows that may alarm.
    method : {"predictive", "classic"}
        "predictive" is dynamic PCA with every component kept: it charts the innovations of a
        vector autoregression and their EWMAs, with control limits from held-out rows. "classic"
        is T² and SPE, each with its textbook limit at that rate.
    n_components : int, float or str
        A count, a share or a rule, for the classic charts and the stale-model alert.
    smooth : int
        The rows of a rolling median. Smoothing hides short faults, so it is off.
    windows : WindowFeatures, optional
        Watch windows' features instead of the raw rows.
    adapt : bool
        Let the centre follow slow drift.
    adapt_rows : int
        The adaptation's memory. Drift that is slow against this many rows is followed.
    stale_threshold : float, optional
        The reconstruction error over which a batch is stale. None calibrates it on held-out rows.
    stale_batches, stale_rows : int
        The model is stale after this many stale batches in a row, each of this many rows.
    on_delay : int or str, optional
        The rows in alarm, or a time such as "10min", before a fault alerts. By default it is 10
        rows, and a surge alerts at once.
    off_delay : int or str, optional
        The quiet rows, or the time, after which a fault closes. By default it is 10 rows, and a
        fault that has alerted waits for 20 rows well inside the limits.
    alert_severity : {"low", "medium", "high"}
        The least severity that alerts.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(600, 4))
    >>> monitor = Monitor().fit(rows[:500])
    >>> faulty = rows[500:] + [0, 0, 8, 0]
    >>> bool(monitor.scan(faulty).alarm.all()), int(monitor.diagnose(faulty).ranking[0])
    (True, 2)
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.01,
        *,
        method: str = "predictive",
        n_components: NComponents = 0.9,
        smooth: int = 1,
        windows: Any = None,
        adapt: bool = False,
        adapt_rows: int = 100,
        stale_threshold: float | None = None,
        stale_batches: int = 5,
        stale_rows: int = 50,
        on_delay: Delay = None,
        off_delay: Delay = None,
        alert_severity: Severity = "medium",
    ) -> None:
        if type(windows).__name__ == "WindowFeatures":  # importing it would load scikit-learn
            windows = Windows.of(**windows.get_params())
        if not isinstance(windows, Windows | None):
            raise InputError(
                tr("windows must be a WindowFeatures or None; got {windows!r}", windows=windows)
            )
        self.settings = MonitorSettings(
            false_alarm_rate,
            method,
            n_components,
            Steps(smooth, windows),
            bool(adapt),
            adapt_rows,
            stale_threshold,
            stale_batches,
            stale_rows,
            alerts=AlertSettings(on_delay, off_delay, alert_severity),
        )
        self._fitted = None

    def __repr__(self) -> str:
        state = f"{len(self.sensors):,} sensors" if self._fitted else "not fitted"
        return f"<Monitor: {self.settings.method}, {self.settings.false_alarm_rate:g}, {state}>"

    def fit(
        self,
        normal: Any,
        times: Any = None,
        modes: Any = None,
        tags: TagList | None = None,
        *,
        running: str | None = None,
        startup: int | str | None = None,
        inputs: str | Sequence[str] = (),
        asset: str | None = None,
        outliers: str | None = None,
        width: float | None = None,
        drop: bool = False,
        **reading: Any,
    ) -> Self:
        """Learn from normal rows: an array, a frame, a `Table` or a file.

        Parameters
        ----------
        modes : a column's name, one value a row, or "auto"; each mode gets a model of its own
        tags : a tag list's file, or tags or descriptions by sensor. A file also names the sensors
            of a table without a header.
        running : a condition, such as "speed > 5"; rows that do not meet it are stopped
        startup : the rows, or a time such as "30min", that are not judged after a stop; by default
            as many as the starts in training took to settle
        inputs : load, ambient and set points, given which the other sensors are judged
        asset : the column that names the machine, in a fleet's table
        outliers, width, drop : clip the training rows to "iqr" or "mad" fences, or drop rows
        reading : the options of `read_table`, such as `during` and `where`

        Returns
        -------
        self : the fitted monitor
        """
        names = read_options(columns=inputs).columns
        params = TrainingParams(modes, tags, running, startup, names, asset, outliers, width, drop)
        table = params.table(normal, read_options(**reading))
        with blas_for_study(len(table.columns)):
            self._fitted = first_fit(table, times, params, self.settings)
        self.settings = self._fitted.learned.settings
        return self

    def scan(self, data: Any, times: Any = None, modes: Any = None) -> Verdicts:
        """Score rows in time order, as a fresh stream would. Nothing in the monitor changes.

        The verdicts are in the order given. Events count their rows in time order, and have
        their times in the data's zone.

        Returns
        -------
        verdicts : `Verdicts`, one a row, with the events
        """
        readings = self.layout.read(data, times, modes)
        verdicts = at_offset(self._scan(readings), readings.offset)
        verdicts.index = row_index(data, len(verdicts))
        return verdicts

    def _scan(self, readings: Readings) -> Verdicts:
        live = self.stream()
        order, notes = time_order(readings.times)
        verdicts = live.score(readings.take(order))
        final = {event.id: event for event in (*verdicts.events, *live.open_events)}
        verdicts.events, verdicts.notice_rows = tuple(final.values()), ()
        verdicts.notes = (*notes, *verdicts.notes)
        return verdicts if order is None else verdicts.take(np.argsort(order))

    def stream(self, state: StreamState | None = None) -> Stream:
        """A live monitor: a fresh one, or one that carries on from an earlier stream's `state`.

        A state from another version keeps its row count and event ids, and its events close.

        Returns
        -------
        stream : a `Stream`, which scores rows as they are pushed
        """
        return (FleetStream if self.operation.asset_column else Stream)(*self._fit, state)

    def backtest(self, data: Any, faults: Any) -> AlertRecord:
        """Scan a table, and compare the alerts with the faults that are known.

        `faults` is the name of a column of 0 and 1, or a file or frame with each fault's `start`,
        and if known its `end`, a description and its machine.

        Returns
        -------
        record : an `AlertRecord` of the faults caught and missed, lead times and false alerts
        """
        table, _ = in_time_order(coerce(data, self.layout.schema))
        readings = self.layout.read(table)
        return compare_alerts(
            faults, table, readings, self._scan(readings), self.operation.asset_column
        )

    def modes_of(self, data: Any) -> np.ndarray:
        """Give rows to the operating modes, as scoring does.

        Returns
        -------
        modes : (n_samples,) names; empty ones for a monitor without modes
        """
        return self.layout.read(data).mode_names

    def diagnose(self, data: Any, modes: Any = None) -> Diagnosis:
        """Rank the sensors over some rows; the first 10 to 20 of an alarm serve best.

        Returns
        -------
        diagnosis : a `Diagnosis`, with the likeliest sensor first
        """
        readings = self._operated(self._fit.layout.read(data, None, modes))
        ordered = readings.take(time_order(readings.times)[0])
        return diagnose(ordered, self._fit.learned.version, self._fit.sensors)

    def expected(self, data: Any, modes: Any = None) -> Floats:
        """Estimate each cell from the other sensors of its row.

        Returns
        -------
        expected : (n_samples, n_sensors), NaN where there is no estimate
        """
        return self._expected(self._fit.layout.read(data, None, modes))

    def _expected(self, readings: Readings) -> Floats:
        return expected_values(
            self._operated(readings), self._fit.learned.version, self._fit.sensors
        )

    def _operated(self, readings: Readings) -> Readings:
        return operated(readings, self.operation, self._fit.learned.version, self._fit.sensors)

    def accept(self, rows: Any, times: Any = None, modes: Any = None, note: str = "") -> "Monitor":
        """Make these rows the new normal.

        Enough rows relearn everything; fewer move only the centre. `notes` says which happened.

        Returns
        -------
        monitor : a new one, which keeps the earlier versions
        """
        learned, readings = self._fit.learned, self.layout.read(rows, times, modes)
        number = len(learned.versions) + 1
        new = learn_operated(
            self.operation,
            readings,
            self._fit.sensors,
            self.settings,
            learned.version,
            number,
            note,
        )
        return self._with(replace(learned, versions=(*learned.versions, new), current=number))

    def restore(self, version: int) -> "Monitor":
        """Go to an earlier or later version.

        Returns
        -------
        monitor : a new one that uses that version, and keeps all the others
        """
        if version not in range(1, len(self.versions) + 1):
            raise InputError(
                tr(
                    "the versions are 1 to {n_versions}; got {version!r}",
                    n_versions=len(self.versions),
                    version=version,
                )
            )
        return self._with(replace(self._fit.learned, current=int(version)))
