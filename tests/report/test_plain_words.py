"""Reports leave out what would mislead, and call things by one name."""

from dataclasses import replace

import numpy as np
import pytest

import eigenlens as el
from eigenlens.diagnostics.advice.report import present_advice
from eigenlens.report.page import Finding


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(120, 2)) @ rng.normal(size=(2, 8)) + 0.03 * rng.normal(size=(120, 8))


def test_zero_weights_do_not_lead(rows):
    lines = el.analyze(rows, method="sparse", n_nonzero=2).summary().splitlines()
    assert [line.count("x") for line in lines if line.startswith("SPC")] == [2, 2]


def test_a_selection_is_told_by_description_and_run_by_name(rows, tmp_path):
    tags = tmp_path / "tags.csv"
    tags.write_text("tag,description\n" + "".join(f"x{j},Probe {j}\n" for j in range(1, 9)))
    trial = el.analyze(rows, tags=tags).advice.evidence[-1]
    assert len(trial.columns) == 2
    assert all(name.replace("x", "Probe ") in trial.found for name in trial.columns)


@pytest.mark.parametrize(("tone", "advised"), [("good", False), ("warn", True)])
def test_tsne_is_advised_only_where_kernel_pca_did_not_help(rows, tone, advised):
    advice = el.advise(rows)
    tsne = replace(advice.recommendations[0], method="tsne", title="t-SNE")
    own = Finding("Kernel PCA.", "", tone, "rows")
    part = present_advice(
        replace(advice, recommendations=(tsne,)), "kernel", [own], clustered=False
    )
    assert ("t-SNE" in part.text, bool(part.findings)) == (advised, advised)
