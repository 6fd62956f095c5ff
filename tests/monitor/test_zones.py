"""Events keep the clock of the rows that were scanned."""

import numpy as np
import pandas as pd
import pytest

from eigenlens import Monitor


@pytest.mark.parametrize("zone", ["+08:00", "-05:30", ""])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_scan_dates_events_and_alerts_in_the_datas_zone(tmp_path, zone, as_file):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1)) + 0.1 * rng.normal(size=(600, 4))
    values[540:, 0] += 20
    frame = pd.DataFrame(values, columns=list("abcd"))
    frame["time"] = pd.date_range(f"2025-01-30 23:00{zone}", periods=600, freq="min")
    rows = frame[535:]
    if as_file:
        rows.to_csv(rows := tmp_path / "t.csv", index=False)
    verdicts = Monitor().fit(frame[:500]).scan(rows)
    alert = verdicts.alerts[0]
    assert verdicts.events[0].start_time == f"2025-01-31T08:00:00{zone}"
    assert alert.event.start_time == verdicts.events[0].start_time
    assert alert.time == frame["time"][535 + alert.row].isoformat()


@pytest.mark.parametrize("zone", ["+08:00", ""])
@pytest.mark.parametrize("spelled", [lambda time: time, pd.Timestamp.isoformat])
def test_a_stream_dates_events_as_a_scan_does(zone, spelled):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
    frame.loc[540:, "a"] += 20
    frame["time"] = pd.date_range(f"2025-01-30 23:00{zone}", periods=600, freq="min")
    monitor = Monitor().fit(frame[:500])
    expected, live = monitor.scan(frame[535:]).alerts, monitor.stream()
    rows = [row | {"time": spelled(row["time"])} for row in frame[535:].to_dict("records")]
    pushed = [alert for row in rows for alert in live.push(row).alerts]
    for alerts in (pushed, monitor.stream().push_many(frame[535:]).alerts):
        assert [alert.time for alert in alerts] == [alert.time for alert in expected] != []
    assert live.open_events[0].start_time == f"2025-01-31T08:00:00{zone}"
