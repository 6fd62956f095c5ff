"""Simulated customers with 30 collinear columns: segments, and a stable logistic regression."""

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import eigenlens as el

rng = np.random.default_rng(0)
habits = ("spend", "visits", "complaints")
segments = np.array([[2.5, 2.5, 0], [-2, 1, 0], [0, -2.5, 2.5]])
traits = segments[rng.integers(3, size=900)] + 0.7 * rng.standard_normal((900, 3))
# Ten months of each habit, which all say nearly the same thing.
monthly = 50 + 10 * np.repeat(traits, 10, axis=1) + rng.standard_normal((900, 30))
names = [f"{habit}_{month}" for habit in habits for month in range(1, 11)]
customers = pl.DataFrame(monthly, schema=names, orient="row")
left = rng.random(900) < 1 / (1 + np.exp(traits @ [0.6, 0.3, -0.9]))

groups = el.cluster(customers, n_components=3)
print(groups, groups.profile.to_frame()[::10], sep="\n")

unpenalised = LogisticRegression(C=1e6, max_iter=1000)
churn = el.predictor(customers, left, unpenalised, n_components=3)
print(churn)

# The ten months of complaints matter equally. Without PCA their coefficients swing in sign.
ours = churn.coefficients
plain = np.vstack([trial.estimator.coef_ for trial in churn.without_pca.trials])
print("Coefficients of the complaint columns, over the folds")
print(f"  with PCA:    {ours.low[0, 20:].min():+.2f} to {ours.high[0, 20:].max():+.2f}")
print(f"  without PCA: {plain[:, 20:].min():+.2f} to {plain[:, 20:].max():+.2f}")
