"""What a user can ask of an analysis, checked before any data is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eigenlens.core.rank.rules import NComponents, check_budget, checked_n_components
from eigenlens.core.rotation import ROTATIONS
from eigenlens.errors import InputError
from eigenlens.messages import tr


@dataclass(frozen=True)
class Settings:
    """The arguments of `analyze`, which describes them. `options` are the method's own."""

    title: str
    n_components: NComponents
    scale: bool
    max_components: int | None
    target: Any
    metric: Any
    model: Any
    cluster: Any
    method: str
    rotate: str | None
    supplementary: Sequence[str]
    tags: Any
    names: Mapping[str, str]
    test: Any
    color: str | None
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        checked_n_components(self.n_components)
        check_budget(self.max_components)
        if self.rotate is not None and self.rotate not in ROTATIONS:
            raise InputError(
                tr(
                    "the rotation must be {rotations}; got {rotate!r}",
                    rotations=" or ".join(ROTATIONS),
                    rotate=self.rotate,
                )
            )
        for label, name in self.names.items():
            if not re.fullmatch(r"[PR]C[1-9]\d*", str(label)) or not str(name).strip():
                raise InputError(
                    tr(
                        "a component is named as in PC1=size; got '{label}={name}'",
                        label=label,
                        name=name,
                    )
                )
        needs = {
            "a model": self.model,
            "a metric": self.metric,
            "k by task": self.n_components == "task" or None,
        }
        for wish in (wish for wish, value in needs.items() if value is not None):
            if self.target is None:
                raise InputError(
                    tr("{wish} needs a column to predict; name one with --target", wish=wish)
                )
        self._check_method()
        if self.cluster is not None:
            from eigenlens.tasks.cluster.api import parse_cluster

            parse_cluster(self.cluster)

    @property
    def added_columns(self) -> list[str]:
        """Columns that the analysis itself makes, by which the scores can be coloured."""
        added = ["T2", "SPE"] if self.method == "pca" else []
        return added if self.cluster is None else [*added, "cluster"]

    def _check_method(self) -> None:
        """An option that the method would ignore is refused."""
        idle = list(self.options)
        if self.method != "pca":
            from eigenlens.methods.registry import checked_method

            method = checked_method(self.method, {**self.options, "rotate": self.rotate})
            given = {
                "name": self.names,
                "test": self.test is not None,
                "supplementary": self.supplementary,
                "model": self.model is not None,
                "metric": self.metric is not None,
                "no-scale": method.scales and not self.scale,
            }
            idle = [option for option, value in given.items() if value]
        if idle:
            raise InputError(
                tr(
                    "the {idle} option does not apply to the method {method!r}",
                    idle=idle[0],
                    method=self.method,
                )
            )
