"""`RollingPCA`: the principal axes of the latest rows, with k chosen afresh at each refresh."""

import json
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import decompose
from eigenlens.core.rank.rules import (
    DATA_RULES,
    MODEL_RULES,
    SPECTRUM_RULES,
    NComponents,
    checked_n_components,
)
from eigenlens.errors import InputError, naming
from eigenlens.io.atomic import PathLike, replacing
from eigenlens.messages import tr
from eigenlens.monitor.rolling.input import named_rows, read_period
from eigenlens.monitor.rolling.window import Window
from eigenlens.persist.model import Model
from eigenlens.persist.pickling import PickleMixin
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.table.coerce import coerce_times
from eigenlens.table.schema import Schema

MAX_COLUMNS = 2_000
MAX_REFRESHES = 1_000
"""The history keeps this many of the latest refreshes."""
_REFRESH = np.dtype([("row", "<i8"), ("time", "<M8[us]"), ("k", "<i8")])
_UNRELATED = 0.2  # an axis whose cosine with its predecessor is under this has changed places


@dataclass(frozen=True, eq=False)
class RollingState:
    """All that changes as rows arrive. Its arrays are replaced and never written to.

    `axes` are the latest known axes at each position, those beyond the current k included.
    `problem` says why the last refresh gave no model.
    """

    window: Window
    columns: tuple[str, ...] | None
    n_rows: int = 0
    missing_cells: int = 0
    last_time: int | None = None
    fitted: Decomposition | None = None
    axes: Floats | None = None
    history: np.ndarray = field(default_factory=lambda: np.empty(0, _REFRESH))
    problem: str = ""


