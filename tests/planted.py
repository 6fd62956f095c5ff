"""Data with a known answer, and the answer by a plain float64 SVD."""

import numpy as np
import polars as pl


def with_singular_values(singular, n_rows, n_columns, seed=0):
    """Centred rows whose standard deviations along random axes are exactly `singular`."""
    rng = np.random.default_rng(seed)
    left = rng.standard_normal((n_rows, len(singular)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    right = np.linalg.qr(rng.standard_normal((n_columns, len(singular))))[0]
    return (left * singular) @ right.T * np.sqrt(n_rows - 1)


def low_rank(n_rows, n_columns, rank, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((n_rows, rank)) * np.linspace(2, 1, rank)
    rows = signal @ rng.standard_normal((rank, n_columns))
    return rows + noise * rng.standard_normal((n_rows, n_columns))


def by_svd(rows, scale=False):
    """Eigenvalues and components, the latter with their largest entry positive."""
    centred = np.asarray(rows, np.float64) - np.asarray(rows[0], np.float64)
    centred -= centred.mean(axis=0)
    if scale:
        centred /= centred.std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return singular**2 / (len(centred) - 1), axes


def aligned(ours, theirs):
    """Flip our columns to the signs of theirs."""
    return ours * np.sign((ours * theirs).sum(axis=0))


def indicators(n_rows=30, seed=0):
    """Regions with three indicators of wealth and three of health; less `debt` is better."""
    rng = np.random.default_rng(seed)
    latent = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], n_rows)
    values = latent[:, [0, 0, 1, 1, 1, 0]] + 0.35 * rng.standard_normal((n_rows, 6))
    values = values * [900, 40, 2, 5, 0.1, -8] + [5000, 300, 75, 40, 1, 60]
    frame = pl.DataFrame(values, ["output", "income", "lifespan", "beds", "parks", "debt"])
    return frame.insert_column(0, pl.Series("region", [f"r{i}" for i in range(n_rows)]))


def answers(n_rows=300, seed=0):
    """Answers of 1 to 5 to four items on each of two traits, loading 0.8; a4 is reversed."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], n_rows)
    hidden = 0.8 * traits.repeat(4, axis=1) + 0.6 * rng.standard_normal((n_rows, 8))
    hidden[:, 3] *= -1
    names = [f"{trait}{i}" for trait in "ab" for i in range(1, 5)]
    return pl.DataFrame(1 + np.digitize(hidden, [-1.3, -0.5, 0.3, 1.1]), names)
