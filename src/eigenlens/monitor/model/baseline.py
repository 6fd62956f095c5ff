"""What a monitor has learned: its settings, one baseline an operating mode, and their versions."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.model.alerting import AlertRules, AlertSettings
from eigenlens.monitor.model.autoregression import RIDGE, VectorAutoregression
from eigenlens.monitor.model.charts import Memory, PredictiveCharts
from eigenlens.monitor.model.classic import ClassicCharts
from eigenlens.monitor.model.levels import LevelChart
from eigenlens.monitor.model.profile import SensorProfile
from eigenlens.monitor.model.relations import Relations
from eigenlens.monitor.model.scaling import Scaling
from eigenlens.monitor.online.adaptation import ADAPT_STEP
from eigenlens.monitor.operation.plan import Compensation, Operation
from eigenlens.monitor.report.sentences import fit_note_text, version_note
from eigenlens.persist.model import Tag
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.preprocess.signals.steps import Carry, Prepared, Steps

_MAX_READING = 1e70  # a window's fourth powers still fit in float64
_MAX_ROWS = 10_000_000
_NEGLIGIBLE = 0.05  # of the variance that a column's error has, given the others


@dataclass(frozen=True)
class MonitorSettings:
    """The arguments of `Monitor`, checked.

    An adapting centre moves once in `adapt_step` rows. With `charts_cross_modes`, the charts'
    averages carry on through a change of mode. If the monitor `has_inputs`, its rows are residuals.
    """

    false_alarm_rate: float = 0.01
    method: str = "predictive"
    n_components: NComponents = 0.9
    steps: Steps = field(default_factory=Steps)
    adapt: bool = False
    adapt_rows: int = 100
    stale_threshold: float | None = None
    stale_batches: int = 5
    stale_rows: int = 50
    adapt_step: int = ADAPT_STEP
    alerts: AlertSettings = field(default_factory=AlertSettings)
    charts_cross_modes: bool = True
    lag_ridge: float = RIDGE
    has_inputs: bool = False

    def __post_init__(self) -> None:
        rate, threshold = self.false_alarm_rate, self.stale_threshold
        if not (isinstance(rate, Real) and 1e-9 <= rate <= 0.5):
            raise InputError(
                tr(
                    "the false-alarm rate is a share from 1e-9 to 0.5, such as 0.01; got {rate!r}",
                    rate=rate,
                )
            )
        if self.method not in ("predictive", "classic"):
            raise InputError(
                tr(
                    "the method must be 'predictive' or 'classic'; got {method!r}",
                    method=self.method,
                )
            )
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise InputError(
                tr(
                    "the stale threshold is a share of the variance between 0 and 1, such as "
                    "0.15; got {threshold!r}",
                    threshold=threshold,
                )
            )
        checked_n_components(self.n_components)
        check_count(tr("the adaptation's memory in rows"), self.adapt_rows, 50, _MAX_ROWS)
        check_count(tr("the count of stale batches"), self.stale_batches, 1, _MAX_ROWS)
        check_count(tr("a stale batch's rows"), self.stale_rows, 1, _MAX_ROWS)

    @property
    def classic(self) -> bool:
        return self.method == "classic"

    def alert_rules(self, step: int | None) -> AlertRules:
        """For rows that are `step` microseconds apart."""
        windows = self.steps.windows
        return self.alerts.rules(step, 1 if windows is None else windows.step)


@dataclass(frozen=True, eq=False)
class Baseline:
    """Normal running in one operating mode.

    `axes`, columns by k, are the leading principal axes, and `stale_limit` bounds the share of a
    batch that they leave unexplained. `held_out_rate` is the share of held-out rows that alarmed.
    `relations` checks the columns that left the model because others determine them.
    `false_alerts` counts the alerts that its own training rows raised. `routine_jumps` holds the
    large prediction errors that came again and again in them, and `glitchy` says that spikes did.
    """

    scaling: Scaling
    predictor: VectorAutoregression
    charts: PredictiveCharts | ClassicCharts
    profile: SensorProfile
    axes: Floats
    stale_limit: float
    n_rows: int
    held_out_rate: float
    relations: Relations | None = None
    levels: LevelChart | None = None
    false_alerts: int = 0
    routine_jumps: Floats | None = None
    glitchy: bool = False

    @cached_property
    def level_chart(self) -> LevelChart:
        """Without `levels`, averages are held to the spread of single rows, which is cautious."""
        if self.levels is not None:
            return self.levels
        return LevelChart(np.linalg.inv(self.predictor.row.precision), self.predictor.width + 9.0)

    def memory_from(self, other: "Baseline", memory: Memory) -> Memory:
        """The charts' memory in another mode, in this one's terms."""
        if not (memory and isinstance(self.charts, PredictiveCharts)):
            return ()
        assert isinstance(other.charts, PredictiveCharts)
        columns, others = self.scaling.columns, other.scaling.columns
        bias = np.zeros((1, max(columns[-1], others[-1]) + 1))
        bias[:, others] = memory[1]
        return np.array([self.charts.taken_over(memory, other.charts)]), bias[:, columns]

    def rounded_to(self, steps: Floats, *, windows: bool) -> "Baseline":
        """The baseline for sensors that are rounded to these steps, 0 meaning as in training.

        A slow reading keeps its rounding error for many rows, so the largest error is allowed for.
        """
        rounded = replace(self, profile=self.profile.rounded_to(steps))
        if windows:
            return rounded
        if self.relations is not None:
            rounded = replace(rounded, relations=self.relations.with_noise((steps / 2) ** 2))
        scaling, predictor, charts = self.scaling, self.predictor, self.charts
        noise = np.minimum(steps[scaling.columns] / 2 / scaling.scale, scaling.max_deviations) ** 2
        noise[noise * predictor.error_precisions < _NEGLIGIBLE] = 0
        if not (noise.any() and isinstance(charts, PredictiveCharts)):
            return rounded
        noisy = predictor.with_noise(noise)
        spreads = charts.spreads * noisy.error_deviations / predictor.error_deviations
        charts, levels = replace(charts, spreads=spreads), self.level_chart.with_noise(noise)
        return replace(rounded, predictor=noisy, charts=charts, levels=levels)


@dataclass(frozen=True)
class FitNote:
    """Something that a fit found or did. `monitor.report.sentences` words each code.

    `span` is a period's first and last row, each as a time or else a number from 1.
    """

    code: str
    sensors: tuple[str, ...] = ()
    count: int = 0
    share: float = 0.0
    mode: str = ""
    span: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Version:
    """The baselines by mode ("" without modes), as one fit or one accepted new normal left them.

    A step in time of more than `longest_step` microseconds is a break. `comment` is the user's, and
    `findings` are the fit's; model format 1 stored those as sentences. `step` is the usual step.
    With a `compensation`, the baselines are those of the readings that it has corrected.
    """

    number: int
    baselines: dict[str, Baseline]
    longest_step: int | None
    n_rows: int
    comment: str
    findings: tuple[FitNote | str, ...]
    step: int | None = None
    compensation: Compensation | None = None

    @property
    def note(self) -> str:
        """What this version is."""
        return version_note(self)

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings, as sentences."""
        return tuple(map(fit_note_text, self.findings))

    @cached_property
    def fingerprint(self) -> str:
        """Tells whether a stream's state was made under these baselines."""
        digest = hashlib.sha256(repr(sorted(self.baselines)).encode())
        for baseline in self.baselines.values():
            digest.update(baseline.scaling.centre.tobytes() + baseline.charts.limits.tobytes())
        return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class MonitorFit:
    """A fitted monitor: every version, the number of the one in use, and the mode column."""

    settings: MonitorSettings
    versions: tuple[Version, ...]
    current: int
    mode_column: str | None
    operation: Operation = field(default_factory=Operation)

    @property
    def version(self) -> Version:
        return self.versions[self.current - 1]


@dataclass(frozen=True, eq=False)
class Sensors:
    """The sensors' names and tags, and the steps that turn each into one column or several."""

    names: tuple[str, ...]
    tags: dict[str, Tag]
    steps: Steps

    @cached_property
    def features(self) -> tuple[str, ...]:
        """What each sensor's columns are called: one empty name without windows."""
        return self.steps.labels

    @cached_property
    def columns(self) -> list[str]:
        return self.steps.names(self.names)

    def prepare(self, rows: Floats, carry: Carry | None) -> Prepared:
        """Smooth the rows and take windows' features, as far as the steps ask for either."""
        return self.steps.apply(
            rows.clip(-_MAX_READING, _MAX_READING) if self.steps.windows else rows, carry
        )
