"""The model that a stream is served with, and the settings that go with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.persist.model import Model, schema_of
from eigenlens.table.schema import Schema


@dataclass(frozen=True)
class Setup:
    """`name` and `sha256` are the model file's. `rolling` makes a stream's rolling model."""

    model: Model
    kept_rows: int
    rolling: Callable[[], RollingPCA] | None = None
    name: str = ""
    sha256: str = ""

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.model)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if self.model.kind == "Monitor" and self.model.columns:
            return self.model.columns
        return self.schema.measurements
