"""A forecast and its back-test as terminal text, JSON and a page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Figures, Grid, counted, number, percent
from eigenlens.report.page import Bullets, Chart, Fact, Finding, Page, Section
from eigenlens.tasks.forecast.autoregression import ridge_windows
from eigenlens.tasks.forecast.fit import CHANNELS, LAST_VALUE, MEAN, SCORES, Backtest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MODELS = {"ridge": "ridge autoregression", "lstm": "LSTM"}
_BACKTEST = "Back-test"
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
        return "\n".join([*parts, "", terminal.table(self._ahead(most=15))])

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
        errors = [Chart(_error_by_step(test), tr("Error by step"), by_step)] * (
            len(self.forecast) > 1
        )
        sections = [
            Section("Forecast", [traces, self._ahead()]),
            Section(_BACKTEST, [*errors, self._comparison(test), self._by_sensor(test)]),
            *[Section(tr("Notes on the data"), [Bullets(self.notes)])] * bool(self.notes),
        ]
        facts = [
            Fact(f"{len(self.sensors):,}", "sensors"),
            Fact(f"{self.k}", "scores"),
            Fact(f"{len(self.forecast)}", "steps ahead"),
            Fact(number(test.rmse[SCORES], 3), tr("RMSE, in standard deviations")),
        ]
        return Page(self.source, self._setting(), facts, self._findings(test), sections, "Forecast")

    def _setting(self) -> str:
        return tr(
            "{sensors} through {scores}, by {models} on the last {rows}.",
            sensors=counted(len(self.sensors), "sensor"),
            scores=counted(self.k, "score"),
            models=_MODELS[self.model],
            rows=counted(self.window, "row"),
        )

    def _findings(self, test: Backtest) -> list[Finding]:
        return [_against_last_value(test), _against_channels(test)]

    def _comparison(self, test: Backtest) -> Grid:
        names = {SCORES: counted(test.k, "score")}
        seconds = {name: Figures(f"{value:.2f} s") for name, value in test.seconds.items()}
        most = ridge_windows((self.window + len(self.forecast)) * len(self.sensors))
        ridge = self.model == "ridge" and CHANNELS in test.rmse
        thinned = ridge and most < test.n_training - self.window
        sampled = tr(" On all channels the model learned from {most:,} windows.", most=most)
        return Grid(
            ["Forecast from", "RMSE", "Training"],
            [
                [names.get(name, name), error, seconds.get(name)]
                for name, error in test.rmse.items()
            ],
            tr("Back-test in time order"),
            tr(
                "Fitted on the first {n_training:,} rows, and run from each of the last "
                "{n_test:,}. The RMSE is in standard deviations, over all sensors and steps.",
                n_training=test.n_training,
                n_test=test.n_test,
            )
            + sampled * thinned,
            half=len(self.forecast) > 1,
        )

    def _by_sensor(self, test: Backtest) -> Grid:
        errors = test.rmse_by_sensor
        unscored = np.isnan(errors[SCORES]).any()
        return Grid(
            ["Sensor", *(name.capitalize() for name in errors)],
            list(zip(self.sensors[:_MAX_SENSORS], *errors.values(), strict=False)),
            tr("RMSE in each sensor's own units"),
            tr("A dash marks a sensor that had no readings to compare.") if unscored else "",
        )

    def _ahead(self, most: int = _MAX_SENSORS) -> Grid:
        steps = np.unique(np.linspace(0, len(self.forecast) - 1, 4).round().astype(int))
        first, rows = self.forecast.to_series()[steps], self.forecast[steps, 1 : most + 1]
        heads = [f"+{s}" if first.dtype.is_integer() else str(s).removesuffix(":00") for s in first]
        rest = len(self.sensors) - rows.width
        return Grid(
            ["Sensor", *heads],
            [[terminal.shortened(column.name, 30), *column] for column in rows],
            tr("Forecast, in each sensor's own units"),
            tr("{rest:,} more sensors are not shown.", rest=rest) * bool(rest),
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
                ax.plot(past, test.actual[:, j], color=theme.INK, lw=1, label="reading")
                ax.plot(past, test.forecast[:, j], color=theme.SKY, lw=1.2, label="back-test")
                ax.plot(ahead, self.forecast[:, j + 1], ".-", color=theme.RED, label="forecast")
                ax.set_title(theme.label(self.sensors[j], 50), loc="right")
                ax.margins(x=0.01)
            axes[-1].set_xlabel(tr("Steps from the last row"))
            theme.legend(axes[0])
        return figure


def _against_last_value(test: Backtest) -> Finding:
    if (gain := _gain(test, LAST_VALUE)) > 0 and _gain(test, MEAN) < 0.01:
        detail = tr("These rows' past says little about their future. Are they in time order?")
        return Finding(
            tr("The forecast is no better than each sensor's mean."), detail, "bad", _BACKTEST
        )
    if gain > 0:
        detail = tr(
            "Its error on the last {n_test:,} rows is {gain} lower.",
            n_test=test.n_test,
            gain=percent(gain, 0),
        )
        return Finding(tr("The forecast beats the last value."), detail, "good", _BACKTEST)
    detail = tr("Repeat the last reading instead, or try another window or more components.")
    return Finding(tr("The forecast does not beat the last value."), detail, "bad", _BACKTEST)


def _against_channels(test: Backtest) -> Finding:
    if CHANNELS not in test.rmse:
        detail = tr(
            "On all channels it would have over 100 million weights, so that was not tried."
        )
        return Finding(tr("PCA makes this model feasible."), detail, "plain", _BACKTEST)
    if not abs(gain := _gain(test, CHANNELS)) > 0.01:
        detail = tr("The same model on all channels has the same error, within 1%.")
        return Finding(tr("PCA costs no accuracy."), detail, "plain", _BACKTEST)
    detail = tr(
        "The error is {gain} {value} than that of the same model on all channels",
        gain=percent(abs(gain)),
        value="lower" if gain > 0 else "higher",
    )
    if gain > 0:
        return Finding("PCA helps.", f"{detail}.", "good", _BACKTEST)
    detail += tr("; more components (-k) would narrow that.")
    return Finding(tr("PCA costs some accuracy."), detail, "warn", _BACKTEST)


def _gain(test: Backtest, rival: str) -> float:
    return 1 - test.rmse[SCORES] / (test.rmse[rival] or np.nan)


def _error_by_step(test: Backtest) -> "Figure":
    from matplotlib.ticker import MaxNLocator

    from eigenlens.report.plots import figure as theme

    styles = {
        SCORES: (theme.BLUE, "-"),
        CHANNELS: (theme.ORANGE, "--"),
        LAST_VALUE: (theme.MUTED, ":"),
        MEAN: (theme.MUTED, "-."),
    }
    with theme.drawing() as ax:
        for name, errors in test.rmse_by_step.items():
            colour, dash = styles[name]
            ax.plot(np.arange(1, len(errors) + 1), errors, color=colour, ls=dash, label=name)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="Steps ahead", ylabel=tr("RMSE, in standard deviations"), ylim=(0, None))
        theme.legend(ax)
    return theme.figure_of(ax)
