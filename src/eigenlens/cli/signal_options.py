"""The options for smoothing and windows, which `features` and `monitor fit` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.options import choice
from eigenlens.errors import InputError
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.preprocess.signals.steps import Steps

Smooth = Annotated[
    int, typer.Option(metavar="N", help="Take the median of the latest N rows; 1 does not smooth.")
]
Window = Annotated[
    int | None, typer.Option(metavar="N", help="Turn each window of N rows into a row of features.")
]
Step = Annotated[
    int | None, typer.Option(metavar="N", help="Rows between windows' starts; default: no overlap.")
]
Features = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Of mean, variance, rms, kurtosis, zcr, fft, bands and coefficients."
    ),
]
Amplitudes = Annotated[int, typer.Option(metavar="N", help="How many FFT amplitudes fft gives.")]
Wavelet = Annotated[str, choice("NAME", "For bands and coefficients.")]
Level = Annotated[int, typer.Option(metavar="N", help="Wavelet-packet depth: 2^N bands.")]
Outliers = Annotated[str | None, choice("iqr|mad", "Move cells outside the fences to them.")]
Width = Annotated[
    float | None, typer.Option(metavar="NUMBER", help="How far out: 1.5 IQRs, or 3.5 deviations.")
]
Drop = Annotated[
    bool, typer.Option("--drop", help="Leave out the rows outside the fences instead.")
]


def chosen_steps(
    smooth: int,
    window: int | None,
    step: int | None,
    features: list[str] | None,
    amplitudes: int,
    wavelet: str,
    level: int,
    *,
    usual: tuple[str, ...],
) -> "Steps":
    """The steps that the options ask for. `usual` are the features where none are named."""
    from eigenlens.preprocess.signals.steps import Steps
    from eigenlens.preprocess.signals.windows import Windows

    if window is None:
        if step is not None or features is not None:
            raise InputError(tr("--step and --features describe windows; add --window N"))
        return Steps(smooth)
    wanted = usual if features is None else ",".join(features)
    return Steps(
        smooth,
        Windows.of(window, step, wanted, amplitudes=amplitudes, wavelet=wavelet, level=level),
    )
