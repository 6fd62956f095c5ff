"""The benchmark's targets on other people's labelled data."""

import operator

import pytest

from benchmarks import monitoring

HOLDS = {"<=": operator.le, ">=": operator.ge}


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("part", ["tep", "diagnosis", "skab", "asd"])
def test_the_default_method_meets_its_targets(part):
    for what, target, value in monitoring.PARTS[part]("predictive"):
        sign, bound = target.split()
        assert HOLDS[sign](value, float(bound)), f"{what}: {value}"
