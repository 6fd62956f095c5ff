"""A forecast and its back-test as terminal text, JSON and a page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import Figures, Grid, counted, number, percent
from eigenlens.report.page import Bullets, Chart, Fact, Finding, Page, Section
from eigenlens.report.wording import sentences
from eigenlens.tasks.forecast.autoregression import ridge_windows
from eigenlens.tasks.forecast.backtest import (
    CHANNELS,
    LAST_VALUE,
    MEAN,
    SCORES,
    YESTERDAY,
    Backtest,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MODELS = {"ridge": marked("ridge autoregression"), "lstm": "LSTM"}
_SECTION = "back-test"
_CONTENDERS = {
    SCORES: marked("Scores"),
    CHANNELS: marked("All channels"),
    LAST_VALUE: marked("Last value"),
    YESTERDAY: marked("Same time yesterday"),
    MEAN: marked("Mean"),
}
_VERDICTS = {
    LAST_VALUE: (
        marked("The forecast beats the last value."),
        marked("The forecast does not beat the last value."),
        marked("Repeat the last reading instead, or try another window or more components."),
    ),
    YESTERDAY: (
        marked("The forecast beats both the last value and the same time yesterday."),
        marked("The forecast does not beat the same time yesterday."),
        marked("Repeat the last day's readings instead, or give more days to learn from."),
    ),
}
_MAX_TRACES = 4
_MAX_SENSORS = 200


@dataclass(frozen=True, eq=False)
class ForecastReport:
    """`forecast` has the time or step, then each sensor. A saved model has no `backtest`."""

    source: str
    model: str
    k: int
    window: int
    forecast: pl.DataFrame
    backtest: Backtest | None
    notes: tuple[str, ...]

    @property
    def sensors(self) -> list[str]:
        return self.forecast.columns[1:]

    def text(self) -> str:
        """What the terminal shows."""
        parts = [terminal.paragraph(self._setting())]
        if test := self.backtest:
            parts += [terminal.paragraph(str(finding), "- ") for finding in self._findings(test)]
            parts += ["", terminal.table(self._comparison(test))]
        return "\n".join([*parts, "", terminal.table(self._ahead(most=15, width=30))])

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        first, test = self.forecast.to_series(), self.backtest
        return {
            "model": self.model,
            "n_components": self.k,
            "window": self.window,
            "horizon": len(first),
            "steps": (
                first.dt.to_string("iso:strict") if first.dtype.is_temporal() else first
            ).to_list(),
            "forecast": self.forecast[:, 1:].to_dict(as_series=False),
            "backtest": test
            and {
                "training_rows": test.n_training,
                "test_rows": test.n_test,
                "rmse": test.rmse,
                "rmse_by_step": test.rmse_by_step,
                "rmse_by_sensor": {
                    name: dict(zip(self.sensors, errors, strict=True))
                    for name, errors in test.rmse_by_sensor.items()
                },
                "seconds": test.seconds,
            },
            "notes": self.notes,
        }

    def page(self, test: Backtest) -> Page:
        """The report of a forecaster that was back-tested."""
        by_step = tr("Each point averages all sensors. Lower is better.")
        traced = tr(
            "The last readings, what the back-test said of each {steps} earlier, and the "
            "forecast. The sensors run from the best forecast to the worst.",
            steps=counted(len(self.forecast), "step"),
        )
        traces = Chart(self._traces(test), tr("Readings and forecasts"), traced)
        errors = (
            [Chart(_error_by_step(test), tr("Error by step"), by_step)]
            if len(self.forecast) > 1
            else []
        )
        sections = [
            Section(tr("Forecast"), [traces, self._ahead()]),
            Section(
                tr("Back-test"),
                [*errors, self._comparison(test), self._by_sensor(test)],
                id=_SECTION,
            ),
        ]
        if self.notes:
            sections.append(Section(tr("Notes on the data"), [Bullets(self.notes)]))
        facts = [
            Fact(f"{len(self.sensors):,}", trn("sensor", "sensors", len(self.sensors))),
            Fact(f"{self.k}", trn("score", "scores", self.k)),
            Fact(f"{len(self.forecast)}", trn("step ahead", "steps ahead", len(self.forecast))),
            Fact(number(test.rmse[SCORES], 3), tr("RMSE, in standard deviations")),
        ]
        return Page(
            self.source, self._setting(), facts, self._findings(test), sections, tr("Forecast")
        )

    def _setting(self) -> str:
        return tr(
            "{sensors} through {scores}, by {model} on the last {rows}.",
            sensors=counted(len(self.sensors), "sensor"),
            scores=counted(self.k, "score"),
            model=tr(_MODELS[self.model]),
            rows=counted(self.window, "row"),
        )

    def _findings(self, test: Backtest) -> list[Finding]:
        return [_against_guesses(test), _against_channels(test)]

    def _comparison(self, test: Backtest) -> Grid:
        names = {name: tr(label) for name, label in _CONTENDERS.items()}
        names[SCORES] = counted(test.k, "score")
        seconds = {name: Figures(f"{value:.2f} s") for name, value in test.seconds.items()}
        most = ridge_windows((self.window + len(self.forecast)) * len(self.sensors))
        ridge = self.model == "ridge" and CHANNELS in test.rmse
        thinned = ridge and most < test.n_training - self.window
        sampled = tr(
            "On all channels the model learned from {n_windows:,} windows.", n_windows=most
        )
        return Grid(
            [tr("Forecast from"), "RMSE", tr("Training")],
            [[names[name], error, seconds.get(name)] for name, error in test.rmse.items()],
            tr("Back-test in time order"),
            sentences(
                tr(
                    "Fitted on the first {n_training:,} rows, and run from each of the last "
                    "{n_test:,}. The RMSE is in standard deviations, over all sensors and steps.",
                    n_training=test.n_training,
                    n_test=test.n_test,
                ),
                sampled if thinned else "",
            ),
            half=len(self.forecast) > 1,
        )

    def _by_sensor(self, test: Backtest) -> Grid:
        errors = test.rmse_by_sensor
        unscored = np.isnan(errors[SCORES]).any()
        return Grid(
            [tr("Sensor"), *(tr(_CONTENDERS[name]) for name in errors)],
            list(zip(self.sensors[:_MAX_SENSORS], *errors.values(), strict=False)),
            tr("RMSE in each sensor's own units"),
            tr("A dash marks a sensor that had no readings to compare.") if unscored else "",
        )

    def _ahead(self, most: int = _MAX_SENSORS, width: int = 80) -> Grid:
        steps = np.unique(np.linspace(0, len(self.forecast) - 1, 4).round().astype(int))
        first, rows = self.forecast.to_series()[steps], self.forecast[steps, 1 : most + 1]
        heads = [f"+{s}" if first.dtype.is_integer() else str(s).removesuffix(":00") for s in first]
        names, rest = terminal.told_apart(rows.columns, width), len(self.sensors) - rows.width
        return Grid(
            [tr("Sensor"), *heads],
            [[name, *column] for name, column in zip(names, rows, strict=True)],
            tr("Forecast, in each sensor's own units"),
            trn("{n:,} more sensor is not shown.", "{n:,} more sensors are not shown.", rest)
            if rest
            else "",
        )

    def _traces(self, test: Backtest) -> "Figure":
        from eigenlens.report.plots import figure as theme

        scored = np.flatnonzero((test.deviations > 0) & ~np.isnan(test.actual).all(axis=0))
        scored = scored if scored.size else np.flatnonzero(test.deviations > 0)
        ranked = scored[np.argsort(test.rmse_by_sensor[SCORES][scored] / test.deviations[scored])]
        shown = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _MAX_TRACES)).astype(int)]
        past, ahead = np.arange(1 - len(test.actual), 1), np.arange(1, len(self.forecast) + 1)
        with theme.new_figure((theme.WIDE[0], 0.8 + 1.4 * len(shown))) as figure:
            axes = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
            for ax, j in zip(axes, shown.tolist(), strict=True):
                ax.plot(past, test.actual[:, j], color=theme.INK, lw=1, label=tr("reading"))
                ax.plot(past, test.forecast[:, j], color=theme.SKY, lw=1.2, label=tr("back-test"))
                ax.plot(ahead, self.forecast[:, j + 1], ".-", color=theme.RED, label=tr("forecast"))
                ax.set_title(theme.label(self.sensors[j], 50), loc="right")
                ax.margins(x=0.01)
                ax.yaxis.set_major_formatter("{x:,.10g}")
            axes[-1].set_xlabel(tr("Steps from the last row"))
            theme.legend(axes[0])
        return figure


def _against_guesses(test: Backtest) -> Finding:
    """The verdict is against the better of the forecasts that need no model."""
    errors = test.rmse
    rival = min(_VERDICTS.keys() & errors.keys(), key=lambda name: (errors[name], name))
    beats, loses, advice = map(tr, _VERDICTS[rival])
    if not (gain := _gain(test, rival)) > 0:
        return Finding(loses, advice, "bad", _SECTION)
    if _gain(test, MEAN) < 0.01:
        detail = tr("These rows' past says little about their future. Are they in time order?")
        return Finding(
            tr("The forecast is no better than each sensor's mean."), detail, "bad", _SECTION
        )
    detail = tr(
        "Its error on the last {n_test:,} rows is {gain} lower.",
        n_test=test.n_test,
        gain=percent(gain, 0),
    )
    by_sensor = test.rmse_by_sensor
    n_worse = int(np.sum(by_sensor[SCORES] > by_sensor[rival]))
    if 2 * n_worse <= (n_sensors := len(by_sensor[SCORES])):
        return Finding(beats, detail, "good", _SECTION)
    worse = tr(
        "That gain comes from a few sensors: for {n_worse:,} of the {n_sensors:,} it is worse.",
        n_worse=n_worse,
        n_sensors=n_sensors,
    )
    return Finding(beats, sentences(detail, worse), "warn", _SECTION)


def _against_channels(test: Backtest) -> Finding:
    if CHANNELS not in test.rmse:
        detail = tr(
            "On all channels it would have over 100 million weights, so that was not tried."
        )
        return Finding(tr("PCA makes this model feasible."), detail, "plain", _SECTION)
    if not abs(gain := _gain(test, CHANNELS)) > 0.01:
        detail = tr("The same model on all channels has the same error, within 1%.")
        return Finding(tr("PCA costs no accuracy."), detail, "plain", _SECTION)
    share = percent(abs(gain))
    if gain > 0:
        detail = tr(
            "The error is {share} lower than that of the same model on all channels.", share=share
        )
        return Finding(tr("PCA helps."), detail, "good", _SECTION)
    detail = tr(
        "The error is {share} higher than that of the same model on all channels; more components "
        "({k}) would narrow that.",
        share=share,
        k=setting("n_components"),
    )
    return Finding(tr("PCA costs some accuracy."), detail, "warn", _SECTION)


def _gain(test: Backtest, rival: str) -> float:
    return 1 - test.rmse[SCORES] / (test.rmse[rival] or np.nan)


def _error_by_step(test: Backtest) -> "Figure":
    from matplotlib.ticker import MaxNLocator

    from eigenlens.report.plots import figure as theme

    styles = {
        SCORES: (theme.BLUE, "-"),
        CHANNELS: (theme.ORANGE, "--"),
        LAST_VALUE: (theme.MUTED, ":"),
        YESTERDAY: (theme.RED, ":"),
        MEAN: (theme.MUTED, "-."),
    }
    with theme.drawing() as ax:
        for name, errors in test.rmse_by_step.items():
            colour, dash = styles[name]
            ax.plot(
                np.arange(1, len(errors) + 1),
                errors,
                color=colour,
                ls=dash,
                label=tr(_CONTENDERS[name]),
            )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel=tr("Steps ahead"), ylabel=tr("RMSE, in standard deviations"), ylim=(0, None))
        theme.legend(ax, columns=3)
    return theme.figure_of(ax)
