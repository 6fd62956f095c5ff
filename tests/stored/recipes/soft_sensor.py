"""A soft sensor on treated rows, with lags and a delayed target."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    rows = training_rows()
    el.save(el.predictor(rows, "load", "pls", preprocess="log:level", lags=2, target_delay=3), path)
