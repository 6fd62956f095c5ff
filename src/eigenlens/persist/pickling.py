"""Pickles that name no inner module, and so outlive any move of the code."""

from typing import Any

import eigenlens
from eigenlens.persist.codec import Arrays, decode, encode, stored_name

Attributes = dict[str, Any]
_RESULTS = "_stored_results"


class PickleMixin:
    """Pickles a public class by its name in `eigenlens`, and its results as a model file would.

    Other attributes are the caller's own objects or plain values, and are pickled as they are.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        is_public = getattr(eigenlens, kind.__name__, None) is kind
        return eigenlens._unpickle, (kind.__name__ if is_public else kind,), self.__getstate__()

    def __getstate__(self) -> Attributes:
        state = self._pickled_attributes()
        results = {name: state.pop(name) for name in list(state) if stored_name(state[name])}
        arrays: Arrays = {}
        return state | {_RESULTS: (encode(results, arrays, keep_foreign=True), arrays)}

    def __setstate__(self, state: Attributes) -> None:
        plain = dict(state)
        tree, arrays = plain.pop(_RESULTS)
        self._restore_attributes(plain | decode(tree, arrays))

    def _pickled_attributes(self) -> Attributes:
        return dict(vars(self))

    def _restore_attributes(self, attributes: Attributes) -> None:
        vars(self).update(attributes)
