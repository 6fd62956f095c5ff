"""The preprocessing that an analysis had, or that its table calls for."""

from typing import TYPE_CHECKING, Any

from eigenlens.diagnostics.advice.recommend import analyze_command
from eigenlens.preprocess.report import suggestion_part, treatments_part
from eigenlens.preprocess.suggest import Suggestion, suggest_preprocessing
from eigenlens.preprocess.tables import treatments_of
from eigenlens.report.part import Part

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis

_AS_THEY_ARE = ("svd", "cca", "multiview")  # zeros must stay zeros, and views apart


def preprocessing_parts(analysis: "Analysis") -> list[Part]:
    """What was done to the variables and, if nothing was, what would help."""
    treatments = treatments_of(analysis.data.stream)
    parts = [treatments_part(treatments, clustered=analysis.clustering is not None)]
    if not treatments and (found := _suggestion(analysis)):
        parts.append(
            suggestion_part(found, _command(analysis, found), analysis.settings.params.target)
        )
    return parts


def _suggestion(analysis: "Analysis") -> Suggestion | None:
    settings, table = analysis.settings, analysis.rows.sample
    if settings.method_name in _AS_THEY_ARE:
        return None
    found = suggest_preprocessing(table, settings.params.target_of(table), scale=settings.scaled)
    is_done = (
        found and not found.steps and (found.scale, "pls") == (settings.scaled, settings.model)
    )
    return None if is_done else found


def _command(analysis: "Analysis", found: Suggestion) -> str:
    """The same analysis with the steps. A calibration starts from plain PCA."""
    settings, data = analysis.settings, analysis.data
    wanted: dict[str, Any] = {
        "method": None if settings.method_name == "pca" else settings.method_name,
        "target": settings.params.target,
        "model": settings.model if isinstance(settings.model, str) else None,
        "lags": settings.lags,
        "target_delay": settings.target_delay,
        "group": settings.params.group,
        "cluster": True if settings.cluster == "auto" else settings.cluster,
        "preprocess": found.steps or None,
        "scale": None if settings.params.scale else False,
    }
    if found.reason == "calibration":
        wanted |= {"method": None, "model": "pls", "scale": None if found.scale else False}
    options = data.reading.given | {
        key: value for key, value in wanted.items() if value is not None
    }
    return analyze_command(data.paths, options)
