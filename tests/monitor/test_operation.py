"""Stops, inputs, found modes and fleets, on simulated machines."""

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.errors import InputError
from tests.monitor.histories import lagged, machine, shifted

STOPS = [slice(start, start + 60) for start in range(300, 3000, 500)]
OPERATED = {"running": "speed > 5", "inputs": ["load", "ambient"]}


def fleet(n_rows, seed, names="ABC"):
    """Interleaved machines, each a few degrees off the others."""
    parts = []
    for i, name in enumerate(names):
        frame = machine(n_rows, 10 * seed + i, stops=[slice(100 + 50 * i, 130 + 50 * i)])
        offsets = np.random.default_rng(ord(name)).normal(0, 4, 6)
        parts.append(
            frame.with_columns(*(pl.col(f"t{j}") + offsets[j] for j in range(6)), pump=pl.lit(name))
        )
    return pl.concat(parts).sort("time", maintain_order=True)


def faulty(frame, asset, start, by=3.0):
    rows = np.flatnonzero(frame["pump"].to_numpy() == asset)[start:]
    return shifted(frame, "t2", rows, by)


@pytest.fixture(scope="module")
def operated():
    return el.Monitor().fit(machine(3000, 1, stops=STOPS), **OPERATED)


@pytest.fixture(scope="module")
def fleet_monitor():
    return el.Monitor().fit(fleet(1200, 1), asset="pump", **OPERATED)


@pytest.mark.parametrize("inputs", [(), ("load", "ambient")])
def test_stops_and_starts_raise_no_alert(inputs):
    monitor = el.Monitor().fit(machine(3000, 1, stops=STOPS), running="speed > 5", inputs=inputs)
    new = machine(2000, 2, stops=STOPS[:4])
    verdicts, halted = monitor.scan(new), new["speed"].to_numpy() == 0
    assert verdicts.stopped[halted].all()
    assert verdicts.stopped.sum() == halted.sum() + 4 * monitor.operation.startup_rows
    assert not (verdicts.alarm | verdicts.scored)[verdicts.stopped].any()
    assert verdicts.alarm.mean() < 0.03
    assert not any(verdicts.stopped[alert.row - 15 : alert.row].any() for alert in verdicts.alerts)


def test_a_warm_up_that_the_inputs_do_not_show_is_waited_for():
    def boiler(seed):
        rows = machine(4000, seed)
        on = np.arange(4000) % 900 < 800
        bearing = rows["t0"].to_numpy() + 10 * lagged(on * 1.0, 15)
        return rows.with_columns(t0=bearing, speed=rows["speed"] * on)

    verdicts = el.Monitor().fit(boiler(1), **OPERATED).scan(boiler(2))
    assert not [alert for alert in verdicts.alerts if alert.row % 900 < 150]
    assert verdicts.stopped.mean() < 0.22


def test_a_status_word_and_a_delay_in_time():
    def with_state(frame):
        return frame.with_columns(
            state=pl.when(pl.col("speed") > 5).then(pl.lit("run")).otherwise(pl.lit("off"))
        )

    monitor = el.Monitor().fit(with_state(machine(1000, 1)), running="state = run", startup="2h")
    new = with_state(machine(200, 2, stops=[slice(50, 60)]))
    assert np.flatnonzero(monitor.scan(new).stopped).tolist() == list(range(50, 72))
    with pytest.raises(InputError, match="needs 'state'"):
        monitor.scan(new.drop("state"))


def test_a_dead_speed_sensor_is_reported(operated):
    verdicts = operated.scan(shifted(machine(300, 3), "speed", slice(100, None), np.nan))
    assert [(a.event.kind, a.event.suspects[0].sensor) for a in verdicts.alerts] == [
        ("silent", "speed")
    ]
    assert verdicts.notes == (
        "200 rows are not scored, as they lack a value for running='speed > 5'.",
    )


def test_a_renamed_column_is_named_beside_the_missing_one(operated):
    with pytest.raises(InputError, match=r"lacks: 't5'; the data has .*'t5 new'"):
        operated.scan(machine(50, 3).rename({"t5": "t5 new"}))


def test_a_fault_is_one_event_across_stops_with_its_true_reading(operated):
    new = shifted(machine(2000, 4, stops=STOPS[:4]), "t3", slice(500, None), 2.0)
    (event,) = [
        event for event in operated.scan(new).events if event.kind == "fault" and event.alerts
    ]
    suspect = event.suspects[0]
    assert (suspect.sensor, event.end) == ("t3", 1999)
    assert np.isclose(new["t3"].to_numpy(), suspect.reading).any()
    assert suspect.reading - suspect.expected == pytest.approx(2.0, abs=0.7)
    gap = (new["t3"].to_numpy() - operated.expected(new)[:, operated.sensors.index("t3")])[900:1200]
    assert gap.mean() == pytest.approx(2.0, abs=0.2)
    assert operated.diagnose(new[900:1200]).suspects[0].sensor == "t3"


