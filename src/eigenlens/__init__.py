"""Principal component analysis that is right by default, explains itself and watches sensors.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_HOMES = {
    "PCA": "methods.pca.estimator",
    "RobustPCA": "methods.robust.estimator",
    "PrincipalComponentPursuit": "methods.pursuit.estimator",
    "KernelPCA": "methods.kernel.estimator",
    "ProbabilisticPCA": "methods.probabilistic.estimator",
    "SparsePCA": "methods.sparse.estimator",
    "TruncatedSVD": "methods.truncated.estimator",
    "FactorAnalysis": "methods.factor.estimator",
    "CCA": "methods.cca.estimator",
    "MultiViewPCA": "methods.multiview.estimator",
    "LDA": "methods.lda.estimator",
    "MixedPCA": "methods.mixed.estimator",
    "PLS": "methods.pls.estimator",
    "Preprocessor": "preprocess.estimator",
    "Cleaner": "preprocess.signals.cleaner",
    "WindowFeatures": "preprocess.signals.window_features",
    "Forecaster": "tasks.forecast.estimator",
    "Monitor": "monitor.estimator",
    "review": "monitor.review.api",
    "Review": "monitor.review.result",
    "RollingPCA": "monitor.rolling.estimator",
    "read_table": "io.read",
    "save": "persist.storage",
    "load": "persist.storage",
    "analyze": "analysis.pipeline",
    "choose_k": "diagnostics.choose_k.api",
    "check": "diagnostics.checklist.api",
    "advise": "diagnostics.advice.api",
    "cluster": "tasks.cluster.api",
    "denoise": "tasks.denoise.api",
    "predictor": "tasks.predict.api",
    "Analysis": "analysis.result",
    "Table": "table.table",
    "Choice": "diagnostics.choose_k.result",
    "Checklist": "diagnostics.checklist.result",
    "Advice": "diagnostics.advice.recommend",
    "Clustering": "tasks.cluster.result",
    "Predictor": "tasks.predict.result",
    "Backtest": "tasks.forecast.backtest",
    "Stream": "monitor.online.stream",
    "Verdict": "monitor.online.verdicts",
    "Verdicts": "monitor.online.verdicts",
    "Alert": "monitor.online.events",
    "Event": "monitor.online.events",
    "Suspect": "monitor.online.events",
    "Diagnosis": "monitor.online.inspection",
    "InputError": "errors",
}
__all__ = [
    "CCA",
    "LDA",
    "PCA",
    "PLS",
    "Advice",
    "Alert",
    "Analysis",
    "Backtest",
    "Checklist",
    "Choice",
    "Cleaner",
    "Clustering",
    "Diagnosis",
    "Event",
    "FactorAnalysis",
    "Forecaster",
    "InputError",
    "KernelPCA",
    "MixedPCA",
    "Monitor",
    "MultiViewPCA",
    "Predictor",
    "Preprocessor",
    "PrincipalComponentPursuit",
    "ProbabilisticPCA",
    "Review",
    "RobustPCA",
    "RollingPCA",
    "SparsePCA",
    "Stream",
    "Suspect",
    "Table",
    "TruncatedSVD",
    "Verdict",
    "Verdicts",
    "WindowFeatures",
    "advise",
    "analyze",
    "check",
    "choose_k",
    "cluster",
    "denoise",
    "load",
    "predictor",
    "read_table",
    "review",
    "save",
]


def _unpickle(kind: str | type) -> object:
    """A blank instance of a public class or of a caller's subclass. Pickles name this function."""
    return object.__new__(getattr(import_module(__name__), kind) if isinstance(kind, str) else kind)


if TYPE_CHECKING:
    from eigenlens.analysis.pipeline import analyze
    from eigenlens.analysis.result import Analysis
    from eigenlens.diagnostics.advice.api import advise
    from eigenlens.diagnostics.advice.recommend import Advice
    from eigenlens.diagnostics.checklist.api import check
    from eigenlens.diagnostics.checklist.result import Checklist
    from eigenlens.diagnostics.choose_k.api import choose_k
    from eigenlens.diagnostics.choose_k.result import Choice
    from eigenlens.errors import InputError
    from eigenlens.io.read import read_table
    from eigenlens.methods.cca.estimator import CCA
    from eigenlens.methods.factor.estimator import FactorAnalysis
    from eigenlens.methods.kernel.estimator import KernelPCA
    from eigenlens.methods.lda.estimator import LDA
    from eigenlens.methods.mixed.estimator import MixedPCA
    from eigenlens.methods.multiview.estimator import MultiViewPCA
    from eigenlens.methods.pca.estimator import PCA
    from eigenlens.methods.pls.estimator import PLS
    from eigenlens.methods.probabilistic.estimator import ProbabilisticPCA
    from eigenlens.methods.pursuit.estimator import PrincipalComponentPursuit
    from eigenlens.methods.robust.estimator import RobustPCA
    from eigenlens.methods.sparse.estimator import SparsePCA
    from eigenlens.methods.truncated.estimator import TruncatedSVD
    from eigenlens.monitor.estimator import Monitor
    from eigenlens.monitor.online.events import Alert, Event, Suspect
    from eigenlens.monitor.online.inspection import Diagnosis
    from eigenlens.monitor.online.stream import Stream
    from eigenlens.monitor.online.verdicts import Verdict, Verdicts
    from eigenlens.monitor.review.api import review
    from eigenlens.monitor.review.result import Review
    from eigenlens.monitor.rolling.estimator import RollingPCA
    from eigenlens.persist.storage import load, save
    from eigenlens.preprocess.estimator import Preprocessor
    from eigenlens.preprocess.signals.cleaner import Cleaner
    from eigenlens.preprocess.signals.window_features import WindowFeatures
    from eigenlens.table.table import Table
    from eigenlens.tasks.cluster.api import cluster
    from eigenlens.tasks.cluster.result import Clustering
    from eigenlens.tasks.denoise.api import denoise
    from eigenlens.tasks.forecast.backtest import Backtest
    from eigenlens.tasks.forecast.estimator import Forecaster
    from eigenlens.tasks.predict.api import predictor
    from eigenlens.tasks.predict.result import Predictor
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"eigenlens.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
