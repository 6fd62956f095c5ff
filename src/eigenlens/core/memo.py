"""Let the steps of one analysis share costly results, without knowing of each other."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from eigenlens.core.blocks import is_sparse

Result = TypeVar("Result")

_memo: ContextVar[dict[str, tuple[object, Any]] | None] = ContextVar("memo", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Within the block, `remembered` computes once what is asked for again."""
    token = _memo.set({})
    try:
        yield
    finally:
        _memo.reset(token)


def remembered(job: str, compute: Callable[[], Result], *inputs: object) -> Result:
    """`compute()`, or what it gave for the same `inputs`, which must determine it.

    Only a job's first result is kept. That is the whole table's, and folds do not come up again.
    """
    if (memo := _memo.get()) is None:
        return compute()
    key = [_fingerprint(each) for each in inputs]
    if job not in memo:
        memo[job] = key, compute()
    known, result = memo[job]
    return result if known == key else compute()


def _fingerprint(value: object) -> object:
    if is_sparse(value):
        return object()  # equal to no other
    if not isinstance(value, np.ndarray):
        return value
    return value.shape, hashlib.sha256(np.ascontiguousarray(value).data).digest()
