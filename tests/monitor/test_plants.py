"""The benchmark's targets, on other people's labelled data and on simulations."""

import pytest

from benchmarks import monitoring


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


@pytest.mark.parametrize("part", ["simulated", "drift"])
def test_the_targets_on_simulated_plants(part):
    assert not missed(part)
