"""The steps of `--preprocess`: logarithms, roots, log-ratios and corrections of spectra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.series import bridged
from eigenlens.errors import InputError
from eigenlens.messages import marked, setting, tr
from eigenlens.preprocess import spectra

TREATMENTS = ("log", "sqrt", "clr", "snv", "msc", "savgol")
_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "sqrt": lambda roots: np.maximum(roots, 0.0) ** 2,
}
_NOT_POSITIVE = marked(
    "{step} needs values above 0, and {row} has {value:g} in column {column!r}; correct it, "
    "name the other columns as in {named}, or for counts with zeros use {sqrt}"
)
_FLAT = marked("{step} needs a spectrum that varies, and {row} is {value:g} throughout; remove it")
_REFUSALS = {
    "log": _NOT_POSITIVE,
    "clr": _NOT_POSITIVE,
    "sqrt": marked(
        "{step} needs values of 0 or more, and {row} has {value:g} in column {column!r}; correct "
        "it, or name the other columns as in {named}"
    ),
    "snv": _FLAT,
    "msc": _FLAT,
}


class DomainError(InputError):
    """A value that a treatment cannot take. `template` still holds `{row}`, for its `label`."""

    def __init__(self, template: str, row: int) -> None:
        super().__init__(template, row)
        self.template, self.row = template, row
        self.label = tr("row {number:,}", number=row + 1)

    def __str__(self) -> str:
        return self.template.replace("{row}", self.label, 1)


@dataclass(frozen=True, eq=False)
class Treatment:
    """One step, on the named `columns` or else on all.

    `window` is Savitzky-Golay's width, degree and derivative. `reference` is what is learned from
    rows: for MSC their mean spectrum, and for the log-ratio their mean logarithms.
    """

    name: str
    columns: tuple[str, ...] = ()
    window: tuple[int, ...] = ()
    reference: Floats | None = None

    def __str__(self) -> str:
        arguments = [",".join(self.columns)] if self.columns else map(str, self.window)
        return ":".join([self.name, *arguments])

    @property
    def learns(self) -> bool:
        """Whether the result depends on the training rows."""
        return self.name in ("msc", "clr")

    @property
    def by_cell(self) -> bool:
        """Whether each value is treated without regard to its row, and can be got back."""
        return self.name in _INVERSES

    def places(self, names: Sequence[str]) -> np.ndarray | slice:
        """Where its columns stand among these."""
        return np.flatnonzero(np.isin(names, self.columns)) if self.columns else slice(None)

    def fitted(self, values: Floats, names: Sequence[str]) -> "Treatment":
        """The treatment with the reference of these rows, if it needs one."""
        if not self.learns:
            return self
        own = self._checked(values, names)
        own = np.log(own) if self.name == "clr" else bridged(own)
        return replace(self, reference=_observed_mean(own, axis=0))

    def __call__(self, values: Floats, names: Sequence[str]) -> Floats:
        treated = self._treated(self._checked(values, names))
        if not self.columns:
            return treated
        values = values.copy()
        values[:, self.places(names)] = treated
        return values

    def _treated(self, values: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            match self.name, self.reference:
                case "log", _:
                    return np.asarray(np.log(values))
                case "sqrt", _:
                    return np.asarray(np.sqrt(values))
                case "clr", np.ndarray() as reference:
                    return _centred_log_ratio(values, reference)
                case "msc", np.ndarray() as reference:
                    return spectra.scatter_corrected(values, reference)
                case "snv", _:
                    return spectra.standard_normal_variate(values)
        return spectra.savitzky_golay(values, *self.window)

    def _checked(self, values: Floats, names: Sequence[str]) -> Floats:
        """Its own columns, unless a cell of them is one that it cannot take."""
        places = self.places(names)
        own = values[:, places]
        needed = 0 if self.by_cell else self.window[0] if self.window else 2
        if own.shape[1] < needed:
            raise InputError(
                tr(
                    "{step} needs at least {needed:,} columns, and has {n_columns:,}",
                    step=setting("preprocess", str(self)),
                    needed=needed,
                    n_columns=own.shape[1],
                )
            )
        if self.name in _REFUSALS and (refused := self._refused(own)).any():
            row, j = np.unravel_index(refused.argmax(), refused.shape)
            template = tr(
                _REFUSALS[self.name],
                step=setting("preprocess", self.name),
                row="{row}",
                column=str(np.array(names)[places][j]),
                value=own[row, j],
                named=setting("preprocess", f"{self.name}:A,B"),
                sqrt=setting("preprocess", "sqrt"),
            )
            raise DomainError(template, int(row))
        return own

    def _refused(self, own: Floats) -> np.ndarray:
        if self.name in ("snv", "msc"):
            flat = np.fmin.reduce(own, axis=1) == np.fmax.reduce(own, axis=1)
            return np.asarray(flat[:, None] & ~np.isnan(own))
        return np.asarray(own < 0 if self.name == "sqrt" else own <= 0)


Treatments = tuple[Treatment, ...]


def fit_treatments(treatments: Treatments, rows: Rows, names: Sequence[str]) -> Treatments:
    """Learn each treatment's reference, from the rows as those before it leave them."""
    fitted: Treatments = ()
    for treatment in treatments:
        if treatment.learns:
            treatment = treatment.fitted(treat(fitted, _floats(rows), names), names)
        fitted += (treatment,)
    return fitted


def treat(treatments: Treatments, rows: Rows, names: Sequence[str]) -> Rows:
    """Apply fitted treatments in order, to rows whose columns have these names."""
    for treatment in treatments:
        rows = treatment(_floats(rows), names)
    return rows


def untreat(treatments: Treatments, values: Floats, names: Sequence[str]) -> Floats:
    """Carry treated values back to the columns' own units."""
    for treatment in reversed(treatments):
        if not treatment.by_cell:
            raise InputError(
                tr(
                    "{step} cannot be undone, so this model has no way back to the table",
                    step=setting("preprocess", str(treatment)),
                )
            )
        values, places = np.array(values), treatment.places(names)
        values[:, places] = _INVERSES[treatment.name](values[:, places])
    return values


def _centred_log_ratio(parts: Floats, reference: Floats) -> Floats:
    """Logarithms less their row's mean (Aitchison, 1986). A missing part counts as a usual one."""
    logs = np.log(parts)
    size = _observed_mean(logs - reference, axis=1) + np.nanmean(reference)
    return np.asarray(logs - size[:, None])


def _observed_mean(values: Floats, axis: int) -> Floats:
    """`np.nanmean`, without its warning where nothing is observed."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.sum(~np.isnan(values), axis))


def _floats(rows: Rows) -> Floats:
    return dense(rows).astype(np.float64, copy=False)
