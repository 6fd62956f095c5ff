"""Sparse PCA."""

import eigenlens as el
from tests.stored.fixtures import training_rows


def write(path):
    el.save(el.analyze(training_rows(), 2, method="sparse", n_nonzero=2), path)
