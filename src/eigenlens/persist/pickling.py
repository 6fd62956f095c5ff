"""Pickles that name no inner module, and so outlive any move of the code."""

from typing import Any

import eigenlens
from eigenlens.persist.codec import Arrays, decode, encode, stored_name

Attributes = dict[str, Any]


class PickleMixin:
    """Pickles a public class by its name in `eigenlens`, and its results as a model file would.

    Other attributes are the caller's own objects or plain values, and are pickled as they are.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        kind, attributes = type(self), self._pickled_attributes()
        arrays: Arrays = {}
        results = {
            name: encode(value, arrays, keep_foreign=True)
            for name, value in attributes.items()
            if stored_name(value)
        }
        plain = {name: value for name, value in attributes.items() if name not in results}
        is_public = getattr(eigenlens, kind.__name__, None) is kind
        state = {"plain": plain, "results": results, "arrays": arrays}
        return eigenlens._unpickle, (kind.__name__ if is_public else kind,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        results = {name: decode(tree, state["arrays"]) for name, tree in state["results"].items()}
        self._restore_attributes(state["plain"] | results)

    def _pickled_attributes(self) -> Attributes:
        return dict(vars(self))

    def _restore_attributes(self, attributes: Attributes) -> None:
        vars(self).update(attributes)
