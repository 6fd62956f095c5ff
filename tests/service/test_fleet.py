"""The service scores a fleet with stops and inputs from the model file alone."""

import json

import polars as pl

import eigenlens as el
from tests.monitor.test_operation import OPERATED, faulty, fleet


def test_a_served_fleet_gives_the_scan_across_a_restart(serve, tmp_path):
    monitor = el.Monitor().fit(fleet(900, 1), asset="pump", **OPERATED)
    el.save(monitor, model := tmp_path / "fleet.npz")
    new = faulty(fleet(260, 2), "B", 200)
    expected, records = (
        monitor.scan(new),
        json.loads(new.with_columns(pl.col("time").cast(pl.String)).write_json()),
    )
    server = serve(model)
    answers = [server.post("pumps", records[start : start + 130]) for start in range(0, 650, 130)]
    server.kill()
    answers.append(server.start().post("pumps", records[650:]))
    rows = [row for answer in answers for row in answer["rows"]]
    assert [row["alarm"] for row in rows] == expected.alarm.tolist()
    assert [row["stopped"] for row in rows] == expected.stopped.tolist()
    alerted = [(e["id"], e["asset"]) for answer in answers for e in answer["events"] if e["alert"]]
    assert alerted == [(alert.event.id, "B") for alert in expected.alerts] != []