def test_a_new_load_gets_one_notice_and_is_no_fault():
    monitor = el.Monitor().fit(machine(2000, 1, np.full(2000, 70.0)), inputs="load,ambient")
    verdicts = monitor.scan(machine(2000, 5))
    assert [(a.event.kind, a.event.suspects[0].sensor) for a in verdicts.alerts] == [
        ("input range", "load")
    ]
    assert verdicts.alarm.mean() < 0.02


def conditions(n_rows, seed, n_modes):
    random, plant = np.random.default_rng(seed), np.random.default_rng(n_modes)
    modes = random.integers(n_modes, size=n_rows // 20).repeat(20)
    common = random.normal(size=(n_rows, 1)) * plant.normal(size=8)
    return plant.normal(0, 15, (n_modes, 8))[modes] + common + random.normal(
        size=(n_rows, 8)
    ), modes


@pytest.mark.parametrize("n_modes", [1, 2, 3, 5])
def test_modes_are_found_and_given_to_new_rows(n_modes):
    monitor = el.Monitor().fit(conditions(4000, 1, n_modes)[0], modes="auto")
    rows, truth = conditions(1000, 2, n_modes)
    rows[500:, 0] += 40
    assert (
        len(monitor.modes) == len(set(zip(truth, monitor.modes_of(rows), strict=True))) == n_modes
    )
    alarm = monitor.scan(rows).alarm
    assert alarm[:500].mean() < 0.05 < 0.95 < alarm[500:].mean()


def test_a_fleet_names_the_machine(fleet_monitor):
    new = faulty(fleet(600, 2), "B", 400)
    verdicts, pumps = fleet_monitor.scan(new), new["pump"].to_numpy()
    assert {alert.event.asset for alert in verdicts.alerts} == {"B"}
    first = verdicts.alerts[0]
    assert (first.event.suspects[0].sensor, pumps[first.row], pumps[first.event.start]) == (
        "t2",
        "B",
        "B",
    )
    assert 1200 <= first.row < 1250
    assert verdicts.alarm[pumps != "B"].mean() < 0.03
    stacked = fleet_monitor.scan(new.sort("pump", maintain_order=True))
    assert (stacked.alarm == verdicts.alarm[np.argsort(pumps, kind="stable")]).all()


def test_a_new_machine_sets_its_own_offset(fleet_monitor):
    verdicts = fleet_monitor.scan(faulty(fleet(600, 3, "Z"), "Z", 400, 4.0))
    assert not verdicts.scored[:30].any()
    assert verdicts.alarm[:400].mean() < 0.1 < 0.9 < verdicts.alarm[400:].mean()
    assert "Z is new" in verdicts.notes[0]


def test_a_new_machine_that_began_at_a_high_load_is_not_held_to_it():
    def at(name, load):
        noise = np.random.default_rng(ord(name)).normal(0, 0.1, (len(load) + 1, 4))
        rows = load[:, None] * [1, 2, -1, 0.5] + noise[1:] + 20 * noise[0]
        return pl.DataFrame(rows).with_columns(pump=pl.lit(name))

    load = np.sin(np.arange(1000) / 20)
    monitor = el.Monitor().fit(pl.concat([at(name, load) for name in "ABC"]), asset="pump")
    new = at("N", np.append(np.full(30, 1.0), load[31:]))
    assert np.mean(monitor.scan(new).health[300:] > 1) < 0.05
    assert monitor.scan(shifted(new, "column_2", slice(100, None), 1.5)).alarm[110:].mean() > 0.9


def test_accepting_a_repair_moves_one_machine(fleet_monitor):
    new = faulty(fleet(600, 4), "B", 0)
    accepted = fleet_monitor.accept(new.filter(pl.col("pump") == "B"))
    assert accepted.scan(new).alarm.mean() < 0.03 < 0.25 < fleet_monitor.scan(new).alarm.mean()


def test_stacked_machines_need_their_column():
    with pytest.raises(InputError, match="asset='pump'"):
        el.Monitor().fit(fleet(300, 1))


@pytest.mark.parametrize("size", [1, 7, 250])
def test_any_batching_from_the_saved_model_gives_the_scan(fleet_monitor, tmp_path, size):
    from eigenlens.persist.codec import decode, encode

    el.save(fleet_monitor, tmp_path / "fleet.npz")
    loaded, new = el.load(tmp_path / "fleet.npz"), faulty(fleet(220, 5, "ABZ"), "A", 80)
    new = shifted(new, "load", slice(600, None), 60)
    whole, live, parts = fleet_monitor.scan(new), loaded.stream(), []
    for i, batch in enumerate(new.iter_slices(size)):
        parts.append(live.push(batch.row(0, named=True)) if size == 1 else live.push_many(batch))
        if i % 40 == 1:
            live = loaded.stream(decode(encode(live.state, arrays := {}), arrays))
    for name in ("alarm", "stopped"):
        assert (np.hstack([getattr(part, name) for part in parts]) == getattr(whole, name)).all()

    def told(alerts):
        return [
            (a.row, a.time, a.event.id, a.event.asset, a.event.kind, a.event.start) for a in alerts
        ]

    assert told(alert for part in parts for alert in part.alerts) == told(whole.alerts) != []


@pytest.mark.parametrize(
    ("listed", "by", "alerted"),
    [("high,", -3, False), ("high,", 3, True), ("both,5", 3, False), (",5", -8, True)],
)
def test_the_tag_list_says_what_is_worth_an_alert(tmp_path, listed, by, alerted):
    (tags := tmp_path / "tags.csv").write_text(f"tag,direction,min deviation\nt1,{listed}\n")
    monitor = el.Monitor().fit(machine(2000, 1), tags=tags, inputs="load,ambient")
    new = shifted(machine(600, 6), "t1", slice(300, None), by)
    assert bool(monitor.scan(new).alerts) == alerted
    also = monitor.scan(shifted(new, "t4", slice(450, None), 3))
    assert alerted or any(
        suspect.sensor == "t4" for a in also.alerts for suspect in a.event.suspects
    )


def test_lags_never_cross_rows_that_were_left_out():
    frame = machine(1500, 1).drop("time")
    monitor = el.Monitor().fit(frame, excluding="501..700")
    assert monitor.selection.n_chosen == 1300
    assert monitor.layout.read(el.read_table(frame, excluding="501..700")).breaks(
        None
    ).tolist() == [500]


@pytest.mark.parametrize(("drop", "n_rows"), [(False, 1000), (True, 997)])
def test_fences_clip_or_drop_in_training(drop, n_rows):
    rows = np.random.default_rng(0).uniform(size=(1000, 4))
    rows[[10, 500, 900], 1] = 50
    monitor = el.Monitor(method="classic").fit(rows, outliers="iqr", drop=drop)
    assert monitor.versions[0].n_rows == n_rows
    assert monitor.baseline().scaling.scale[1] == pytest.approx(12**-0.5, rel=0.1)


def test_the_full_recipe_is_reduced_and_still_names_the_sensor():
    random = np.random.default_rng(0)
    rows = random.normal(size=(34_000, 1)) + random.normal(size=(34_000, 128))
    features = ("mean", "variance", "rms", "kurtosis", "fft", "bands")
    monitor = el.Monitor(windows=el.WindowFeatures(32, features=features)).fit(rows[:30_000])
    rows[32_000:, 77] += 3 * np.sin(np.arange(2000))
    verdicts = monitor.scan(rows[30_000:])
    assert verdicts.alarm[:2000].sum() <= 3
    assert verdicts.alerts[0].event.suspects[0].sensor == "x78"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"running": "speed >"}, "a condition compares"),
        ({"running": "sped > 5"}, "did you mean 'speed'"),
        ({"running": "speed > 1e6"}, "none of the 500 rows"),
        ({"startup": 5}, "running="),
        ({"inputs": "wind"}, "no column"),
        ({"inputs": "2-10"}, "no column|is left"),
        ({"asset": "pump"}, "no column"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        el.Monitor().fit(machine(500, 0), **keywords)


def test_a_wild_input_is_soon_forgotten(operated):
    verdicts = operated.scan(shifted(machine(400, 2), "ambient", slice(100, 101), 900))
    assert [alert.event.kind for alert in verdicts.alerts] == ["input range"]
    assert np.flatnonzero(~verdicts.scored).tolist() == [100]


@pytest.mark.parametrize("inputs", [(), ("load", "ambient")])
def test_counters_are_named_and_raise_no_alarm_however_far_they_count(inputs):
    rows = machine(12_000, 1).with_columns(
        energy=(pl.col("load").abs() + 1).cum_sum(),
        starts=np.random.default_rng(0).poisson(0.1, 12_000).cumsum() + 0.5,
    )
    monitor = el.Monitor().fit(rows[:2000], inputs=inputs)
    assert any("count upwards" in note and "energy, starts" in note for note in monitor.notes)
    plain = el.Monitor().fit(rows[:2000].drop("energy", "starts"), inputs=inputs)
    expected = plain.scan(rows[2000:].drop("energy", "starts")).alarm
    assert np.mean(monitor.scan(rows[2000:]).alarm != expected) < 0.002
    kinds = {problem.sensor: problem.kind for problem in el.review(rows).sensors}
    assert kinds["energy"] == "counter"


def test_a_running_flag_that_stops_arriving_alerts_once():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(700, 3)), list("abc"))
    flags = ["off" if 100 <= i < 120 else None if 550 <= i < 650 else "on" for i in range(700)]
    frame = frame.with_columns(state=pl.Series(flags))
    monitor = el.Monitor().fit(frame[:500], running="state = on")
    live = monitor.stream()
    pushed = [alert for row in frame[500:].to_dicts() for alert in live.push(row).alerts]
    for alerts in (pushed, monitor.scan(frame[500:]).alerts):
        assert [(alert.event.kind, alert.row) for alert in alerts] == [("no running flag", 59)]
    assert "no running flag" not in {event.kind for event in live.open_events}
