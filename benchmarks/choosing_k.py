"""How often each rule finds a planted rank, and how often clean data passes the checklist.

python -m benchmarks.choosing_k
"""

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


def main():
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
    passed = sum(el.check(rows, target=species, seed=seed).passed for seed in range(100))
    print(f"Iris passes the checklist with {passed} of 100 seeds")


if __name__ == "__main__":
    main()
