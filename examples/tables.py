"""Write the tables that the manual's guides use. All but Forina's wines are simulated."""

import numpy as np
import polars as pl
from scipy.signal import lfilter
from sklearn.datasets import load_wine

rng = np.random.default_rng(0)


def wines() -> pl.DataFrame:
    wine = load_wine()
    table = pl.DataFrame(wine.data, schema=wine.feature_names, orient="row")
    return table.with_columns(cultivar=np.array(["A", "B", "C"])[wine.target])


def regions(economy: np.ndarray, welfare: np.ndarray) -> pl.DataFrame:
    """Seven indicators that follow two qualities. Of debt and unemployment, less is better."""

    def indicator(quality: np.ndarray, level: float, spread: float) -> np.ndarray:
        return (level + spread * (quality + rng.normal(0, 0.35, len(quality)))).round(1)

    return pl.DataFrame(
        {
            "region": [f"Region {i}" for i in range(1, len(economy) + 1)],
            "income": indicator(economy, 42, 8),
            "investment": indicator(economy, 300, 60),
            "exports": indicator(economy, 120, 25),
            "debt": indicator(economy, 55, -12),
            "doctors": indicator(welfare, 31, 5),
            "schooling": indicator(welfare, 11, 1),
            "unemployment": indicator(welfare, 6, -1.2),
        }
    )


def customers(n_rows: int) -> pl.DataFrame:
    """What shops, cafés and caterers spend on six kinds of goods: skewed, as amounts are."""
    goods = ["fresh", "frozen", "dairy", "grocery", "cleaning", "drinks"]
    habits = np.array([[6, 6, 8, 9, 8, 7], [7, 5, 7, 6, 5, 9], [9, 8, 7, 7, 6, 7]])
    logs = habits[rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])] + rng.normal(0, 0.45, (n_rows, 6))
    table = pl.DataFrame(np.exp(logs).round(), schema=goods, orient="row")
    return table.insert_column(0, pl.Series("customer", [f"C{i:03}" for i in range(n_rows)]))


def spectra(n_rows: int) -> pl.DataFrame:
    """Near-infrared spectra of fat, water and protein, with scatter and noise."""
    nanometres = np.arange(1100, 2100, 5)
    centres = np.array([[1210, 1730], [1450, 1940], [1510, 2050]])
    bands = np.exp(-(((nanometres - centres[..., None]) / 45) ** 2)).sum(axis=1)
    fat, protein = rng.uniform(5, 35, n_rows), rng.uniform(12, 22, n_rows)
    pure = np.column_stack([fat, 100 - fat - protein, protein]) @ bands / 100
    seen = pure * rng.uniform(0.7, 1.3, (n_rows, 1)) + rng.uniform(0, 0.3, (n_rows, 1))
    seen += rng.normal(0, 0.004, seen.shape)
    table = pl.DataFrame(seen.round(4), schema=list(map(str, nanometres)), orient="row")
    names = pl.Series("sample", [f"S{i:02}" for i in range(n_rows)])
    return table.insert_column(0, names).with_columns(
        fat=(fat + rng.normal(0, 0.4, n_rows)).round(1)
    )


def column(n_rows: int) -> pl.DataFrame:
    """Four sensors of a distillation column, and an impurity that follows six rows later."""
    moves = lfilter([0.45], [1, -0.9], rng.normal(size=(n_rows, 4)), axis=0)
    impurity = 2 + lfilter([0] * 6 + [0.5], [1, -0.5], moves @ [0.2, -0.3, 0.15, 0])
    names = ["feed", "reflux", "top temperature", "pressure"]
    table = pl.DataFrame((moves * [4, 2, 1, 0.1] + [80, 35, 62, 7]).round(2), names, orient="row")
    times = np.datetime64("2025-05-01T00:00") + 10 * np.arange(n_rows)
    table.insert_column(0, pl.Series("time", times.astype(str)))
    return table.with_columns(impurity=(impurity + rng.normal(0, 0.06, n_rows)).round(3))


def answers(n_rows: int) -> pl.DataFrame:
    """Eight ratings from 1 to 5 of two related attitudes. `pay4` is worded in reverse."""
    attitudes = rng.multivariate_normal([0, 0], [[1, 0.35], [0.35, 1]], n_rows).repeat(4, axis=1)
    attitudes[:, 3] *= -1
    ratings = np.clip(np.round(3 + attitudes + rng.normal(0, 0.7, (n_rows, 8))), 1, 5)
    items = [f"{topic}{i}" for topic in ("pay", "team") for i in range(1, 5)]
    return pl.DataFrame(ratings.astype(int), schema=items, orient="row")


qualities = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 30).T
tables = {
    "wine.csv": wines(),
    "regions.csv": regions(*qualities),
    "regions-next.csv": regions(*qualities + 0.2),
    "customers.csv": customers(600),
    "customers-next.csv": customers(50),
    "meat.csv": spectra(80),
    "meat-today.csv": spectra(5).drop("fat"),
    "column.csv": column(1500),
    "answers.csv": answers(300),
}
for name, table in tables.items():
    table.write_csv(name)
print("Wrote", ", ".join(tables))
