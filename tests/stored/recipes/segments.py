"""An analysis with rotated scores and clusters."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    el.save(el.analyze(training_rows(), 2, rotate="promax", cluster=3), path)
