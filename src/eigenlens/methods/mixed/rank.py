"""The rules for k in a mixed table, whose indicators are tied to each other by their coding."""

from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memo import remembered
from eigenlens.core.rank.rules import SPECTRUM_RULES, Spectrum
from eigenlens.errors import InputError
from eigenlens.messages import tr

RULES = ("auto", "parallel", "kaiser", "elbow", "gavish-donoho")
_BUDGET = 3e9  # floating-point operations
_MIN_DRAWS, _MAX_DRAWS = 5, 100


def mixed_count(rule: str, whole: Decomposition, coded: Floats, spans: Sequence[slice]) -> int:
    """A rule's k for the `coded` table, in which each of the table's columns has a span."""
    if rule not in RULES:
        raise InputError(
            tr(
                "the rule {rule!r} would judge a category by its own levels; for a mixed table, "
                "use a count, a share or one of {rules}",
                rule=rule,
                rules=", ".join(RULES),
            )
        )
    values = whole.variances[: whole.n_rows - 1]  # any further ones are only imputed cells' doubt
    values = values[values > 1e-12 * values[0]]
    if rule in ("auto", "parallel"):
        alike = coded.astype(np.float32)  # a table that is coded again differs by rounding
        limits = remembered("shuffles", lambda: _shuffled_limits(coded, spans), alike, spans)
        return int(np.cumprod(values > limits[: len(values)]).sum())
    # Independent columns give eigenvalues of 1 on average, in as many dimensions as their sum.
    n_dimensions = max(len(values), round(whole.total_variance))
    return SPECTRUM_RULES[rule](Spectrum(values, whole.n_rows, n_dimensions, np.ones(n_dimensions)))


def _shuffled_limits(coded: Floats, spans: Sequence[slice]) -> Floats:
    """The 95th percentile of each eigenvalue, with each column shuffled as a whole."""
    (n_rows, width), rng = coded.shape, np.random.default_rng(0)
    shuffled = np.nan_to_num(coded).T.copy()
    shuffled *= np.sqrt((n_rows - 1) / np.maximum((~np.isnan(coded)).sum(axis=0) - 1, 1))[:, None]
    side = min(n_rows, width)
    n_draws = np.clip(_BUDGET / (n_rows * width * (side + 200)), _MIN_DRAWS, _MAX_DRAWS)
    draws = np.empty((int(n_draws), side))
    for draw in draws:
        for span in spans:
            shuffled[span] = shuffled[span].take(rng.permutation(n_rows), axis=1)
        products = shuffled @ shuffled.T if side == width else shuffled.T @ shuffled
        draw[:] = np.linalg.eigvalsh(products)[::-1] / (n_rows - 1)
    return np.asarray((draws.mean(axis=0) + 1.645 * draws.std(axis=0, ddof=1)) * (1 + 1e-9))
