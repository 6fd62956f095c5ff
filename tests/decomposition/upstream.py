"""Run the installed scikit-learn's own tests of six classes against `eigenlens.decomposition`.

    python -m tests.decomposition.upstream

A function counts only if all its cases pass and it fitted one of our classes. Each of the rest
must be listed in docs/from-scikit-learn.md, with its reason.
"""

import sys
from collections import defaultdict
from functools import wraps
from pathlib import Path

import pytest
import sklearn.decomposition

from eigenlens import decomposition

MODULES = ["pca", "incremental_pca", "kernel_pca", "truncated_svd", "factor_analysis", "sparse_pca"]
MIN_PASSED = 96
MANUAL = Path(__file__).parents[2] / "docs" / "from-scikit-learn.md"


class Outcomes:
    def __init__(self):
        self.cases = defaultdict(list)
        self.exercised = set()
        self.running = None

    def watch(self, method):
        @wraps(method)
        def watched(*arguments, **keywords):
            self.exercised.add(self.running)
            return method(*arguments, **keywords)

        return watched

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        self.running = (item.path.stem, item.originalname)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.cases[self.running].append(report.outcome)

    @property
    def passed(self):
        return {name for name in self.exercised if "failed" not in self.cases[name]}


def main(arguments):
    outcomes = Outcomes()
    for name in decomposition.__all__:
        ours = getattr(decomposition, name)
        for method in {"fit", "fit_transform", "partial_fit"} & vars(ours).keys():
            setattr(ours, method, outcomes.watch(getattr(ours, method)))
        setattr(sklearn.decomposition, name, ours)
    home = Path(sklearn.decomposition.__file__).parent
    files = [str(home / "tests" / f"test_{module}.py") for module in MODULES]
    isolated = ["-c", "/dev/null", f"--rootdir={home.parent}", f"--confcutdir={home.parent}"]
    quiet = ["-qq", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider"]
    pytest.main([*isolated, *quiet, *arguments, *files], plugins=[outcomes])
    rest = sorted(outcomes.cases.keys() - outcomes.passed)
    manual = MANUAL.read_text(encoding="utf-8")
    unexplained = [f"{module}::{name}" for module, name in rest if f"`{name}`" not in manual]
    print(f"{len(outcomes.passed)} of scikit-learn's {len(outcomes.cases)} test functions hold")
    if unexplained:
        print("Without a reason in the manual:", *unexplained, sep="\n  ")
    return int(bool(unexplained) or len(outcomes.passed) < MIN_PASSED)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
