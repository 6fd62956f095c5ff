"""The methods of `analyze`, by name. Each is loaded only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from eigenlens.errors import InputError, check_choice
from eigenlens.messages import setting, tr

if TYPE_CHECKING:
    from eigenlens.methods.interface import Method

METHODS = {
    "pca": "pca",
    "robust": "robust",
    "pursuit": "pursuit",
    "kernel": "kernel",
    "probabilistic": "probabilistic",
    "sparse": "sparse",
    "svd": "truncated",
    "factor": "factor",
    "cca": "cca",
    "multiview": "multiview",
    "mixed": "mixed",
    "lda": "lda",
    "tsne": "neighbour_map",
    "umap": "neighbour_map",
}
"""Each method's folder, whose `method.py` has a `Method` of that name in capitals."""


def find_method(name: str) -> "Method[object]":
    """The method of this name."""
    if name == "pls":
        raise InputError(
            tr(
                "PLS predicts a column; give {target} and {model}",
                target=setting("target"),
                model=setting("model", "pls"),
            )
        )
    check_choice("method", name, METHODS)
    module = import_module(f"eigenlens.methods.{METHODS[name]}.method")
    method: Method[object] = getattr(module, name.upper())
    return method
