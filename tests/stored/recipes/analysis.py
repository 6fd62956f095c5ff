"""An analysis with a named component, and columns that were set aside for a reason."""

import eigenlens as el
from tests.stored.fixtures import training_rows


def write(path):
    el.save(el.analyze(training_rows(), names={"PC1": "load"}), path)
