"""A PCA that records the rows that it learned from."""

import eigenlens as el
from tests.stored.fixtures import training_rows


def write(path):
    chosen = {"where": "mode = full or level > 0", "exclude_rows": "1-10"}
    el.save(el.analyze(training_rows(), 2, **chosen), path)
