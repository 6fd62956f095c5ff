"""Say what each component is, in the words of its leading variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rotation import Rotation, rotate
from eigenlens.diagnostics.interpret.phrases import component_phrase
from eigenlens.diagnostics.interpret.quality import VariableQuality, variable_quality
from eigenlens.report.wording import interval, is_number
from eigenlens.table.spectrum import spectral_axis

MIN_CARRIED = 0.25
"""A component can be named if its leading variables make this share of it..."""
MIN_CORRELATION = 0.3
"""...or if one of them follows it this closely."""
_MIN_LEADERS, _MAX_LEADERS = 3, 5


@dataclass(frozen=True)
class Leader:
    """A leading column. In a spectrum `label` and `contribution` span the band about it."""

    column: int
    label: str
    loading: float
    correlation: float
    contribution: float


@dataclass(frozen=True)
class Component:
    """One component in words. `name` is the user's own for it, if any."""

    label: str
    name: str
    share: float
    leading: tuple[Leader, ...]
    phrase: str

    @property
    def carried(self) -> float:
        """The share of the component that its leading variables make."""
        return sum(leader.contribution for leader in self.leading)

    @property
    def followed(self) -> bool:
        """Whether a variable follows it closely, or else the user has named it."""
        closest = max((abs(leader.correlation) for leader in self.leading), default=0.0)
        return bool(self.name) or closest >= MIN_CORRELATION

    @property
    def nameable(self) -> bool:
        return self.followed or self.carried >= MIN_CARRIED

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})" if self.name else self.label


@dataclass(frozen=True, eq=False)
class RotatedComponents:
    """The kept components after a rotation, largest first."""

    method: str
    rotation: Rotation
    components: tuple[Component, ...]


def describe_components(
    model: Decomposition,
    labels: Sequence[str],
    names: Mapping[str, str] | None = None,
    *,
    loadings: Floats | None = None,
    prefix: str = "PC",
) -> tuple[Component, ...]:
    """Describe the model's components, or other `loadings` in its units. `labels` name columns."""
    quality = variable_quality(model, loadings)
    shares = (quality.loadings**2).sum(axis=1) / model.total_variance
    described, spectral = [], spectral_axis(labels, model.loadings) is not None
    for i, held in enumerate(shares):
        leading = _leaders(quality, i, labels, spectral)
        phrase = _phrase(leading, quality.correlations[i, ~model.constant], labels)
        label = f"{prefix}{i + 1}"
        name = (names or {}).get(label, "")
        described.append(Component(label, name, float(held), leading, phrase))
    return tuple(described)


def rotate_components(
    model: Decomposition,
    method: str,
    labels: Sequence[str],
    names: Mapping[str, str] | None = None,
    directions: Floats | None = None,
) -> RotatedComponents:
    """Rotate, order and sign the components as `rotate` does, and describe them."""
    rotation = rotate(model.loadings, method, directions)
    described = describe_components(model, labels, names, loadings=rotation.loadings, prefix="RC")
    return RotatedComponents(method, rotation, described)


def _leaders(
    quality: VariableQuality, i: int, labels: Sequence[str], spectral: bool
) -> tuple[Leader, ...]:
    """Three to five, largest first, with both sides of a contrast among them."""
    loadings = quality.loadings[i]
    if not loadings.any():
        return ()
    relative = loadings / np.abs(loadings).max()
    # Neighbouring wavelengths are near copies, so the five largest would all be one peak.
    left, spans = np.abs(relative), list[tuple[int, slice]]()
    while len(spans) < _MAX_LEADERS and left.max() > (1e-8 if len(spans) < _MIN_LEADERS else 0.5):
        peak = int(left.argmax())
        if len(spans) == _MAX_LEADERS - 1 and len({relative[j] > 0 for j, _ in spans}) == 1:
            opposed = left * (relative * relative[spans[0][0]] < 0)
            peak = int(opposed.argmax()) if opposed.max() > 0.5 else peak
        span = band_about(left * np.sign(relative), peak) if spectral else slice(peak, peak + 1)
        spans.append((peak, span))
        left[span] = 0.0
    return tuple(
        Leader(
            peak,
            _band_label(labels[span]),
            float(loadings[peak]),
            float(quality.correlations[i, peak]),
            float(quality.contributions[i, span].sum()),
        )
        for peak, span in spans
    )


def _band_label(labels: Sequence[str]) -> str:
    return labels[0] if len(labels) == 1 else interval(labels[0], labels[-1])


def band_about(curve: Floats, peak: int, height: float = 1 / 3) -> slice:
    """The run of columns about a peak that reach this share of its height."""
    low = np.flatnonzero(curve / curve[peak] < height)
    return slice(
        int(low[low < peak].max(initial=-1)) + 1, int(low[low > peak].min(initial=len(curve)))
    )


def _phrase(leading: tuple[Leader, ...], correlations: Floats, labels: Sequence[str]) -> str:
    if not leading:
        return component_phrase([], [], numbered=False, general=False)
    # A single noisy wavelength can match a band's height, but not its contribution.
    least = 0.16 * max(leader.contribution for leader in leading)
    named = [leader for leader in leading if leader.contribution >= least]
    first = next((leader for leader in named if leader.loading > 0), named[0])
    along = [leader.label for leader in named if leader.loading * first.loading > 0]
    against = [leader.label for leader in named if leader.loading * first.loading < 0]
    following = np.mean(correlations * np.sign(first.loading) > 0.5)
    general = len(correlations) > _MAX_LEADERS and bool(following >= 0.8)
    numbered = is_number(labels[first.column])
    return component_phrase(along, against, numbered=numbered, general=general)
