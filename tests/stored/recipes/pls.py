"""A PLS of two targets."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows

results = chain_results


def write(path):
    rows = training_rows()
    el.save(el.PLS(2).fit(rows.select("level", "valve"), rows.select("speed", "load")), path)
