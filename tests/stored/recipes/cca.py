"""A CCA with the variates of both views."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    el.save(el.analyze(training_rows(), 2, method="cca", views=["2-4", "5-7"]), path)
