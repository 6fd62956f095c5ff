"""Bring the fields that an earlier release stored to those that its type has today."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eigenlens.table.reasons import PUBLISHED

Fields = dict[str, Any]


def _column(fields: Fields) -> Fields:
    """Format 1 stored a reason as it was printed."""
    codes = {words: code for code, words in PUBLISHED.items()}
    reason = fields.get("reason", "")
    return fields | {"reason": codes.get(reason, reason)}


def _score_forecast(fields: Fields) -> Fields:
    """Format 1 marked sensors whose forecasts were clipped at zero, which was wrong."""
    return {name: value for name, value in fields.items() if name != "signed"}


def _adding(**values: Any) -> Callable[[Fields], Fields]:
    """Supply fields that a file lacks, with the values that were in force when it was written."""
    return lambda fields: values | fields


def _sensor_profile(fields: Fields) -> Fields:
    """In format 1 every frozen sensor alarmed and left the charts, and rounding was not heeded."""
    ones = np.ones(len(fields["hold"]))
    return _adding(
        tolerance=1e-6,
        longest_runs=fields["hold"] - 1,
        lively=ones > 0,
        extremes=np.outer([-np.inf, np.inf], ones),
        steps=ones,
        moves=0 * ones,
    )(fields)


MIGRATIONS: dict[str, Callable[[Fields], Fields]] = {
    "Column": _column,
    "ScoreForecast": _score_forecast,
    # Format 1 did not store the constants that a monitor's limits were calibrated with.
    "Habits": _sensor_profile,
    "Health": lambda fields: {"ages": fields["repeats"]} | fields,
    "PredictiveCharts": _adding(
        sustained_weight=0.1, sensor_weight=0.3, cap=2.0, rate_shares=(0.45, 0.1, 0.45)
    ),
    "Predictor": _adding(ridge=0.01, floor=1e-6),
    "Scaling": _adding(max_deviations=1e4),
    "Settings": _adding(adapt_step=10, charts_cross_modes=False),
}
"""By stored name. Each takes decoded fields under their stored names, and leaves today's alone."""
