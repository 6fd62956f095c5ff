"""What a user can ask of a predictor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eigenlens.messages import setting, tr
from eigenlens.methods.pls.validation import MAX_COMPONENTS
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.tasks.predict.models import Family

_USUAL_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MAX_COUNT, _MAX_LAGGED_COUNT = 10_000, 512
_MAX_USUAL_LAGS = 30
_MAX_LAGS, _MAX_DELAY = 1000, 1_000_000


@dataclass(frozen=True, eq=False)
class PredictorSettings:
    """The arguments of `predictor`, which describes them."""

    model: Any = "linear"
    grid: Any = None
    n_components: Any = None
    max_components: int | None = None
    metric: Any = None
    scale: bool = True
    lags: int | None = None
    target_delay: int | None = None
    group: str | None = None
    ordered: bool | None = None
    random_state: int = 0

    @property
    def n_lags(self) -> int:
        """By default, a delayed target has the sensors' rows since its sample was taken."""
        return min(self.target_delay or 0, _MAX_USUAL_LAGS) if self.lags is None else self.lags

    def counts(self, on_scores: bool) -> tuple[int, ...]:
        """The counts of components to try.

        A method's scores are few already, and all are used. So are the components of lagged inputs
        in a linear model, as the dynamics lie in the small ones; its penalty restrains them.
        """
        given = self.n_components
        if given is None or (isinstance(given, str) and given == "auto"):
            usual: tuple[int, ...] = (_MAX_COUNT,) if on_scores else _USUAL_COUNTS
            if self.model == "linear" and self.n_lags:
                usual = (_MAX_LAGGED_COUNT,)
            usual = tuple(range(1, MAX_COMPONENTS + 1)) if self.model == "pls" else usual
            return tuple(min(count, self.max_components or count) for count in usual)
        counts = tuple(given) if isinstance(given, Iterable) else (given,)
        for count in counts or [None]:
            check_count(tr("each count in n_components"), count, 1, _MAX_COUNT)
        return tuple(map(int, counts))


def check_prediction(model: object, lags: object, target_delay: object) -> None:
    """Refuse what no table could make right."""
    Family(model)
    if lags is not None:
        check_count(setting("lags"), lags, 0, _MAX_LAGS)
    if target_delay is not None:
        check_count(setting("target_delay"), target_delay, 1, _MAX_DELAY)
