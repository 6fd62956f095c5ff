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


def main():
    print("rows, columns, rank, noise", "scaled", *RULES, "recommended", "checklist", sep=" | ")
    for case in CASES:
        tables = [simulated(*case, seed) for seed in SEEDS]
        for scale in (False, True):
            choices = [el.choose_k(rows, scale=scale) for rows in tables]
            hits = [sum(choice[rule] == case[2] for choice in choices) for rule in RULES]
            recommended = sum(choice.k == case[2] for choice in choices)
            passed = sum(el.check(rows, scale=scale).passed for rows in tables)
            print(case, scale, *hits, recommended, passed, sep=" | ", flush=True)
    rows, species = load_iris(return_X_y=True)
    passed = sum(el.check(rows, target=species, seed=seed).passed for seed in range(100))
    print(f"Iris passes the checklist with {passed} of 100 seeds")


if __name__ == "__main__":
    main()
