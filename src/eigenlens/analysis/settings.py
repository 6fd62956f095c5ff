"""What a user can ask of an analysis, checked before any data is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens.core.rank.rules import check_max_components, checked_n_components
from eigenlens.core.rotation import check_rotation
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.methods.interface import Method, MethodParams
from eigenlens.methods.preparation import in_range
from eigenlens.methods.registry import find_method
from eigenlens.preprocess.treatments import Treatments


@dataclass(frozen=True, eq=False)
class AnalysisSettings:
    """The arguments of `analyze`, which describes them. `params` are those that methods read.

    `target` is as the user gave it; `params.target` is its column's name, once the table is open.
    """

    title: str
    method_name: str
    params: MethodParams
    target: object = None
    treatments: Treatments = ()
    model: object = None
    lags: int | None = None
    target_delay: int | None = None
    cluster: int | str | None = None
    supplementary: Sequence[str] = ()
    color: str | None = None
    cutoff: float | None = None

    def __post_init__(self) -> None:
        checked_n_components(self.params.n_components)
        check_max_components(self.params.max_components)
        check_rotation(self.params.rotate)
        in_range(setting("cutoff"), self.cutoff or 0, 0, 1)
        self._check_ranking()
        self._check_names()
        self._check_target()
        self._check_method()
        if self.model is not None:
            from eigenlens.tasks.predict.settings import check_prediction

            check_prediction(self.model, self.lags, self.target_delay)
        if self.cluster is not None:
            from eigenlens.tasks.cluster.api import parse_cluster

            parse_cluster(self.cluster)

    @property
    def method(self) -> Method[object]:
        return find_method(self.method_name)

    @property
    def scaled(self) -> bool:
        """Whether the columns are standardised: as asked, unless the method decides."""
        return self.params.scale if self.method.scales is None else self.method.scales

    @property
    def added_columns(self) -> tuple[str, ...]:
        """Columns that the analysis itself makes, by which the scores can be coloured."""
        added = self.method.added_columns + (("composite", "rank") if self.params.rank else ())
        return added if self.cluster is None else (*added, "cluster")

    def _check_ranking(self) -> None:
        if self.params.reverse and not self.params.rank:
            raise InputError(
                tr(
                    "{reverse} is for a ranking; add {rank}",
                    reverse=setting("reverse"),
                    rank=setting("rank", True),
                )
            )

    def _check_names(self) -> None:
        for label, name in self.params.names.items():
            if not re.fullmatch(r"[A-Z]+[1-9]\d*", str(label)) or not str(name).strip():
                raise InputError(
                    tr(
                        "a component is named as in PC1=size; got '{label}={name}'",
                        label=label,
                        name=name,
                    )
                )

    def _check_target(self) -> None:
        supervised = {
            setting("lags"): self.lags is not None,
            setting("target_delay"): self.target_delay is not None,
            setting("group"): self.params.group is not None,
            setting("model"): self.model is not None,
            setting("metric"): self.params.metric is not None,
            setting("n_components", "task"): self.params.n_components == "task",
        }
        for option, given in supervised.items():
            if given and self.target is None:
                raise InputError(
                    tr(
                        "{option} needs a column to predict; name one with {target}",
                        option=option,
                        target=setting("target"),
                    )
                )

    def _check_method(self) -> None:
        """An option that the method would ignore is refused."""
        method, params = self.method, self.params
        given = {
            "views": params.views,
            "kernel": params.kernel,
            "gamma": params.gamma,
            "alpha": params.alpha,
            "n_nonzero": params.n_nonzero,
            "rotate": params.rotate,
            "extraction": params.extraction,
            "correlation": params.correlation,
            "rank": params.rank or None,
            "cutoff": self.cutoff,
        }
        ignored = [
            setting(keyword)
            for keyword, value in given.items()
            if value is not None and keyword not in method.options
        ]
        if method.scales and not params.scale:
            ignored.append(setting("scale", False))
        if self.method_name == "cca":  # new rows may come with one view only
            ignored += [setting("preprocess", str(t)) for t in self.treatments if not t.by_cell]
        if ignored:
            raise InputError(
                tr(
                    "{option} does not apply to the method {method!r}",
                    option=ignored[0],
                    method=self.method_name,
                )
            )