class RollingPCA(PickleMixin):
    """PCA of the latest rows of a stream. Any chunking of the rows gives the same models.

    Parameters
    ----------
    n_components : float, int or str
        A share of the variance, a count, or a rule's name; applied at each refresh.
    window : int
        The rows that a model covers. The window moves a twentieth of itself at a time.
    refresh : int, str or timedelta
        A number of rows, or a period of the data's own clock such as "15min", "1h" or "1d".
        Rows without a time refresh every tenth of a window, and the first full window always does.
    scale : bool
        Divide each column by its standard deviation in the window.
    path : str or path, optional
        A JSON file that is replaced, atomically, whenever an `update` has refreshed the model.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> rows = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 9))
    >>> RollingPCA(0.99, window=200, refresh=100).update(rows).history["k"]
    array([2, 2, 2, 2])
    """

    def __init__(
        self,
        n_components: NComponents = 0.9,
        *,
        window: int = 1_000,
        refresh: int | str | timedelta = "1h",
        scale: bool = True,
        path: PathLike | None = None,
    ) -> None:
        check_count(tr("the rolling window"), window, 10, 1_000_000_000)
        self.n_components = checked_n_components(n_components)
        if isinstance(n_components, str) and n_components in DATA_RULES:
            raise InputError(
                tr(
                    "the rule {n_components!r} needs the rows, and a rolling model keeps only "
                    "their moments; use a share, a count or one of {rules}",
                    n_components=n_components,
                    rules=", ".join([*MODEL_RULES, *SPECTRUM_RULES]),
                )
            )
        self.window, self.scale, self.path = int(window), bool(scale), path
        self.refresh = (
            f"{refresh.total_seconds():f}s" if isinstance(refresh, timedelta) else refresh
        )
        self._period = read_period(self.refresh)
        self.state: RollingState | None = None

    def update(self, X: Any, times: Any = None) -> Self:
        """Take the next row or rows: an array, a frame or a table, whose own times are used.

        Returns
        -------
        self : this rolling model
        """
        rows, columns, own_times = self._named(X)
        stamps = coerce_times(own_times if times is None else times, len(rows))
        state = before = self.state or self._start(rows.shape[1], columns)
        start = 0
        for end in (np.flatnonzero(self._due(state, stamps)) + 1).tolist():
            state = self._refreshed(_advanced(state, rows[start:end], stamps[start:end]))
            start = end
        return self._moved(before, _advanced(state, rows[start:], stamps[start:]))

    def flush(self) -> Self:
        """Refresh now if rows have come since the last refresh, as at the end of a file.

        Returns
        -------
        self : this rolling model
        """
        state = self.state
        if state is None or state.n_rows in state.history["row"][-1:]:
            return self
        return self._moved(state, self._refreshed(state))

    def transform(self, X: Any) -> Floats:
        """Project rows on the current components.

        Returns
        -------
        scores : (n_samples, n_components)
        """
        return self.decomposition.scores(self._named(X)[0])

    @property
    def params(self) -> dict[str, Any]:
        """The settings that decide the models."""
        return {key: getattr(self, key) for key in ("n_components", "window", "refresh", "scale")}

    @property
    def ready(self) -> bool:
        """Whether a refresh has given a model."""
        return self.state is not None and self.state.fitted is not None

    @property
    def decomposition(self) -> Decomposition:
        """The current model."""
        if self.state is None or self.state.fitted is None:
            if self.state and (problem := self.state.problem):
                raise InputError(
                    tr("the rolling model has no result yet: {problem}", problem=problem)
                )
            raise InputError(
                tr(
                    "the rolling model has not been refreshed yet: give it more rows, or call "
                    "flush()"
                )
            )
        return self.state.fitted

    @property
    def n_components_(self) -> int:
        return self.decomposition.k

    @property
    def components_(self) -> Floats:
        return self.decomposition.components

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.decomposition.ratios

    @property
    def history(self) -> np.ndarray:
        """One record a refresh, with the fields `row` (rows taken by then), `time` and `k`."""
        return np.empty(0, _REFRESH) if self.state is None else self.state.history

    def to_dict(self) -> dict[str, Any]:
        """Describe the current model as the JSON file does.

        Returns
        -------
        description : the current k, its variance curve and the history of k
        """
        fitted, state = self.decomposition, self.state
        assert state is not None
        curve = (fitted.variances if fitted.spectrum is None else fitted.spectrum).astype(float)
        history = [
            {"row": row, "time": time and time.isoformat(), "k": k}
            for row, time, k in state.history.tolist()
        ]
        return {
            **history[-1],
            "rule": self.n_components,
            "window_rows": fitted.n_rows,
            "missing_cells": state.missing_cells,
            "explained_variance_ratio": (curve / fitted.total_variance).tolist(),
            "cumulative_variance": np.minimum(curve.cumsum() / fitted.total_variance, 1).tolist(),
            "notes": [state.problem] if state.problem else [],
            "history": history,
        }

    def write(self, path: PathLike) -> None:
        """Replace a JSON file with `to_dict()`; a reader sees the old file or the new, whole."""
        with replacing(path) as draft:
            draft.write_text(json.dumps(self.to_dict(), allow_nan=False) + "\n", encoding="utf-8")

    def to_model(self) -> Model:
        """Describe the window and the settings, without the path.

        Returns
        -------
        model : what `eigenlens.save` stores
        """
        if self.state is None:
            raise InputError(tr("this RollingPCA has seen no rows; call update before saving it"))
        n_columns = len(self.state.window.level)
        return Model("RollingPCA", self.params, self.state, n_columns, self.state.columns)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Undo `to_model`.

        Returns
        -------
        rolling : carries on where the saved one stopped
        """
        rolling = cls(**model.params)
        rolling.state = model.fitted
        return rolling

    def _start(self, n_columns: int, columns: tuple[str, ...] | None) -> RollingState:
        check_count(tr("the rolling model's number of columns"), n_columns, 1, MAX_COLUMNS)
        # Rules look for a floor of noise, which the pairwise correction would push below zero.
        pairwise = not isinstance(self.n_components, str)
        return RollingState(Window.empty(self.window, n_columns, pairwise=pairwise), columns)

    @cached_property
    def _schema(self) -> Schema:
        """The columns that the first rows settled."""
        assert self.state is not None
        return Schema.of(self.state.columns or len(self.state.window.level))

    def _named(self, X: Any) -> tuple[Floats, tuple[str, ...] | None, np.ndarray | None]:
        rows, names, times = named_rows(X, self._schema if self.state else None)
        if self.state and rows.shape[1] != (expected := len(self.state.window.level)):
            raise InputError(
                tr(
                    "the rows have {shape} columns, and the model {expected}",
                    shape=rows.shape[1],
                    expected=expected,
                )
            )
        return dense(rows).astype(np.float64, copy=False), names, times

    def _due(self, state: RollingState, stamps: np.ndarray) -> np.ndarray:
        """One bool a row: whether a refresh follows it."""
        taken = state.n_rows + 1 + np.arange(len(stamps))
        if isinstance(self._period, int):
            due = taken % self._period == 0
        else:
            due, timed = taken % (2 * state.window.block_rows) == 0, ~np.isnat(stamps)
            clock = stamps[timed].astype(np.int64)
            last = clock[:1] if state.last_time is None else [state.last_time]
            due[timed] = np.diff(np.concatenate([last, clock]) // self._period.astype(int)) != 0
        return np.asarray(due | (taken == self.window))

    def _refreshed(self, state: RollingState) -> RollingState:
        if (moments := state.window.moments()) is None:
            return state
        n_components, cap = self.n_components, None
        if isinstance(n_components, int):  # a young or narrow window may have fewer
            n_components, cap = None, n_components
        try:
            with naming(state.columns):
                fitted = decompose(moments, n_components, scale=self.scale, max_components=cap)
        except InputError as error:
            return replace(
                state,
                problem=tr(
                    "no refresh at row {n_rows:,}, as {error}", n_rows=state.n_rows, error=error
                ),
            )
        axes = _continuing(fitted.components, state.axes)
        entry = np.array([(state.n_rows, state.last_time, fitted.k)], _REFRESH)
        history = np.concatenate([state.history[1 - MAX_REFRESHES :], entry])
        fitted = replace(fitted, components=axes[: fitted.k])
        return replace(state, fitted=fitted, axes=axes, history=history, problem="")

    def _moved(self, before: RollingState, after: RollingState) -> Self:
        self.state = after
        if self.path is not None and after.fitted is not before.fitted:
            self.write(self.path)
        return self


def _advanced(state: RollingState, rows: Floats, stamps: np.ndarray) -> RollingState:
    if not len(rows):
        return state
    timed = stamps[~np.isnat(stamps)]
    return replace(
        state,
        window=state.window.extended(rows),
        n_rows=state.n_rows + len(rows),
        missing_cells=state.missing_cells + int(rows.size - np.isfinite(rows).sum()),
        last_time=int(timed[-1].astype(np.int64)) if len(timed) else state.last_time,
    )


def _continuing(components: Floats, before: Floats | None) -> Floats:
    """Point each axis the way that it last pointed, and remember those no longer kept."""
    if before is None:
        return components
    cosines = components @ before.T
    agreement = cosines[np.arange(len(cosines)), np.abs(cosines).argmax(axis=1)]
    own = cosines.diagonal()
    agreement[: len(own)] = np.where(np.abs(own) < _UNRELATED, agreement[: len(own)], own)
    turned = components * np.where(agreement < 0, -1.0, 1.0)[:, None]
    return np.vstack([turned, before[len(turned) :]])
