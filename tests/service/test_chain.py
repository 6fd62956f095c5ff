"""A saved analysis, served: each row gets what `transform` gives it."""

import polars as pl
import pytest

import eigenlens as el
from tests.service.serving import Server, simulated


def test_a_soft_sensor_keeps_its_past_across_requests_and_restarts(tmp_path):
    options = {"target": "load", "lags": 3, "target_delay": 2, "preprocess": "log", "cluster": 2}
    analysis = el.analyze(pl.DataFrame(simulated(200, 1)), 2, **options)
    el.save(analysis, tmp_path / "model.npz")
    rows = [row | {"load": None} if i % 5 else row for i, row in enumerate(simulated(24, 2))]
    expected, answers = analysis.transform(pl.DataFrame(rows)), []
    server = Server(tmp_path, tmp_path / "model.npz")
    for requests in ([rows[:2], rows[2:13]], [[row] for row in rows[13:]]):
        try:
            server.start()
            for body in requests:
                answers += server.client.post("/streams/unit/rows", json=body).json()["rows"]
        finally:
            server.kill()
    assert expected["prediction"].null_count() == 3
    for name in ("prediction", "cluster", "T2", "outside"):
        assert [row[name] for row in answers] == pytest.approx(expected[name].to_list())
