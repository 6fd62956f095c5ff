"""A probabilistic PCA with its uncertainties."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    el.save(el.analyze(training_rows(), 2, method="probabilistic"), path)
