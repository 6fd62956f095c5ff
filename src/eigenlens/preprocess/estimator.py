"""`Preprocessor`: the steps of `--preprocess` as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator, RowFunction
from eigenlens.methods.mixins import InverseMixin
from eigenlens.methods.preparation import finite_or_missing
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments, with_columns
from eigenlens.preprocess.treatments import fit_treatments
from eigenlens.table.schema import Schema


class Preprocessor(InverseMixin, Estimator[None]):
    """Take logarithms, roots or log-ratios, or correct spectra. Missing values stay missing.

    Parameters
    ----------
    preprocess : one or a list of "log", "sqrt", "clr", "snv", "msc" and "savgol:15:2:1" (window,
        degree, derivative), applied in order; "log:A,B" treats some columns only

    Examples
    --------
    >>> Preprocessor(["sqrt", "snv"]).fit_transform([[1.0, 4.0, 9.0]])
    array([[-1.,  0.,  1.]])
    """

    def __init__(self, preprocess: TreatmentSpec = "snv") -> None:
        self.preprocess = preprocess

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the steps need from X, (n_samples, n_features), such as MSC's mean spectrum.

        Returns
        -------
        self : the fitted estimator
        """
        rows, names = self._training_rows(X)
        schema = Schema.of(names or rows.shape[1])
        treatments = with_columns(parse_treatments(self.preprocess), schema)
        with naming(names):
            treatments = fit_treatments(treatments, finite_or_missing(rows), schema.measurements)
        return self._store(None, rows.shape[1], names, preprocessing=treatments)

    @property
    def n_components_(self) -> int:
        return self.n_features_in_

    def _output_names(self) -> list[str]:
        return self._input_names()

    def _projection(self) -> RowFunction:
        return _copied

    def _reconstruction(self) -> RowFunction:
        return _copied


def _copied(rows: Floats) -> Floats:
    """The base class applies and undoes a model's treatments, which leaves nothing else to do."""
    return np.array(finite_or_missing(rows))
