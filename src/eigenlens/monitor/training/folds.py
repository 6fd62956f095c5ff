"""Training rows as contiguous blocks, each summarised once and each held out in turn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.moments import Moments
from eigenlens.monitor.model.autoregression import RIDGE, Innovations, VectorAutoregression, stacked

N_FOLDS = 3
_MIN_VARIANCE = 0.1  # of a column's variance over all the training rows
_MAX_LEVEL_SHIFT = 6.0  # deviations
_CHUNK_CELLS = 1 << 21
_MAX_FILL_PASSES = 8
_FILL_ERROR = 1e-4
_FILL_ROWS_A_COLUMN = 20


@dataclass(frozen=True, eq=False)
class HeldOutBlock:
    """A block of rows, given by position in the history, and the summary of the other blocks."""

    rows: np.ndarray
    others: Moments

    @property
    def covariance(self) -> Floats:
        """The other blocks' covariance, with some room for what this block alone shows.

        Without it, a column that moves only here, or a level that the plant held only here, would
        swamp the limits and leave the monitor blind.
        """
        others = self.others
        shift = N_FOLDS * others.mean  # from this block to the others, as all rows average zero
        room = np.diag(np.maximum(_MIN_VARIANCE - others.variance, 0))
        return np.asarray(others.covariance + room + np.outer(shift, shift) / _MAX_LEVEL_SHIFT**2)


@dataclass(frozen=True, eq=False)
class StandardisedRows:
    """Standardised training rows in time order, with rows of NaN before the start and at breaks."""

    rows: Floats
    lags: int
    ridge: float = RIDGE

    @cached_property
    def usable(self) -> np.ndarray:
        """The positions of rows that have a reading, as have the `lags` rows before them."""
        read = ~np.isnan(self.rows).all(axis=1)
        unbroken = np.convolve(read, np.ones(self.lags + 1))[: len(self.rows)]
        return np.flatnonzero(unbroken == self.lags + 1)

    def folds(self) -> tuple[list[HeldOutBlock], Moments]:
        """The folds, and the summary of all stacked rows.

        A fold's model also leaves out the `lags` rows on either side, which share cells with it.
        """
        usable, lags = self.usable, self.lags
        edges = [len(usable) * i // N_FOLDS for i in range(N_FOLDS + 1)]
        margins = [edge + side * lags for edge in edges[1:-1] for side in (-1, 1)]
        cuts = sorted({*edges, *margins})
        imputer = self._imputer()
        parts = {span: self._summary(usable[slice(*span)], imputer) for span in pairwise(cuts)}
        folds = []
        for start, stop in pairwise(edges):
            apart = [
                moments
                for (first, last), moments in parts.items()
                if last <= start - lags or first >= stop + lags
            ]
            folds.append(HeldOutBlock(usable[start:stop], reduce(Moments.merge, apart)))
        return folds, reduce(Moments.merge, parts.values())

    def innovations(self, fold: HeldOutBlock) -> Innovations:
        """A fold's rows as its model sees them, with errors in that model's error deviations.

        A column that was constant for the model, such as a status, is held at that constant.
        """
        width, predictor = (
            self.rows.shape[1],
            VectorAutoregression(fold.covariance, self.lags, self.ridge),
        )
        centre = fold.others.mean[-width:]
        moving = fold.others.variance[-width:] > 1e-12
        parts = []
        for chunk in self._chunks(fold.rows):
            span = (self.rows[chunk[0] - self.lags : chunk[-1] + 1] - centre) * moving
            distance, errors, filled, missing = predictor.measure(span)
            missing = np.zeros(len(distance)) if missing is None else missing
            picked = chunk - chunk[0]
            errors = errors[picked] / predictor.error_deviations
            parts.append(Innovations(distance[picked], errors, filled[picked], missing[picked]))
        return joined(parts)

    def _imputer(self) -> tuple[Floats, VectorAutoregression] | None:
        """A mean and a model to impute missing values from, by stochastic EM on a sample."""
        incomplete = np.any(np.isnan(self.rows), axis=1)
        if not incomplete[self.usable[:, None] - range(self.lags + 1)].any():
            return None
        size = self.rows.shape[1] * (self.lags + 1)
        stride = max(1, len(self.usable) // max(2000, _FILL_ROWS_A_COLUMN * size))
        imputer = np.zeros(size), VectorAutoregression(np.eye(size), self.lags)
        # Each pass leaves of the error about the share of the values that are missing.
        share = np.isnan(self.rows[self.usable]).mean(axis=0).max().clip(0.01, 0.5)
        for _ in range(min(_MAX_FILL_PASSES, math.ceil(math.log(_FILL_ERROR, share)))):
            moments = self._summary(self.usable[::stride], imputer)
            imputer = moments.mean, VectorAutoregression(moments.covariance, self.lags)
        return imputer

    def _summary(
        self, rows: np.ndarray, imputer: tuple[Floats, VectorAutoregression] | None
    ) -> Moments:
        random = np.random.default_rng(rows[0])
        parts = []
        for chunk in self._chunks(rows):
            stack = stacked(self.rows, chunk, self.lags)
            if imputer is not None:
                # Draws keep the variance that conditional means would lose.
                mean, predictor = imputer
                incomplete = np.isnan(stack).any(axis=1)
                noise = (
                    random.standard_normal((incomplete.sum(), len(mean))) @ predictor.precision_root
                )
                stack[incomplete] = mean + predictor.stack.completed(
                    stack[incomplete] - mean, noise
                )
            parts.append(Moments.of(stack))
        return reduce(Moments.merge, parts)

    def _chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        height = max(1024, _CHUNK_CELLS // (self.rows.shape[1] * (self.lags + 1)))
        return (rows[start : start + height] for start in range(0, len(rows), height))


def joined(parts: list[Innovations]) -> Innovations:
    """Held-out rows, end to end."""
    return Innovations(*map(np.concatenate, zip(*parts, strict=True)))
