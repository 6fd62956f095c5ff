"""Choose a kernel's width by cross-validation."""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows, split_rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.preimage import Preimage, least_squares, predict
from eigenlens.methods.kernel.solvers import Count, solve_whole
from eigenlens.table.target import Target

_TUNING_ROWS = 500
_TUNING_FACTORS = 2.0 ** np.arange(-6, 4)


def tuned_gamma(kernel: Kernel, rows: Floats, count: Count, target: Target | None) -> float:
    """The gamma whose scores best predict held-out rows, by five folds on a sample.

    With a target, a linear regression predicts that. Without, pre-images predict the rows
    themselves (Alam and Fukumizu, 2014).
    """
    outputs = None
    if target is not None:
        if len(target.values) != len(rows):
            raise InputError(
                tr(
                    "the target has {n_targets:,} rows, and X {n_rows:,}",
                    n_targets=len(target.values),
                    n_rows=len(rows),
                )
            )
        rows = rows[target.known]
        target = target.take(target.known)
        codes = target.codes
        outputs = target.values[:, None] if codes is None else np.eye(codes.max() + 1)[codes]
    if len(rows) < 10:
        raise InputError(
            tr(
                "choosing gamma by cross-validation needs 10 rows, and got {n_rows}",
                n_rows=len(rows),
            )
        )
    sample = sample_rows(len(rows), _TUNING_ROWS)
    folds = [(sample[s.train], sample[s.test]) for s in split_rows(len(sample), 5)]

    def held_out_error(gamma: float) -> float:
        trial, error = replace(kernel, gamma=gamma), 0.0
        for train, test in folds:
            expansion = solve_whole(trial, rows[train], rows[train], count)
            known, new = (expansion.scores(trial, rows[part]) for part in (train, test))
            if outputs is None:
                missed = Preimage.learn(known, rows[train])(new) - rows[test]
            else:
                missed = predict(least_squares(known, outputs[train]), new) - outputs[test]
            error += float(np.sum(missed**2))
        return error

    return float(min(kernel.default_gamma(rows) * _TUNING_FACTORS, key=held_out_error))
