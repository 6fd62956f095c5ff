"""Whether PCA suits a table: do its columns share enough to be summarised?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.quality import share
from eigenlens.messages import tr
from eigenlens.report.wording import components, percentage

MAX_COLUMNS = 2000
"""Past this, no matrix of columns by columns is formed."""
_SAMPLE_CELLS = 8_000_000
_MIN_KEPT, _MIN_PLOTTED, _COLLINEAR, _MAX_PAIRS = 0.8, 0.4, 0.9, 5


@dataclass(frozen=True)
class Bartlett:
    """The test that the columns are uncorrelated."""

    chi2: float
    dof: int
    p_value: float


@dataclass(frozen=True)
class CollinearPair:
    """Two columns, by label, that nearly repeat each other."""

    first: str
    second: str
    correlation: float


@dataclass(frozen=True, eq=False)
class Suitability:
    """`kmo` and `bartlett` are None where `why_not` says so. `n_rows` were used for them.

    `kmo_by_variable` is NaN for a constant column. `cautions` are headlines with their details.
    """

    kmo: float | None
    kmo_by_variable: Floats | None
    bartlett: Bartlett | None
    collinear: tuple[CollinearPair, ...]
    why_not: str
    n_rows: int
    sentences: tuple[str, ...]
    cautions: tuple[tuple[str, str], ...]


def assess_suitability(model: Decomposition, rows: Rows, labels: Sequence[str]) -> Suitability:
    """Kaiser-Meyer-Olkin, Bartlett's test and the closest pairs, from the columns that vary."""
    varying = np.flatnonzero(~model.constant)
    cautions = _kept_note(model)
    kmo, by_variable, test, pairs, n = None, None, None, tuple[CollinearPair, ...](), 0
    why_not = tr("they take from 2 to {max_columns:,} varying columns", max_columns=MAX_COLUMNS)
    if 2 <= len(varying) <= MAX_COLUMNS:
        standard = model.standardise(rows[dense_sample(*rows.shape)])[:, varying]
        matrix, n = correlations(standard), len(standard)
        pairs = _closest_pairs(matrix, [labels[j] for j in varying.tolist()])
        complete = standard[~np.isnan(standard).any(axis=1)]
        # Pairs measured on different rows can contradict each other, and complete rows cannot.
        if 2 * len(varying) < len(complete) < n and eigenpairs(matrix)[0][-1] <= 0:
            standard, matrix, n = complete, correlations(complete), len(complete)
        why_not = tr("they need more rows than columns")
        if n > len(varying):
            values, vectors = eigenpairs(matrix)
            why_not = _why_singular(values, gaps=bool(np.isnan(standard).any()))
        if not why_not:
            by_variable = np.full(len(labels), np.nan)
            kmo, by_variable[varying] = _kmo(matrix, (vectors.T / values) @ vectors)
            test = _bartlett(values, n)
    verdict = tr("KMO and Bartlett's test are unavailable: {why_not}.", why_not=why_not)
    if kmo is not None and test is not None:
        verdict = _verdict(kmo, test, len(varying))
        verdict += tr(" Both come from {n:,} of the rows.", n=n) if n < rows.shape[0] else ""
    sentences = [verdict, *_pair_note(pairs)]
    if test is not None and test.p_value > 0.05:
        cautions.insert(0, (verdict, ""))
    return Suitability(kmo, by_variable, test, pairs, why_not, n, tuple(sentences), tuple(cautions))


def plotted_pair_note(model: Decomposition) -> tuple[str, str] | None:
    """A headline and its detail, if a plot of PC1 and PC2 shows under 40% of the variance."""
    shown = float(model.ratios[:2].sum())
    if model.k < 2 or shown >= _MIN_PLOTTED:
        return None
    return (
        tr("A plot of PC1 and PC2 shows only {shown} of the variance.", shown=percentage(shown)),
        tr("Rows that lie close in it may still differ."),
    )


