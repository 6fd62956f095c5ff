"""Score a new baseline's own training rows by the route that live rows take."""

from dataclasses import replace

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.model.alerting import AlertRules
from eigenlens.monitor.model.baseline import Baseline, MonitorSettings, Sensors
from eigenlens.monitor.online.detector import Detector
from eigenlens.monitor.online.health import SensorHealth
from eigenlens.monitor.online.state import StreamState
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.monitor.training.calibration import TrainingRows

_FLOOD = 10  # times the share of alarms asked for
_SPARE_ALARMS = 10


def rehearsed(
    baseline: Baseline,
    normal: TrainingRows,
    sensors: Sensors,
    settings: MonitorSettings,
    rules: AlertRules,
) -> Baseline:
    """Count the false alerts, and refuse a baseline that floods the rows that it was fitted on.

    Textbook limits are given as the textbook has them, whatever they do.
    """
    fixed = replace(settings, adapt=False)
    allowed = _FLOOD * settings.false_alarm_rate * baseline.n_rows + _SPARE_ALARMS
    alarms, alerts = _replay(normal.as_read, baseline, sensors, fixed, rules)
    if alarms > allowed and not settings.classic:
        alarms = _replay(normal.screened, baseline, sensors, fixed, rules)[0]
        if alarms > allowed:
            raise InputError(
                tr(
                    "the model alarms on {share:.0%} of its own training rows, where {rate:g}% was "
                    "asked for, so it is not kept; train on a steadier period, or leave out the "
                    "sensors that are often missing",
                    share=alarms / baseline.n_rows,
                    rate=100 * settings.false_alarm_rate,
                )
            )
    return replace(baseline, false_alerts=alerts)


def _replay(
    stretches: list[Floats],
    baseline: Baseline,
    sensors: Sensors,
    settings: MonitorSettings,
    rules: AlertRules,
) -> tuple[int, int]:
    """The numbers of alarms and of alerts."""
    state = StreamState("", SensorHealth.fresh(len(sensors.names)))
    detector, start = Detector(state, sensors, settings, rules), 0
    verdicts = Verdicts.blank(baseline.charts.names, 0, sum(map(len, stretches)), None)
    for rows in stretches:
        state.past = state.carry = None
        detector.advance(rows, baseline, verdicts, start)
        start += len(rows)
    notices = state.log.record(detector.changes, lambda _: None, rules.severity)
    return int(verdicts.alarm.sum()), sum(notice.alert for _, notice in notices)
