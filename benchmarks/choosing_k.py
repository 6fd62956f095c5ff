"""How often each rule finds a planted rank, and how often clean data passes the checklist.

python -m benchmarks.choosing_k
"""

from itertools import product

import numpy as np
from sklearn.datasets import load_iris

import eigenlens as el

RULES = ("mle", "parallel", "gavish-donoho", "cv", "elbow", "kaiser")
CASES = (  # rows, columns, rank, noise
    (300, 30, 3, 0.5),
    (1000, 100, 6, 1.0),
    (120, 50, 4, 1.0),
    (500, 12, 4, 0.3),
    (60, 926, 4, 1.0),
)
SEEDS = range(100, 120)
KINDS = ("Gaussian", "unscaled", "heavy tails", "skewed", "Likert", "missing")
NOISE_SHAPES = ((16, 7), (35, 5), (60, 15), (400, 25), (3000, 12), (25, 120))
# Rows, columns and rank.
PLANTED = ((20, 12, 2), (50, 15, 3), (400, 25, 5), (3000, 9, 2), (35, 120, 3))
SPIKED = ((500, 20, 3), (1000, 12, 2), (150, 150, 8), (50, 300, 3), (200, 40, 5))
REPEATS = 10


def simulated(n_rows, n_columns, rank, noise, seed):
    """Factors of deviation 2 down to 1 with Gaussian loadings, plus Gaussian noise."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n_rows, rank)) * np.linspace(2, 1, rank)
    rows = factors @ rng.standard_normal((rank, n_columns))
    return rows + noise * rng.standard_normal(rows.shape)


def hits(tables, rank, *, scale):
    """How many tables each rule, and then the recommendation, gets right."""
    choices = [el.choose_k(rows, scale=scale) for rows in tables]
    found = [[*(choice[rule] for rule in RULES), choice.k] for choice in choices]
    return [counts.count(rank) for counts in zip(*found, strict=True)]


def as_recorded(kind, signal, noise, rng):
    """A signal plus noise of one kind and of this deviation."""
    draw = {
        "heavy tails": lambda shape: rng.standard_t(4, shape) / np.sqrt(2),
        "skewed": lambda shape: rng.exponential(size=shape) - 1,
    }.get(kind, rng.standard_normal)
    rows = signal + noise * draw(signal.shape)
    if kind == "Likert":
        return np.digitize(rows / rows.std(axis=0), [-1.5, -0.7, 0.1, 0.9]) + 1.0
    return np.where(rng.random(rows.shape) < 0.15, np.nan, rows) if kind == "missing" else rows


def verdicts(kind, signals, noise, rng):
    """The recommended k of each signal with noise added; 0 for the verdict of only noise."""
    tables = (as_recorded(kind, signal, noise, rng) for signal in signals)
    choices = (el.choose_k(rows, scale=kind != "unscaled") for rows in tables)
    return np.array([0 if "stands out from noise" in c.reason else c.k for c in choices])


def recommendations():
    """How often the recommendation is right, by the kind of noise."""
    print("| Noise | Only noise | A planted rank | Three pairs |")
    for kind in KINDS:
        rng = np.random.default_rng(31)
        empty = [np.zeros(shape) for shape in NOISE_SHAPES * REPEATS]
        planted = [simulated(*case, 0, rng) for case in PLANTED * REPEATS]
        pairs = [rng.standard_normal((n, 3)).repeat(2, axis=1) for n in (14, 14, 25) * REPEATS]
        right = (
            verdicts(kind, empty, 1.0, rng) == 0,
            verdicts(kind, planted, 1.0, rng) == [rank for *_, rank in PLANTED * REPEATS],
            verdicts(kind, pairs, 0.35, rng) == 3,
        )
        print(f"| {kind}", *(f"{r.sum()} of {len(r)}" for r in right), sep=" | ", end=" |\n")


def pursuit_ranks():
    """How often pursuit finds the rank, with spikes of 10 to 30 in 1 to 10% of the cells."""
    rng, right = np.random.default_rng(32), []
    for case, noise, share in product(SPIKED, (0, 0.001, 0.01, 0.1, 0.5), (0.01, 0.05, 0.1)):
        rows = simulated(*case, noise, rng)
        spikes = rng.choice([-1, 1], rows.shape) * rng.uniform(10, 30, rows.shape)
        rows += spikes * (rng.random(rows.shape) < share)
        fits = (el.PrincipalComponentPursuit(scale=on).fit(rows) for on in (True, False))
        right += [fit.rank_ == case[2] for fit in fits]
    print(f"Pursuit finds the rank in {sum(right)} of {len(right)} fits")


def main():
    recommendations()
    pursuit_ranks()
    print("| Rows x columns", "Rank", "Noise", *RULES, "Recommended |", sep=" | ")
    passed = []
    for n_rows, n_columns, rank, noise in CASES:
        tables = [simulated(n_rows, n_columns, rank, noise, seed) for seed in SEEDS]
        scaled, plain = (hits(tables, rank, scale=scale) for scale in (True, False))
        cells = (f"{a} / {b}" for a, b in zip(scaled, plain, strict=True))
        print(f"| {n_rows:,} x {n_columns}", rank, noise, *cells, sep=" | ", end=" |\n", flush=True)
        passed += [el.check(rows, scale=on).passed for rows in tables for on in (True, False)]
    print(f"The simulated tables pass the checklist in {sum(passed)} of {len(passed)} runs")
    rows, species = load_iris(return_X_y=True)
    passed = sum(el.check(rows, target=species, random_state=seed).passed for seed in range(100))
    print(f"Iris passes the checklist with {passed} of 100 seeds")


if __name__ == "__main__":
    main()
