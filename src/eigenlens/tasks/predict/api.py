"""`predictor`."""

from collections.abc import Iterable
from typing import Any

from eigenlens.io.read import load_table
from eigenlens.methods.base import seed_of
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments
from eigenlens.preprocess.tables import fit_to_table
from eigenlens.report.language import in_language
from eigenlens.table.labels import with_label
from eigenlens.table.target import pop_target
from eigenlens.tasks.predict.design import Basis
from eigenlens.tasks.predict.result import Predictor
from eigenlens.tasks.predict.settings import PredictorSettings, check_prediction
from eigenlens.tasks.predict.training import fit_predictor


@in_language
def predictor(
    X: Any,
    y: Any,
    model: Any = "linear",
    *,
    grid: Any = None,
    n_components: int | Iterable[int] | None = None,
    metric: Any = None,
    scale: bool = True,
    preprocess: TreatmentSpec = None,
    lags: int | None = None,
    target_delay: int | None = None,
    group: Any = None,
    ordered: bool | None = None,
    random_state: Any = 0,
    lang: str | None = None,
) -> Predictor:
    """Tune and fit PCA or PLS with a classifier or regressor, and score that on rows it never saw.

    Parameters
    ----------
    X : an array, frame or file; missing values are allowed
    y : one value a row, or the name of a column of X; rows without a value are left out
    model : "linear" (logistic or ridge regression), "pls", "svm", or a scikit-learn estimator
    grid : the model's settings to try, as for GridSearchCV; the named models have their own
    n_components : the count, or counts, to try; None tries a ladder up to 64, or 30 for PLS
    metric : a scikit-learn metric's name or a scorer; None means R², accuracy, or balanced
        accuracy where a class is rare
    scale : divide each column by its standard deviation
    preprocess : steps to apply first, such as "log" or ["snv", "savgol:15:2:1"]
    lags : how many earlier rows are inputs too; by default none, or `target_delay` up to 30
    target_delay : the target becomes known so many rows late, and its last values are inputs
    group : a column's name, or one value a row; rows that share a value are held out together,
        as repeated rows always are
    ordered : hold out blocks of consecutive rows; None does so if X has a time column, or rows
        that are autocorrelated
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's

    Returns
    -------
    A `Predictor`: the fitted pipeline, its held-out scores and its coefficients.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> wine = predictor(*load_wine(return_X_y=True), n_components=[2, 5])
    >>> wine.score > 0.9, wine.coefficients.values.shape
    (True, (3, 13))
    """
    check_prediction(model, lags, target_delay)
    table = load_table(X, keep_constant=True, labels=[group] if isinstance(group, str) else ())
    if not isinstance(group, str | None):
        table, group = with_label(table, "group", group), "group"
    settings = PredictorSettings(
        model=model,
        grid=grid,
        n_components=n_components,
        metric=metric,
        scale=scale,
        lags=lags,
        target_delay=target_delay,
        group=group,
        ordered=ordered,
        random_state=seed_of(random_state),
    )
    table, name, cells = pop_target(table, y)
    if target_delay and name not in table.aside.columns:
        table = with_label(table, name, cells)
    return fit_predictor(
        table, name, cells, settings, Basis(fit_to_table(parse_treatments(preprocess), table))
    )
