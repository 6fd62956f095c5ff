"""Raw histories of real plants, from a review to a monitor."""

import numpy as np
import polars as pl
import pytest

import eigenlens as el

TURBINE_INPUTS = "env_temp,hub_speed,wind_speed,power,grid_power"


@pytest.fixture
def plant(shared):
    def joined(name, *parts):
        paths = (shared / "data" / "plants" / name / f"{part}.csv.gz" for part in parts)
        rows = pl.concat(
            [pl.read_csv(path, infer_schema_length=None) for path in paths], how="diagonal_relaxed"
        )
        labels = rows["fault"].cast(pl.Float64).to_numpy() if "fault" in rows else None
        return rows.drop("fault", strict=False), labels

    return joined


def test_the_turbine_shows_its_repair_and_its_crack(plant):
    rows, labels = plant("turbine", "test_1", "train", "test_2")
    periods = el.review(rows).periods
    starts = np.array([period.start for period in periods], "datetime64[D]")
    assert abs(starts - np.datetime64("2021-02-09")).min() <= np.timedelta64(3, "D")
    monitor = el.Monitor().fit(
        rows, during="2021-02-10..2021-03-21", running="hub_speed > 5", inputs=TURBINE_INPUTS
    )
    alarm, running = monitor.scan(rows).alarm, (rows["hub_speed"] > 5).fill_null(False).to_numpy()
    cracked, healthy = (alarm[running & (labels == label)].mean() for label in (1, 0))
    print(f"turbine: {len(periods)} periods, {starts}; alarms: {cracked:.1%}, {healthy:.1%}")
    assert cracked > 0.8
    assert healthy < 0.03
    assert not alarm[~running].any()


def test_the_turbofans_six_conditions_are_found(plant):
    training, new = (
        plant("turbofan-modes", part)[0].drop("unit", "cycle") for part in ("train", "test_1")
    )
    monitor = el.Monitor().fit(training, modes="auto")
    pairs = set(zip(monitor.modes_of(new), new["setting1"].round(), strict=True))
    assert len(monitor.modes) == len(pairs) == 6


def test_the_crackers_load_is_no_fault(plant):
    monitor = el.Monitor().fit(plant("cracker", "test_normal")[0], inputs="x1,x2,x3")
    verdicts = monitor.scan(plant("cracker", "train")[0])
    print(f"cracker: {verdicts.alarm.mean():.1%} alarm, {verdicts.scored.mean():.0%} scored")
    assert verdicts.alarm.mean() < 0.03
    assert [event.kind for event in verdicts.events].count("input range") == 1


@pytest.mark.xfail(
    reason="a linear response does not carry over to the rig's unseen set points", strict=True
)
def test_the_flow_rig_given_its_inputs(plant):
    monitor = el.Monitor().fit(plant("flow-rig", "train")[0], inputs="AirIn,WaterIn,Air.T,Water.T")
    tests = [plant("flow-rig", part) for part in ("test_1", "test_2")]
    alarm = np.concatenate([monitor.scan(rows).alarm for rows, _ in tests])
    faulty = np.concatenate([labels == 1 for _, labels in tests])
    f1, false = 2 * (alarm & faulty).sum() / (alarm.sum() + faulty.sum()), alarm[~faulty].mean()
    print(f"flow rig: F1 {f1:.2f} at {false:.1%} false rows")
    assert f1 >= 0.6
    assert false < 0.1
