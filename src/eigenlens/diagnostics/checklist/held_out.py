"""Item 4 of the checklist: whether the error grows on unseen rows, and why."""

from collections.abc import Callable
from dataclasses import replace

from eigenlens.core.blocks import Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.diagnostics.checklist import generalisation
from eigenlens.diagnostics.checklist.result import CheckOutcome, skipped
from eigenlens.diagnostics.outliers.sensitivity import MIN_ROWS
from eigenlens.diagnostics.statement import Statement

MAX_RATIO = 1.2


def check_held_out(
    train: Rows | None,
    test: Rows | None,
    labels: list[str],
    ordered: bool,
    random_state: int,
    model: Decomposition,
    fit: generalisation.FoldFits | None = None,
) -> CheckOutcome:
    """Compare the error on `test` rows, or else on splits of `train`, with the training error."""
    if model.unexplained < 1e-20:
        return skipped("no error")
    splittable = train is not None and train.shape[0] >= MIN_ROWS
    if test is not None:
        excess = generalisation.new_rows_excess(model, train, test)
        n_train, n_test, how = model.n_rows, test.shape[0], "new rows"
    elif train is not None and splittable:
        excess = generalisation.split_excess(
            model, train, ordered=ordered, random_state=random_state, fit=fit
        )
        n_test = generalisation.split_size(train, fit)
        n_train = n_test * (generalisation.N_SPLITS - 1) // generalisation.N_SPLITS
        how = "blocks" if ordered else "splits"
    else:
        return skipped("cannot split", min_rows=MIN_ROWS)
    if excess is None:
        return skipped("cannot test", components=model.k)
    ratio = excess.ratio
    found = [Statement(how, ratio=ratio)]
    if test is None and model.n_rows > max(n_test, SAMPLE_ROWS):
        found.append(Statement("sampled", n_rows=n_test))
    if ratio < MAX_RATIO:
        return CheckOutcome("pass", found, (), ratio, MAX_RATIO)
    serial = ordered or test is not None
    autocorrelations = (
        generalisation.autocorrelation(model, test if train is None else train) if serial else None
    )
    limit = generalisation.sampling_limit(model, n_train, n_test, autocorrelations, random_state)
    found.append(Statement("sampling limit", ratio=limit))
    if round(ratio, 2) <= round(limit, 2):  # the limit is simulated, and no finer than that
        return CheckOutcome("pass", found, [Statement("few rows")], ratio, max(limit, ratio))
    # Shuffling hides drift, so an excess that survives it is none.
    shuffled = None if serial else excess
    if serial and splittable:
        shuffled = generalisation.split_excess(
            model, train, ordered=False, random_state=random_state, fit=fit
        )
    survives = shuffled is not None and ratio < MAX_RATIO * shuffled.ratio
    if excess.column is None:
        action = Statement("too few rows" if survives else "general drift")
    else:
        action = Statement("rare values" if survives else "drift", column=labels[excess.column])
    return CheckOutcome("fail", found, [action], ratio, max(limit, MAX_RATIO))


def check_with_fewer(
    check: Callable[[Decomposition], CheckOutcome], model: Decomposition, needed: int
) -> CheckOutcome:
    """Check a PCA and, where the rows are too few for it, find a smaller k that they bear.

    None is advised under the number `needed` to predict a target.
    """
    outcome = check(model)
    if [action.code for action in outcome.actions] != ["too few rows"]:
        return outcome
    k = _most_that_hold(model.k, lambda k: check(model.truncated(k)).status == "pass")
    remedy = Statement("fewer hold", components=k, k=k) if k else Statement("none hold")
    if 0 < k < needed:
        remedy = Statement("target needs")
    return replace(outcome, actions=[Statement("too few for k", components=model.k), remedy])


def _most_that_hold(failing: int, holds: Callable[[int], bool]) -> int:
    """By bisection; 0 if not even one component does."""
    passing = 0
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (middle, failing) if holds(middle) else (passing, middle)
    return passing
