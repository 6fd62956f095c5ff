"""What an analyst is told about a table of numbers and categories."""

import re

import numpy as np
import polars as pl
import pytest

import eigenlens as el


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    tier = rng.integers(0, 3, 150)
    web, shop, age = (rng.normal(50 + 9 * tier, 8).round(2) for _ in range(3))
    columns = {"tier": np.array(["basic", "silver", "gold"])[tier], "web": web, "shop": shop}
    return pl.DataFrame({**columns, "total": web + shop, "age": age})


@pytest.mark.parametrize("gaps", [False, True])
def test_mixed_data_has_its_total_named_and_is_not_sent_to_plain_pca(customers, gaps):
    if gaps:
        customers[3, "web"] = customers[9, "age"] = None
    summary = " ".join(el.analyze(customers, method="mixed").summary().split())
    assert "total is the sum of web and shop." in summary
    assert not re.search("may be enough|For plain PCA", summary)
    mended = el.analyze(customers, method="mixed", supplementary=["total"])
    assert "is the sum of" not in mended.summary()


def test_a_predictor_without_the_categories_says_how_to_use_them(run, customers):
    customers.write_csv("old.csv")
    options = "analyze", "old.csv", "--target", "age", "--model", "linear", "-o", "out.xlsx"
    assert "--method mixed predicts from categories" in " ".join(run(*options).out.split())


def test_transform_names_the_column_of_an_unseen_level(run, customers):
    customers.write_csv("old.csv")
    customers.with_columns(pl.col("tier").replace("gold", "Gold")).write_csv("new.csv")
    el.analyze("old.csv", method="mixed").write("out")
    assert "spelling in tier" in run("transform", "out/model.npz", "new.csv").err
    assert "spelling" not in run("transform", "out/model.npz", "old.csv").err
