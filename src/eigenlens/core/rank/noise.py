"""The rules for k that assume equally noisy columns, made to work on standardised ones.

Standardising shrinks the noise of a column that the components explain well and swells that of
one they do not. Minka's rule and Gavish and Donoho's then count the noisier columns as components:
they find about 20 where 3 were planted in 30 columns. A rank does not depend on units, so they are
asked again in the units that make the noise equal.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.rules import SPECTRUM_RULES, NComponents, Spectrum, parallel

_MAX_COLUMNS = 2000  # past this every eigenvector is too costly, and the plain answer stands
_REACH = 2  # ranks tried on each side of parallel analysis', which unequal noise does not mislead
_ROUNDS = 6
_MAX_WEIGHT = 1000  # times the median column's, for a column that seems to have no noise


def needs_equal_noise(n_components: NComponents, *, scale: bool, n_columns: int) -> bool:
    """Whether this rule has to see every component, and be asked through this module."""
    return scale and n_components in ("mle", "gavish-donoho") and n_columns <= _MAX_COLUMNS


def equal_noise_counts(whole: Decomposition, rules: Sequence[str]) -> dict[str, int]:
    """Each rule's k, given a standardised model of all components.

    It is the least rank that the rule confirms once the noise left by that rank is made equal. If
    there is none, the table is no low rank plus independent noise, and the plain answer stands.
    """
    root = whole.loadings[:, ~whole.constant]
    size = min(whole.n_rows - 1, root.shape[1])
    values = np.append(whole.variances, np.zeros(size))[:size]
    plain = Spectrum(values, whole.n_rows, root.shape[1], np.ones(root.shape[1]))
    counts = {rule: SPECTRUM_RULES[rule](plain) for rule in rules}
    undecided = list(rules)
    for k, even in _trials(root[:size], plain):
        for rule in list(undecided):
            if (found := SPECTRUM_RULES[rule](even)) <= k:
                counts[rule] = found
                undecided.remove(rule)
        if not undecided:
            break
    return counts


def _trials(root: Floats, plain: Spectrum) -> Iterator[tuple[int, Spectrum]]:
    """Likely ranks, each with the spectrum in the units that make its noise equal."""
    size = len(plain.values)
    n_columns = plain.n_columns
    if plain.rank < size:
        return
    guess = parallel(plain)
    for k in range(max(1, guess - _REACH), min(guess + _REACH + 1, size - 1)):
        if (n_columns - k) ** 2 > n_columns + k:  # past Ledermann's bound, any table would fit
            even = _equalised(root, k)
            values = np.linalg.eigvalsh(even @ even.T)[::-1]
            if values[-1] > 0:
                yield k, Spectrum(values, plain.n_rows, n_columns, (even**2).sum(axis=0))


def _equalised(root: Floats, k: int) -> Floats:
    """Rescale the columns of a covariance's root until k components leave equal noise in each."""
    scores = np.eye(len(root), k)
    for _ in range(_ROUNDS):
        axes = np.linalg.qr(root.T @ np.linalg.qr(scores)[0])[0]
        scores = root @ axes
        residual = ((root - scores @ axes.T) ** 2).sum(axis=0)
        # A column's residual lacks the part of its noise that the components absorb: its leverage.
        noise = residual / np.maximum(1 - (axes**2).sum(axis=1), 1e-3)
        sizes = (root**2).sum(axis=0)
        weights = sizes / np.maximum(noise, 1e-12 * sizes)
        root = root * np.sqrt(np.minimum(weights, _MAX_WEIGHT * np.median(weights)) / sizes)
    return root
