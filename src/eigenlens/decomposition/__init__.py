"""scikit-learn's decomposition classes, fitted by eigenlens's numerics.

Each subclasses its namesake, and so has its signature, defaults, attributes and output names.
The namesake module's other names, such as `NMF`, are scikit-learn's own.
"""

from typing import Any

from sklearn import decomposition as _namesake

from eigenlens.decomposition.factor import FactorAnalysis
from eigenlens.decomposition.incremental import IncrementalPCA
from eigenlens.decomposition.kernel import KernelPCA
from eigenlens.decomposition.pca import PCA, TruncatedSVD
from eigenlens.decomposition.sparse import SparsePCA

__all__ = ["PCA", "FactorAnalysis", "IncrementalPCA", "KernelPCA", "SparsePCA", "TruncatedSVD"]

for _name in __all__:
    globals()[_name].__module__ = __name__  # so that a pickle names no inner module


def __getattr__(name: str) -> Any:
    if name in _namesake.__all__:
        return getattr(_namesake, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