def dense_sample(
    n_rows: int, n_columns: int, most: int = 200_000, random_state: int = 0
) -> np.ndarray:
    """The positions of as many rows as a dense working copy can afford."""
    affordable = max(500, _SAMPLE_CELLS // n_columns)
    return sample_rows(n_rows, min(most, affordable), random_state=random_state)


def correlations(centred: Floats) -> Floats:
    """Correlate roughly centred columns, each pair over the rows in which both are observed.

    A pair that shares too few rows to tell gets zero.
    """
    observed = ~np.isnan(centred)
    if observed.all():
        centred = centred - centred.mean(axis=0)
        products = centred.T @ centred
        spread = np.sqrt(products.diagonal())[:, None]
    else:
        cells, mask = np.where(observed, centred, 0.0), observed.astype(np.float64)
        counts, sums, squares = mask.T @ mask, cells.T @ mask, (cells**2).T @ mask
        products = cells.T @ cells - share(sums * sums.T, counts)
        about_mean = squares - share(sums**2, counts)
        usable = (counts >= min(10, len(cells) / 2)) & (about_mean > 1e-10 * squares)
        spread = np.sqrt(np.where(usable, about_mean, 0.0))
    matrix = np.clip(share(products, spread * spread.T), -1, 1)
    np.fill_diagonal(matrix, 1.0)
    return np.asarray(matrix)


def _kmo(matrix: Floats, inverse: Floats) -> tuple[float, Floats]:
    """The share of the correlation between columns that is not peculiar to a pair."""
    root = np.sqrt(inverse.diagonal())
    between = 1 - np.eye(len(matrix))
    plain = (matrix**2 * between).sum(axis=0)
    both = plain + ((inverse / root / root[:, None]) ** 2 * between).sum(axis=0)
    return float(share(plain.sum(), both.sum())), share(plain, both)


def _bartlett(values: Floats, n: int) -> Bartlett:
    p = len(values)
    chi2 = max(0.0, -(n - 1 - (2 * p + 5) / 6) * float(np.log(values).sum()))
    dof = p * (p - 1) // 2
    return Bartlett(chi2, dof, float(chdtrc(dof, chi2)))


def _why_singular(values: Floats, *, gaps: bool) -> str:
    if gaps and values[-1] < -1e-12 * values[0]:
        return tr("the gaps leave correlations that contradict each other")
    if values[-1] <= 1e-12 * values[0]:
        return tr("some columns are exact combinations of others, which does PCA itself no harm")
    return ""


def _verdict(kmo: float, test: Bartlett, n_columns: int) -> str:
    chance = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
    if test.p_value > 0.05:
        return tr(
            "The columns show no clear correlation (Bartlett's test, {chance}), so PCA has little "
            "to summarise.",
            chance=chance,
        )
    if n_columns == 2:
        return tr("The two columns are correlated (Bartlett's test, {chance}).", chance=chance)
    judged = (
        tr("and share much, so PCA suits them well")
        if kmo >= 0.8
        else tr("and share enough for PCA")
        if kmo >= 0.5
        else tr("but in pairs more than as a group, so components may be hard to interpret")
    )
    return tr(
        "The columns are correlated {judged} (KMO {kmo:.2f}; Bartlett's test, {chance}).",
        judged=judged,
        kmo=kmo,
        chance=chance,
    )


def _closest_pairs(matrix: Floats, labels: Sequence[str]) -> tuple[CollinearPair, ...]:
    first, second = np.nonzero(np.triu(np.abs(matrix) >= _COLLINEAR, 1))
    found = matrix[first, second]
    order = np.argsort(-np.abs(found).round(12), kind="stable")[:_MAX_PAIRS]
    return tuple(CollinearPair(labels[first[i]], labels[second[i]], float(found[i])) for i in order)


def _pair_note(pairs: tuple[CollinearPair, ...]) -> list[str]:
    return [
        tr(
            "The most collinear columns are {first} and {second} (r = {correlation:.3f}).",
            first=pair.first,
            second=pair.second,
            correlation=pair.correlation,
        )
        for pair in pairs[:1]
    ]


def _kept_note(model: Decomposition) -> list[tuple[str, str]]:
    kept = 1 - model.unexplained
    if kept >= _MIN_KEPT - 1e-12:
        return []
    headline = tr(
        "Only {kept} of the variance is kept by {components}.",
        kept=percentage(kept),
        components=components(model.k),
    )
    return [(headline, tr("Keep more if the scores are to stand in for the data."))]
