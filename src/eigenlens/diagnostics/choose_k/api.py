"""`choose_k`."""

from dataclasses import replace
from typing import Any

from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents, check_max_components
from eigenlens.diagnostics.choose_k.report import relation_sentences
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.choose_k.rules import choose_components, resolve_n_components
from eigenlens.diagnostics.interpret.report import target_warnings
from eigenlens.diagnostics.interpret.target_signal import locate_signal
from eigenlens.diagnostics.sample import diagnostic_sample
from eigenlens.errors import naming
from eigenlens.io.read import read_table
from eigenlens.io.stream import TableStream
from eigenlens.report.language import in_language
from eigenlens.table.target import split_target


@in_language
def choose_k(
    data: Any,
    target: Any = None,
    *,
    scale: bool = True,
    purpose: str | None = None,
    metric: Any = None,
    estimator: Any = None,
    max_components: int | None = None,
    leave_one_out: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
    lang: str | None = None,
    **reading: Any,
) -> Choice:
    """Compare every rule for the number of components, and recommend one.

    Parameters
    ----------
    data : a file, a frame or an array
    target : a column's name, or one value a row, for the task-driven rule; never part of the PCA
    scale : divide each column by its standard deviation
    purpose : "exploring", "classification", "regression", "anomaly", "clustering", or "search"
        for nearest neighbours; by default, the target's
    metric, estimator : a scikit-learn metric and model for the task; linear by default
    max_components : a budget that the recommendation stays within
    leave_one_out : cross-validate one row at a time instead of in five folds
    ordered : hold out blocks of rows; by default, if there is a time column or neighbours are alike
    random_state : seeds the folds and the other random draws
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's
    reading : the options of `read_table`

    Returns
    -------
    choice : a `Choice`, with the recommended `k`, its reason and every rule's k

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> choice = choose_k(load_iris().data)
    >>> choice.k, choice["kaiser"]
    (2, 1)
    """
    check_max_components(max_components)
    table, wanted = split_target(read_table(data, **reading), target, metric)
    with naming(table.columns):
        choice = choose_components(
            table,
            scale=scale,
            target=wanted,
            metric=metric,
            estimator=estimator,
            purpose=purpose,
            max_components=max_components,
            leave_one_out=leave_one_out,
            ordered=ordered,
            random_state=random_state,
        )
        model = fit_pca(table.values, choice.k, scale=scale)
    notes = (*table.notes, *model.notes, *relation_sentences(choice.relations, table.columns))
    if wanted is not None:
        signal = locate_signal(model, table.values, wanted, table.columns)
        notes += tuple(map(str, target_warnings(signal, too_few=False)))
    return replace(choice, notes=notes)


def settled_n_components(
    stream: TableStream,
    n_components: NComponents,
    *,
    scale: bool,
    max_components: int | None = None,
    target: str | None = None,
    metric: Any = None,
) -> NComponents:
    """Turn a rule that needs the rows into a count, on a sample if the table is long."""
    table, wanted = split_target(diagnostic_sample(stream, None).sample, target, metric)
    with naming(table.columns):
        return resolve_n_components(
            table,
            n_components,
            scale=scale,
            target=wanted,
            metric=metric,
            max_components=max_components,
        )
