"""The checks that must fit a method again, because its scores are no plain PCA's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ParamSpec

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.rank.dependence import effective_count
from eigenlens.core.rank.folds import Fold, Split, split_rows
from eigenlens.diagnostics.checklist.actions import MAX_EXCLUDED
from eigenlens.diagnostics.checklist.axes import PrincipalAxes
from eigenlens.diagnostics.checklist.generalisation import FoldFits
from eigenlens.diagnostics.checklist.refits import Refit
from eigenlens.diagnostics.checklist.result import CheckOutcome, Status, skipped
from eigenlens.diagnostics.interpret.quality import safe_divide, score_correlations
from eigenlens.diagnostics.interpret.suitability import MAX_COLUMNS
from eigenlens.diagnostics.outliers.group import separate_group
from eigenlens.diagnostics.outliers.sensitivity import (
    MAX_ANGLE,
    MAX_OWN_ANGLE,
    MIN_ROWS,
    contaminated,
    far_rows,
    labels_and_keys,
)
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.methods.cca.result import cross_validate
from eigenlens.methods.preparation import filled, fit_imputer, is_complete
from eigenlens.methods.scoring import output_names
from eigenlens.persist.model import Model
from eigenlens.table.holdout import plan_holdout, target_splits
from eigenlens.table.ordering import is_series
from eigenlens.table.table import Table
from eigenlens.table.target import Target, as_target
from eigenlens.table.time_order import time_order

_Arguments = ParamSpec("_Arguments")
MIN_RETAINED = 0.8
_MOSTLY_CHANCE = 0.5  # every fit flatters few rows; under this, flattery is most of what it found
_LEADING = 3
_MAX_SAMPLING_ANGLE = 20.0  # an axis that sampling alone turns further is no leader


def _separation(fit: Any, rows: Rows, target: Any) -> Floats:
    """Averages to the balanced accuracy less that of a guess."""
    _, codes, sizes = np.unique(target.values, return_inverse=True, return_counts=True)
    truth = np.array(target.classes)[target.values.astype(int)]
    right = np.array(fit.classes)[fit.nearest_class(rows)] == truth
    return np.asarray(right * len(right) / (len(sizes) * sizes[codes]) - 1 / len(fit.classes))


def _correlation(fit: Any, rows: Rows, _: object) -> Floats:
    ours, theirs = np.nan_to_num([fit.scores(rows)[:, 0], fit.second_scores(rows)[:, 0]])
    return safe_divide(ours * theirs, np.sqrt(np.mean(ours**2) * np.mean(theirs**2)))


_AIMS: dict[str, Callable[[Any, Rows, Any], Floats]] = {
    "KernelPCA": lambda fit, rows, _: np.sum(fit.scores(rows) ** 2, axis=1),
    "LDA": _separation,
    "CCA": _correlation,
}
"""What each method that rebuilds no rows makes as large as it can, as a mean over rows."""


class UncheckedError(Exception):
    """The method cannot be fitted again here, for the reason that has the code in `args`."""


def _if_possible(check: Callable[_Arguments, CheckOutcome]) -> Callable[_Arguments, CheckOutcome]:
    def attempt(*args: _Arguments.args, **keywords: _Arguments.kwargs) -> CheckOutcome:
        try:
            return check(*args, **keywords)
        except UncheckedError as reason:
            return skipped(reason.args[0])
        except InputError as error:
            return skipped("cannot refit", error=error)

    return attempt


@dataclass(frozen=True, eq=False)
class MethodChecks:
    """Items 3, 4 and 7 of a model, on a table that its `axes` have coded."""

    saved: Model
    axes: PrincipalAxes
    coded: Table
    target: Target | None
    ordered: bool | None
    strict: bool
    random_state: int

    @_if_possible
    def task(self, metric: object) -> CheckOutcome:
        """The target's score by the method's k scores, against the best of a plain PCA."""
        if self.target is None:
            return skipped("no target")
        from eigenlens.diagnostics.choose_k.task import task_curve

        table, target = self._sample(self.coded, self.target)
        assert target is not None
        curve = partial(
            task_curve,
            target=target,
            scale=self.axes.scaled,
            metric=metric,
            ordered=is_series(self.coded, self.ordered, target),
            random_state=self.random_state,
        )
        own = curve(table.values, max_components=self.saved.fitted.k, fit=self._refit.folds)
        plain = curve(table.values[:, : len(self.axes.model.mean)])
        score, best = float(own.scores[-1]), float(plain.scores.max())
        about = {"target": target.name, "metric": own.metric, "best": best}
        if not (own.learned or plain.learned):
            return skipped("not learned", baseline=plain.baseline, **about)
        found = [Statement("against pca", score=score, components=self.saved.fitted.k, **about)]
        if score >= plain.acceptable:
            return CheckOutcome("pass", found, (), score, plain.acceptable)
        return CheckOutcome(self._advice, found, [Statement("use pca")], score, plain.acceptable)

    @_if_possible
    def errors(
        self, measure: Callable[[FoldFits | None], CheckOutcome], new: Table | None
    ) -> CheckOutcome:
        """Item 4 as for a PCA, with the method's own axes in each fold."""
        axes_of = self.axes.traits.axes
        assert axes_of is not None

        def fit(rows: Rows, splits: Sequence[Split]) -> list[Fold]:
            folds = self._refit.folds(rows, None, splits)
            return [replace(fold, model=axes_of(fold.model)) for fold in folds]

        if self._refit.sample(self.coded.values) is not None:
            return measure(fit)
        return skipped("too large") if new is None else measure(None)

    @_if_possible
    def retained(self, new: Table | None) -> CheckOutcome:
        """Item 4: how much of its aim the method still reaches on rows that it has not seen.

        Where all rows are `new`, the standard is what it reaches when refitted to them.
        """
        kind, fitted = self.saved.kind, self._refit.fitted
        table, classes = self._sample(self.coded, self._classes(self.coded))
        rows, aim = table.values, partial(_aim, kind, table.values, classes)
        if new is None:
            folds, how = self._folds(rows, classes), "blocks" if self._in_time else "splits"
            unseen = np.concatenate([aim(fold.model, fold.test) for fold in folds])
            known = np.concatenate([aim(fold.model, fold.train) for fold in folds])
        elif new is self.coded:
            unseen, how = aim(fitted), "refitted"
            known = np.concatenate([aim(f.model, f.test) for f in self._folds(rows, classes)])
        else:
            new, new_classes = self._sample(new, self._classes(new))
            unseen, known, how = (
                _aim(kind, new.values, new_classes, fitted),
                aim(fitted),
                "new rows",
            )
        count = effective_count(unseen) if self._in_time else len(unseen)
        margin = 2 * float(unseen.std()) / np.sqrt(count)
        standard = max(float(known.mean()), margin, 1e-300)
        share, limit = max(float(unseen.mean()), 0.0) / standard, MIN_RETAINED - margin / standard
        found = [Statement("retained", kind=kind, how=how, share=share)]
        real = bool(unseen.mean() > margin)
        if kind == "CCA" and new is None:  # by the same test as chose its k
            views = np.hsplit(rows, [self.saved.n_columns])
            real = cross_validate(fitted.fit, {}, *views, ordered=self._in_time).n_real > 0
        if not real:
            found.append(Statement("only chance"))
        elif share >= (limit := max(limit, _MOSTLY_CHANCE)):
            found += [Statement("within sampling")] if share < MIN_RETAINED else []
            return CheckOutcome("pass", found, (), share, limit)
        if (
            new is None and table.n_rows < self.coded.n_rows / 2
        ):  # more rows are fitted less closely
            found.append(Statement("sampled", n_rows=table.n_rows))
            return CheckOutcome("advice", found, [Statement("give test")], share, limit)
        action = Statement("fit on more" if how == "splits" else "cover conditions")
        return CheckOutcome(
            self._advice if real and share >= _MOSTLY_CHANCE else "fail",
            found,
            [action],
            share,
            limit,
        )

    @_if_possible
    def outliers(self) -> CheckOutcome:
        """Item 7: how far outliers, the table's own or planted ones, turn the first score."""
        numeric = slice(getattr(self.saved.fitted, "n_numeric", None))
        if is_sparse(self.coded.values) and len(self.coded.columns) > MAX_COLUMNS:
            return skipped("sparse")
        if numeric.stop == 0:
            return skipped("only categories")
        table, classes = self._sample(self.coded, self._classes(self.coded))
        rows: Floats = dense(table.values).astype(np.float64)
        if not is_complete(rows):
            rows = filled(rows, fit_imputer(rows))
        far, grouped = _far(rows[:, numeric], classes)
        regular = np.setdiff1d(np.arange(len(rows)), far)

        def scores(changed: Floats, kept: Any = slice(None)) -> Floats:
            fit = self._refit(changed[kept], classes and classes.take(kept))
            return np.asarray(fit.scores(rows[regular]))

        first, spoiled = scores(rows)[:, 0], rows.copy()
        spoiled[:, numeric] = contaminated(rows[:, numeric], self.random_state)
        if getattr(getattr(self.saved.fitted, "kernel", None), "needs_counts", False):
            spoiled = np.abs(spoiled)
        own = _angle(first, scores(rows, regular)) if len(far) else 0.0
        planted = _angle(first, scores(spoiled))
        moved = max(own, planted) > MAX_ANGLE
        sampling = _sampling_angle(partial(scores, rows), regular) if moved else 0.0
        axis = output_names(self.saved)[0]
        if own > max(MAX_OWN_ANGLE, 2 * sampling):
            labels, keys = labels_and_keys(table, far)
            found = [Statement("score turn", rows=labels, axis=axis, angle=own)]
            if grouped:
                return CheckOutcome(
                    self._advice, found, [Statement("see group")], own, MAX_OWN_ANGLE
                )
            action = (
                Statement("correct", keys=keys)
                if len(keys) <= MAX_EXCLUDED or self.axes.traits.robust
                else Statement("use robust")
            )
            return CheckOutcome("fail", found, [action], own, MAX_OWN_ANGLE)
        if sampling > _MAX_SAMPLING_ANGLE:
            return skipped("unsteady", axis=axis, angle=sampling)
        found = [Statement("planted score", axis=axis, angle=planted)]
        if planted < (limit := max(MAX_ANGLE, sampling)):
            found += [Statement("within sampling")] if planted >= MAX_ANGLE else []
            return CheckOutcome("pass", found, (), planted, limit)
        return CheckOutcome(self._advice, found, [Statement("screen")], planted, limit)

    @property
    def _refit(self) -> Refit:
        return Refit(self.saved)

    @property
    def _advice(self) -> Status:
        return "fail" if self.strict else "advice"

    @cached_property
    def _in_time(self) -> bool:
        return is_series(self.coded, self.ordered)

    def _classes(self, table: Table) -> Target | None:
        """What LDA must be given to be fitted to these rows."""
        if self.saved.kind != "LDA":
            return None
        if self.target is None or not self.target.classes:
            raise UncheckedError("no target")
        name = self.target.name
        return (
            self.target if table is self.coded else as_target(table.column(name), name, "accuracy")
        )

    def _sample(self, table: Table, target: Target | None) -> tuple[Table, Target | None]:
        """As many rows as can be fitted many times, in any order of time."""
        if self.saved.kind == "CCA" and len(table.columns) == self.saved.n_columns:
            raise UncheckedError("one view")
        if (chosen := self._refit.sample(table.values, target)) is None:
            raise UncheckedError("too large")
        if len(chosen) < MIN_ROWS:
            raise UncheckedError("too few rows")
        places = np.arange(table.n_rows) if table.places is None else table.places
        order, _ = time_order(
            table.times[chosen] if self._in_time and table.times is not None else None
        )
        chosen = chosen if order is None else chosen[order]
        return replace(table, places=places).take(chosen), target and target.take(chosen)

    def _folds(self, rows: Rows, classes: Target | None) -> list[Fold]:
        if classes is None:
            splits = split_rows(
                rows.shape[0], ordered=self._in_time, random_state=self.random_state
            )
        else:
            ordered = is_series(self.coded, self.ordered, classes) or self.ordered
            planned, _ = plan_holdout(rows, replace(classes, ordered=ordered))
            splits = target_splits(planned, random_state=self.random_state)
        return list(self._refit.folds(rows, classes, splits))


