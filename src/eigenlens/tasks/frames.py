"""`clustering.frames` and `predictor.frames`."""

from typing import TYPE_CHECKING

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.notebook import Frame, Frames, pandas_frame

if TYPE_CHECKING:
    from eigenlens.tasks.cluster.result import Clustering  # noqa: F401
    from eigenlens.tasks.predict.result import Predictor  # noqa: F401


class ClusteringFrames(Frames["Clustering"]):
    """A clustering's tables as pandas frames."""

    @property
    def labels(self) -> Frame:
        """Each row's cluster, with the input's index."""
        return pandas_frame({"cluster": self._result.labels}, self._result.index)

    @property
    def profile(self) -> Frame:
        """Variables by clusters: the means, in the variables' own units."""
        profile = self._result.profile.to_frame()
        return pandas_frame(profile, profile.columns[0])


class PredictorFrames(Frames["Predictor"]):
    """A predictor's tables as pandas frames."""

    @property
    def coefficients(self) -> Frame:
        """Variables by outputs, in the variables' own units. For a linear model."""
        if (found := self._result.coefficients) is None:
            raise InputError(tr("only a linear model has coefficients"))
        return pandas_frame(
            dict(zip(found.outputs, found.values, strict=True)), list(found.columns)
        )

    @property
    def folds(self) -> Frame:
        """Each held-out fold's score, beside that without PCA and that of a blind guess."""
        result = self._result
        return pandas_frame(
            {
                "with_pca": result.with_pca.scores,
                "without_pca": result.without_pca.scores,
                "guess": result.guesses,
            }
        )
