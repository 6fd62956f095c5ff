"""Everything that is needed to score raw rows again."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from eigenlens.core.moments import Moments
from eigenlens.table.schema import Schema

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Fitted = TypeVar("Fitted", covariant=True, default=Any)
else:  # a default needs Python 3.13
    from typing import TypeVar

    Fitted = TypeVar("Fitted", covariant=True)


@dataclass(frozen=True)
class Tag:
    """What the plant knows about a column.

    A monitor alerts only for a deviation in its `direction`, "high" or "low", if it has one, and of
    at least `least_deviation`, in its unit. `address` is its OPC UA node or MQTT topic.
    """

    description: str = ""
    unit: str = ""
    location: str = ""
    direction: str = ""
    least_deviation: float = 0.0
    address: str = ""

    def matters(self, deviation: float) -> bool:
        """Whether a reading that is so far over its expected value is worth an alert."""
        size = {"high": deviation, "low": -deviation}.get(self.direction, abs(deviation))
        return size >= self.least_deviation


@dataclass(frozen=True, eq=False)
class Model(Generic[Fitted]):
    """A fitted method with its settings and the names, roles and meanings of its columns.

    `kind` is the public class that it loads as and `params` that class's arguments. `fitted` is
    the method's frozen result, scaling included. `columns` names the inputs in the order
    that `fitted` expects; it is None after a fit on an array, and empty after one on a frame whose
    columns are labelled 0, 1, 2, ... `summary` lets `partial_fit` carry on. `preprocessing`
    comes before `fitted` and `steps` after it, as `methods.chain` describes.
    """

    kind: str
    params: dict[str, Any]
    fitted: Fitted
    n_columns: int
    columns: tuple[str, ...] | None = None
    schema: Schema | None = None
    tags: dict[str, Tag] = field(default_factory=dict)
    component_names: dict[str, str] = field(default_factory=dict)
    summary: Moments | None = None
    steps: tuple[Any, ...] = ()
    preprocessing: tuple[Any, ...] = ()

    @cached_property
    def inputs(self) -> Schema:
        """The columns that `fitted` takes, and the sentinels among their values."""
        read = self.schema or Schema(())
        if self.columns is None:
            return replace(Schema.of(self.n_columns), sentinels=read.sentinels)
        if self.columns and self.columns == read.measurements:
            return read
        labels = tuple(map(read.column, self.columns or map(str, range(self.n_columns))))
        return replace(read, columns=labels, positional=read.positional or not self.columns)


def schema_of(model: Model) -> Schema:
    """How to read rows for a model. One fitted in Python knows its columns' names at most."""
    return model.schema or Schema.of(model.columns or model.n_columns)


def score_names(k: int) -> list[str]:
    """PC1, PC2, ..."""
    return [f"PC{i + 1}" for i in range(k)]
