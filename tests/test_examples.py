import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"

# What each script sets out to show, read off the variables that it leaves.
CLAIMS = {
    "iris": lambda v: v["classifier"].score > 0.9 and v["pca"].n_components_ == 2,
    "customers": lambda v: (
        v["groups"].n_clusters == 3 and v["ours"].low[0, 20:].min() > 0 > v["plain"][:, 20:].min()
    ),
    "svm": lambda v: v["result"].score > v["result"].without_pca.score + 0.05,
    "lstm": lambda v: v["backtest"].rmse["scores"] < v["backtest"].rmse["last value"],
    "tables": lambda v: all(len(Path(name).read_text().splitlines()) > 5 for name in v["tables"]),
    "digits": lambda v: np.std(v["denoised"] - v["clean"]) < 3.2 and Path("digits.png").exists(),
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example_shows_what_it_says(script, tmp_path, monkeypatch):
    if script.stem == "lstm":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    assert CLAIMS[script.stem](runpy.run_path(str(script)))