def _aim(
    kind: str, rows: Rows, classes: Target | None, fit: Any, kept: Any = slice(None)
) -> Floats:
    return _AIMS[kind](fit, dense(rows[kept]), classes and classes.take(kept))


def _far(rows: Floats, classes: Target | None) -> tuple[np.ndarray, bool]:
    """The rows far from the rest, or from their class, and whether they are a group."""
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    standard = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    if classes is not None:
        for members in (classes.values == code for code in np.unique(classes.values)):
            standard[members] -= np.median(standard[members], axis=0)
    k = max(1, min(len(standard) // 3, standard.shape[1] - 1, _LEADING))
    far = far_rows(standard, k, scale=True)
    group = separate_group(standard, far)
    found = np.flatnonzero(far if group is None else group)
    sizes = (standard[found] ** 2).sum(axis=1)
    return found[np.argsort(-sizes, kind="stable")], group is not None


def _sampling_angle(scores: Callable[[np.ndarray], Floats], positions: np.ndarray) -> float:
    """Fits to two halves of the rows differ by twice the error of a fit to all of them."""
    angles = []
    for seed in (0, 1):
        one, other = (
            scores(positions[half]) for half in split_rows(len(positions), 2, random_state=seed)[0]
        )
        angles.append(_angle(one[:, 0], other))
    return float(np.mean(angles)) / 2


def _angle(score: Floats, others: Floats) -> float:
    """In degrees, to the closest of the others, as rotations and ties can change their order."""
    closest = np.abs(score_correlations(others, score[:, None])).max()
    return float(np.degrees(np.arccos(min(closest, 1.0))))
