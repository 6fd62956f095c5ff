"""The benchmark's targets, on other people's labelled data and on simulations."""

import numpy as np
import pytest

from benchmarks import monitoring, plant_table


def holds(target, value):
    match target.split():
        case [">=", least]:
            return value >= float(least)
        case ["<=", most]:
            return value <= float(most)
        case ["<", bound]:
            return value < float(bound)
        case [least, "to", most]:
            return float(least) <= value <= float(most)
    raise ValueError(target)


def missed(part):
    figures = [figure for figure in monitoring.PARTS[part]("predictive") if figure[1]]
    assert figures
    return [(what, target, value) for what, target, value in figures if not holds(target, value)]


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("part", ["tep", "diagnosis", "skab", "asd"])
def test_the_targets_on_labelled_plants(part):
    assert not missed(part)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("plant", plant_table.PLANTS)
def test_no_plant_is_flooded(plant):
    scores = plant_table.plant_scores(plant)
    assert scores.false_rows <= 15
    assert scores.false_alerts <= 2


@pytest.mark.usefixtures("shared")
def test_worn_engines_are_alerted_early():
    cycles = plant_table.warning_cycles()
    assert len(cycles) >= 48
    assert np.median(cycles) >= 40


def test_a_fault_period_reaches_back_over_unlabelled_rows_and_past_its_end():
    labels = np.array([0, np.nan, np.nan, 1, 1, *[0] * 20])
    alarm = np.isin(np.arange(25), [1, 3, 20])
    found = plant_table.scores([(alarm, [1, 14, 15], labels)])
    assert found == pytest.approx((0.5, 100 / 21, 100, 1000 / 21))


@pytest.mark.parametrize("part", ["simulated", "drift"])
def test_the_targets_on_simulated_plants(part):
    assert not missed(part)
