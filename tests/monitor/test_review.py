"""A review finds what was planted in a history, and nothing else."""

import json
import shlex

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.io.atomic import refuse_overwriting
from eigenlens.monitor.watch import OUTPUTS
from tests.monitor.histories import machine, shifted
from tests.stored.fixtures import command


def row_of(frame, place):
    return frame["time"].to_numpy().searchsorted(np.datetime64(place))


@pytest.mark.parametrize("seed", range(4))
def test_load_and_season_start_no_period(seed):
    load = np.random.default_rng(seed).uniform(50, 70, 75).repeat(80) + 20 * (
        np.arange(6000) > 4000
    )
    found = el.review(machine(6000, seed, load))
    assert len(found.periods) == 1
    assert (found.proposal, found.stops, found.outages, found.sensors) == ({}, (), (), ())


@pytest.mark.parametrize("seed", range(4))
def test_a_fault_and_its_repair_bound_a_period(seed):
    frame = shifted(machine(6000, seed), f"t{seed}", slice(2000, 3500), 2.0)
    before, fault, after = el.review(frame).periods
    assert (before.baseline, fault.baseline, after.baseline) == (True, False, True)
    assert abs(row_of(frame, fault.start) - 2000) <= 3
    assert abs(row_of(frame, after.start) - 3500) <= 3
    assert fault.departures[0].sensor == f"t{seed}"
    assert fault.departures[0].shift == pytest.approx(2.0, abs=0.2)


def test_a_noisy_spell_is_a_period():
    noise = np.random.default_rng(9).normal(0, 2, 1000)
    last = el.review(shifted(machine(5000, 1), "t2", slice(4000, None), noise)).periods[-1]
    assert (last.departures[0].sensor, last.departures[0].by_noise) == ("t2", True)
    assert abs(last.rows - 1000) < 40


def test_stops_outages_and_useless_sensors_are_named(tmp_path, capsys):
    row = pl.int_range(5000)
    frame = machine(5000, 2, stops=[slice(500, 600), slice(3000, 3300)]).with_columns(
        t1=pl.when(row.is_between(1000, 1399)).then(55.5).otherwise("t1"),
        rise=pl.col("t0") - pl.col("ambient"),
        lab=pl.when(row % 10 == 0).then("t3"),
    )
    frame.filter(~row.is_between(4000, 4099)).write_csv(path := tmp_path / "raw <b>.csv")
    command("monitor", "review", path, "-o", tmp_path / "out", "--json")
    found = json.loads(capsys.readouterr().out)
    with pytest.raises(el.InputError, match="results of `eigenlens monitor review`"):
        refuse_overwriting(tmp_path / "out" / name for name in OUTPUTS)
    assert [stop["rows"] for stop in found["stops"]] == [100, 300]
    assert [row_of(frame, gap["end"]) for gap in found["outages"]] == [4100]
    kinds = {each["sensor"]: each["kind"] for each in found["sensors"]}
    assert kinds == {"t1": "frozen", "lab": "nearly empty", "rise": "calculated"}
    assert found["sensors"][-1]["sources"] == ["ambient", "t0"]
    assert shlex.split(found["command"])[3] == str(path)
    assert "raw &lt;b&gt;.csv" in (tmp_path / "out/report.html").read_text()


def test_a_standby_pump_is_no_stop():
    pump = pl.Series("standby", 40.0 * (np.arange(3000) % 500 < 100))
    assert el.review(machine(3000, 3).with_columns(pump)).running is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"running": "sped > 5"}, "did you mean 'speed'"),
        ({"running": "speed > 9999"}, "100 or more rows in which the plant runs"),
        ({"inputs": "wind"}, "no column"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        el.review(machine(500, 0), **keywords)


def test_stacked_machines_are_refused():
    both = pl.concat([machine(500, i).with_columns(unit=pl.lit(f"P{i}")) for i in range(2)])
    with pytest.raises(InputError, match="each value of 'unit'"):
        el.review(both)
    assert el.review(both, where="unit = P1").n_rows == 500
