"""Principal component analysis that is right by default, explains itself and watches sensors.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "PCA": "estimators.pca",
    "RobustPCA": "estimators.robust",
    "PrincipalComponentPursuit": "estimators.pursuit",
    "KernelPCA": "estimators.kernel",
    "ProbabilisticPCA": "estimators.probabilistic",
    "TruncatedSVD": "estimators.truncated",
    "FactorAnalysis": "estimators.factor",
    "CCA": "estimators.canonical",
    "MultiViewPCA": "estimators.multiview",
    "LDA": "estimators.discriminant",
    "MixedPCA": "estimators.mixed",
    "Cleaner": "estimators.cleaner",
    "WindowFeatures": "estimators.windows",
    "Forecaster": "analysis.forecaster",
    "Monitor": "monitor.monitor",
    "RollingPCA": "monitor.rolling",
    "read_table": "data.reading",
    "save": "api.storage",
    "load": "api.storage",
    "analyze": "api.analyze",
    "choose_k": "api.choose",
    "check": "api.check",
    "advise": "api.advise",
    "cluster": "api.cluster",
    "denoise": "api.denoise",
    "predictor": "api.predictor",
    "InputError": "errors",
}
__all__ = [
    "CCA",
    "LDA",
    "PCA",
    "Cleaner",
    "FactorAnalysis",
    "Forecaster",
    "InputError",
    "KernelPCA",
    "MixedPCA",
    "Monitor",
    "MultiViewPCA",
    "PrincipalComponentPursuit",
    "ProbabilisticPCA",
    "RobustPCA",
    "RollingPCA",
    "TruncatedSVD",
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
    "save",
]

if TYPE_CHECKING:
    from eigenlens.analysis.forecaster import Forecaster
    from eigenlens.api.advise import advise
    from eigenlens.api.analyze import analyze
    from eigenlens.api.check import check
    from eigenlens.api.choose import choose_k
    from eigenlens.api.cluster import cluster
    from eigenlens.api.denoise import denoise
    from eigenlens.api.predictor import predictor
    from eigenlens.api.storage import load, save
    from eigenlens.data.reading import read_table
    from eigenlens.errors import InputError
    from eigenlens.estimators.canonical import CCA
    from eigenlens.estimators.cleaner import Cleaner
    from eigenlens.estimators.discriminant import LDA
    from eigenlens.estimators.factor import FactorAnalysis
    from eigenlens.estimators.kernel import KernelPCA
    from eigenlens.estimators.mixed import MixedPCA
    from eigenlens.estimators.multiview import MultiViewPCA
    from eigenlens.estimators.pca import PCA
    from eigenlens.estimators.probabilistic import ProbabilisticPCA
    from eigenlens.estimators.pursuit import PrincipalComponentPursuit
    from eigenlens.estimators.robust import RobustPCA
    from eigenlens.estimators.truncated import TruncatedSVD
    from eigenlens.estimators.windows import WindowFeatures
    from eigenlens.monitor.monitor import Monitor
    from eigenlens.monitor.rolling import RollingPCA
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"eigenlens.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
