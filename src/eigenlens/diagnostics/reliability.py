"""Whether the items of each factor make a scale: Cronbach's alpha, with reversed items turned."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats

_MIN_ROWS = 3
_MAX_RATINGS = 11


@dataclass(frozen=True, eq=False)
class Scale:
    """The items of one component, by position and strongest first, in the rows that answer all.

    `item_total` is each item's correlation with the sum of the others. What the answers cannot
    determine is NaN.
    """

    component: int
    items: np.ndarray
    reversed: np.ndarray
    n_rows: int
    alpha: float
    standardised_alpha: float
    item_total: Floats
    alpha_if_deleted: Floats


def by_component(loadings: Floats, cutoff: float) -> list[np.ndarray]:
    """Each component's items, strongest first, and last those whose loadings are all small.

    An item belongs where its loading is largest.
    """
    sizes = np.abs(loadings)
    strongest = sizes.max(axis=0)
    home = np.where((strongest >= cutoff) & (strongest > 0), sizes.argmax(axis=0), len(sizes))
    order = np.argsort(-strongest, kind="stable")
    return [order[home[order] == i] for i in range(len(sizes) + 1)]


def find_scales(answers: Floats, loadings: Floats, cutoff: float) -> list[Scale]:
    """A scale for each component that has two items or more."""
    scales = []
    for i, items in enumerate(by_component(loadings, cutoff)[:-1]):
        complete = answers[:, items]
        complete = complete[~np.isnan(complete).any(axis=1)]
        if len(items) > 1 and len(complete) >= _MIN_ROWS:
            scales.append(_scale(i, items, complete, _reversed(loadings[i, items])))
    return scales


def are_ratings(answers: Floats) -> bool:
    """Whether most columns are whole numbers within the span of a rating scale."""
    whole = ~(answers % 1 > 0).any(axis=0)
    narrow = np.fmax.reduce(answers) - np.fmin.reduce(answers) < _MAX_RATINGS
    return bool(np.mean(whole & narrow) > 0.5)


def _reversed(loadings: Floats) -> np.ndarray:
    """The items that run against the majority; in a tie, against the strongest."""
    signs = np.sign(loadings)
    return np.asarray(signs != np.sign(signs.sum() or signs[0]))


def _scale(component: int, items: np.ndarray, answers: Floats, turned: np.ndarray) -> Scale:
    covariance = np.cov(answers * np.where(turned, -1, 1), rowvar=False)
    n_items, variances, total = len(items), covariance.diagonal(), covariance.sum()
    with_others = covariance.sum(axis=0) - variances
    of_others = total - 2 * with_others - variances
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = covariance / np.sqrt(np.outer(variances, variances))
        return Scale(
            component,
            items,
            turned,
            len(answers),
            float(_alpha(n_items, variances.sum() / total)),
            float(_alpha(n_items, n_items / correlation.sum())),
            with_others / np.sqrt(variances * of_others),
            _alpha(n_items - 1, (variances.sum() - variances) / of_others),
        )


def _alpha(n_items: int, own_share: Floats) -> Floats:
    """`own_share` is the sum of the items' variances over the variance of their sum."""
    alpha = (1 - own_share) * (n_items / (n_items - 1) if n_items > 1 else np.nan)
    return np.where(np.isfinite(alpha), alpha, np.nan)
