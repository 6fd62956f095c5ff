"""A support vector classifier."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    rows = training_rows()
    el.save(el.predictor(rows[::10], "mode", "svm", n_components=2, ordered=False), path)
