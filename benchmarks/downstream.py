"""The steps after PCA, on simulated data: `python -m benchmarks.downstream [PART...]`."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import eigenlens as el
from eigenlens.core.rank.folds import split_rows
from eigenlens.table.target import as_target
from eigenlens.tasks.predict.fit import Search, tune
from eigenlens.tasks.predict.models import Family


def sensors(n_rows: int, n_sensors: int = 128, n_causes: int = 16, seed: int = 0) -> np.ndarray:
    """Sensors in their own units that mix a few slow, damped oscillations, plus noise."""
    rng = np.random.default_rng(seed)
    causes = rng.standard_normal((n_causes, n_rows + 500))
    for cause, period in zip(causes, rng.uniform(15, 120, n_causes), strict=True):
        cause[:] = lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi / period), 0.98**2], cause)
    causes = causes[:, 500:].T / causes.std(axis=1)
    rows = causes @ rng.standard_normal((n_causes, n_sensors)) / np.sqrt(n_causes)
    rows += 0.2 * rng.standard_normal(rows.shape)
    return rows * rng.uniform(0.5, 20, n_sensors) + rng.uniform(0, 500, n_sensors)


def groups(n_rows: int, n_columns: int, n_groups: int, seed: int, apart: float = 10.0) -> tuple:
    """Groups whose centres lie `apart` from each other, in noise of deviation 1 in every column."""
    rng = np.random.default_rng(seed)
    centres = np.linalg.qr(rng.standard_normal((n_columns, n_groups)))[0].T * apart / np.sqrt(2)
    labels = rng.integers(n_groups, size=n_rows)
    return centres[labels] + rng.standard_normal((n_rows, n_columns)), labels


def shuffled() -> None:
    """Accuracy on 200 rows of 512 features whose two labels were shuffled."""
    for model in ("linear", "svm"):
        scores, guesses = [], []
        for seed in range(10):
            rows, labels = groups(200, 512, 2, seed)
            labels = np.random.default_rng(seed + 100).permutation(labels)
            result = el.predictor(rows, labels, model, n_components=[2, 8, 32])
            scores.append(result.score)
            guesses.append(result.baseline)
        print(f"  {model}: {np.mean(scores):.3f}; the commonest label {np.mean(guesses):.3f}")


def clusters() -> None:
    """Adjusted Rand index for 5 groups in 1,000 rows of 256 columns, the count not given."""
    for method in ("kmeans", "dbscan"):
        found = []
        for seed in range(5):
            rows, labels = groups(1000, 256, 5, seed)
            found.append(adjusted_rand_score(labels, el.cluster(rows, method=method).labels))
        print(f"  {method}: {np.mean(found):.3f} (least {min(found):.3f})")


def denoising() -> None:
    """RMSE after over RMSE before, on 1,000 rows of 100 columns of rank 5 plus noise."""
    rng = np.random.default_rng(0)
    clean = rng.standard_normal((1000, 5)) @ rng.standard_normal((5, 100))
    for name, level in (("even noise", 1.0), ("uneven noise", rng.uniform(0.2, 3, 100))):
        noise = level * rng.standard_normal(clean.shape)
        print(f"  {name}: {(el.denoise(clean + noise) - clean).std() / noise.std():.3f}")


def forecasting() -> None:
    """128 sensors, 4,000 rows of which 800 test, a window of 24 and a horizon of 12."""
    el.Forecaster(2, model="lstm", max_epochs=1).fit(sensors(200, 4))  # imports and warms up
    forecasters = {
        "ridge": el.Forecaster(16),
        "lstm": el.Forecaster(16, model="lstm"),
        "lstm, 2 epochs": el.Forecaster(16, model="lstm", max_epochs=2),
        "lstm, 256 units": el.Forecaster(16, model="lstm", hidden=256),
    }
    for title, forecaster in forecasters.items():
        result = forecaster.backtest(sensors(4000))
        for name, error in result.rmse.items():
            seconds = f", trained in {result.seconds[name]:.2f} s" if name in result.seconds else ""
            print(f"  {title}, {name}: RMSE {error:.4f}{seconds}")


def memory() -> None:
    """What training the LSTM adds to a fresh process's peak memory, and its weights."""
    for name, k in (("16 scores", 16), ("128 channels", 128)):
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            added, weights = pool.apply(_lstm_memory, (k,))
        print(f"  {name}: {added / 2**20:.0f} MiB, {weights:,} weights")


def tuning() -> None:
    """Choosing among 12 counts and 2 values of C on 3 folds, beside GridSearchCV."""
    counts, grid = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64), {"C": [0.1, 1.0]}
    for shape, model in (((200, 512), SVC()), ((2000, 256), LogisticRegression())):
        rows, labels = groups(*shape, 3, seed=0, apart=4.0)
        target = as_target(labels)
        step = type(model).__name__.lower()
        peer = GridSearchCV(
            make_pipeline(StandardScaler(), PCA(), model),
            {"pca__n_components": counts, f"{step}__C": grid["C"]},
            cv=split_rows(len(rows), 3, classes=labels),
            refit=False,
        )
        search = Search(Family(model, grid), counts, "accuracy", scale=True, random_state=0)
        theirs, _ = _best_of(2, peer.fit, rows, labels)
        ours, choice = _best_of(3, tune, rows, target, search)
        print(
            f"  {shape[0]:,} x {shape[1]}, {step}: {ours:.2f} s against {theirs:.2f} s, "
            f"{theirs / ours:.1f} times; best accuracy {choice.curve[choice.k]:.3f} against "
            f"{peer.best_score_:.3f}"
        )


def _lstm_memory(k: int) -> tuple[int, int]:
    """With all 128 components the network is the size of one on the channels themselves."""
    rows, unit = sensors(3200), 1 if sys.platform == "darwin" else 1024
    el.Forecaster(2, model="lstm", max_epochs=1).fit(rows[:100, :4])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    weights = el.Forecaster(k, model="lstm", max_epochs=3).fit(rows).fitted.learner.weights
    after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (after - before) * unit, sum(array.size for array in weights.values())


def _best_of(rounds: int, job: Callable, *arguments: object) -> tuple:
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = job(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


PARTS = {
    part.__name__: part for part in (shuffled, clusters, denoising, forecasting, memory, tuning)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name]()
