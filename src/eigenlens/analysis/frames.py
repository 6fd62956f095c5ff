"""`analysis.frames`."""

from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.report.notebook import Frame, Frames, pandas_frame

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis  # noqa: F401


class AnalysisFrames(Frames["Analysis"]):
    """An analysis' tables as pandas frames."""

    @property
    def scores(self) -> Frame:
        """The columns of scores.csv, with the input's index."""
        scores, index = self._result.scores, self._result.data.index
        if index is None or len(index) != len(scores):
            return pandas_frame(scores)
        repeated = [str(name) for name in index.names if name is not None] or ["index"]
        return pandas_frame(scores.drop(repeated, strict=False), index)

    @property
    def loadings(self) -> Frame:
        """Variables by components."""
        return pandas_frame(self._result.loadings.drop("description", strict=False), "column")

    @property
    def variance(self) -> Frame:
        """Each kept component's share of the variance, and the cumulative share."""
        embedding = self._result.embedding
        unknown = np.full(len(embedding.names), np.nan)
        shares = unknown if embedding.shares is None else embedding.shares
        return pandas_frame({"share": shares, "cumulative": shares.cumsum()}, list(embedding.names))

    @property
    def contributions(self) -> Frame:
        """Variables by components: each one's share of a component. For PCA."""
        return self._by_variable(self._result.interpretation.variables.contributions)

    @property
    def cos2(self) -> Frame:
        """Variables by components: the share of each one that a component holds. For PCA."""
        return self._by_variable(self._result.interpretation.variables.cos2)

    @property
    def rules(self) -> Frame:
        """The number of components that each rule would keep."""
        return self._result.choice.frames.rules

    @property
    def checklist(self) -> Frame:
        """The items of the deployment checklist."""
        return self._result.checklist.frames.items

    def _by_variable(self, values: Floats) -> Frame:
        columns = dict(zip(self._result.embedding.names, values, strict=True))
        return pandas_frame(columns, self.loadings.index)
