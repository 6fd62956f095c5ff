"""A ranking by principal-axis factors, with a reversed indicator."""

import eigenlens as el
from tests.stored.fixtures import chain_results, training_rows


def write(path):
    options = {"method": "factor", "extraction": "paf", "rank": True, "reverse": "2"}
    el.save(el.analyze(training_rows(), 2, **options), path)


results = chain_results
