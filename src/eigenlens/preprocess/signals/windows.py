"""Features of windows of rows, sensor by sensor."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.series import bridged
from eigenlens.core.threads import even_slices, in_threads, thread_count
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.preprocess.signals.counts import check_count

FEATURES = ("mean", "variance", "rms", "kurtosis", "zcr", "fft", "bands", "coefficients")
USUAL_FEATURES = FEATURES[:-1]
MAX_WINDOW_ROWS = 1 << 20
_BLOCK_CELLS = 32_768


@dataclass(frozen=True)
class Windows:
    """Windows of `length` rows that start `step` rows apart, and what to measure in each.

    A short window gives the amplitudes and wavelet levels that it has, where those are fewer.
    """

    length: int
    step: int
    features: tuple[str, ...] = USUAL_FEATURES
    amplitudes: int = 10
    wavelet: str = "db4"
    level: int = 3

    def __post_init__(self) -> None:
        check_count(tr("the window's length"), self.length, 2, MAX_WINDOW_ROWS)
        check_count(tr("the step between windows"), self.step, 1, 1 << 31)
        check_count(tr("the number of FFT amplitudes"), self.amplitudes, 1, MAX_WINDOW_ROWS // 2)
        check_count(tr("the wavelet level"), self.level, 1, 10)
        if not self.features or any(name not in FEATURES for name in self.features):
            raise InputError(
                tr(
                    "the features must be among {features}; got {given}",
                    features=", ".join(FEATURES),
                    given=list(self.features),
                )
            )
        if {"bands", "coefficients"} & set(self.features):
            _check_wavelet(self.wavelet)

    @classmethod
    def of(
        cls, length: int, step: int | None, features: str | Iterable[str], **spectra: Any
    ) -> "Windows":
        """From a user's settings: no step means no overlap, and features may be "mean,rms"."""
        listed = features.split(",") if isinstance(features, str) else features
        chosen = tuple(dict.fromkeys(str(name).strip().lower() for name in listed))
        return cls(length, length if step is None else step, chosen, **spectra)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """What is measured for each sensor, in order.

        >>> Windows(4, 4, ("mean", "fft")).labels
        ('mean', 'fft1', 'fft2')
        """
        return tuple(label for feature in self.features for label in self._labels_of(feature))

    def measure(self, rows: Rows) -> Floats:
        """One row for each full window, with each sensor's features side by side.

        A sensor that has readings in under half of a window's rows gets missing values (NaN) there.
        """
        n_sensors, width = rows.shape[1], len(self.labels)
        if len(rows) < self.length:
            return np.empty((0, n_sensors * width))
        views = sliding_window_view(rows, self.length, axis=0)[:: self.step]
        measured = np.empty((len(views), n_sensors, width))
        across = max(1, _BLOCK_CELLS // self.length)
        down = max(1, across // n_sensors)
        tiles = [
            np.s_[i : i + down, j : j + across]
            for i in range(0, len(views), down)
            for j in range(0, n_sensors, across)
        ]

        def fill(part: slice) -> None:
            for tile in tiles[part]:
                traces = np.array(views[tile], np.float64, order="C").reshape(-1, self.length)
                measured[tile] = self._measure(traces).reshape(measured[tile].shape)

        in_threads(fill, even_slices(len(tiles), thread_count(views.size)))
        return measured.reshape(len(views), -1)

    @property
    def _depth(self) -> int:
        return min(self.level, int(self.length).bit_length() - 1)

    def _labels_of(self, feature: str) -> list[str]:
        bands = [f"band{i + 1}" for i in range(2**self._depth)]
        if feature == "fft":
            return [f"fft{i + 1}" for i in range(min(self.amplitudes, self.length // 2))]
        if feature == "coefficients":
            return [f"{b}_{i + 1}" for b in bands for i in range(-(-self.length // len(bands)))]
        return bands if feature == "bands" else [feature]

    def _measure(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            traces = _Traces(values, self.amplitudes, self.wavelet, self._depth)
            measured = np.column_stack([getattr(traces, name) for name in self.features])
        measured[traces.count < max(2, self.length / 2)] = np.nan
        return measured


class _Traces:
    """One trace a row, with an attribute for each feature.

    Moments use the readings present. Crossings and spectra need every row, so they bridge a missing
    value with a straight line; they see the trace less its mean, which would otherwise swamp them.
    """

    def __init__(self, values: Floats, amplitudes: int, wavelet: str, depth: int) -> None:
        self._amplitudes = amplitudes
        self._wavelet = wavelet
        self._depth = depth
        self._missing = np.isnan(values)
        self.count = values.shape[1] - self._missing.sum(axis=1)
        # Steps from a first reading keep their digits at any offset, and a flat trace gives zeros.
        first = values[np.arange(len(values)), self._missing.argmin(axis=1)]
        self._centred: Floats = values - first[:, None]
        self._centred[self._missing] = 0.0
        offset = self._centred.sum(axis=1) / self.count
        self._centred -= offset[:, None]
        self._centred[self._missing] = 0.0
        self._squares = self._centred**2
        self._power = self._squares.sum(axis=1) / self.count
        self.mean = first + offset

    @property
    def variance(self) -> Floats:
        return np.asarray(self._power * self.count / (self.count - 1))

    @property
    def rms(self) -> Floats:
        return np.asarray(np.hypot(self.mean, np.sqrt(self._power)))

    @property
    def kurtosis(self) -> Floats:
        fourth = ((self._squares / self._power[:, None]) ** 2).sum(axis=1) / self.count
        return np.where(self._power == 0, 0.0, fourth - 3)

    @property
    def zcr(self) -> Floats:
        above = self._bridged > 0
        return np.asarray((above[:, 1:] != above[:, :-1]).mean(axis=1))

    @property
    def fft(self) -> Floats:
        length = self._bridged.shape[1]
        bins = np.arange(1, min(self._amplitudes, length // 2) + 1)
        both_sides = np.where(2 * bins == length, 1, 2)  # the Nyquist bin has no mirror image
        return np.asarray(np.abs(np.fft.rfft(self._bridged)[:, bins]) * (both_sides / length))

    @property
    def bands(self) -> Floats:
        return np.asarray((self._packets**2).sum(axis=2))

    @property
    def coefficients(self) -> Floats:
        return self._packets.reshape(len(self._packets), -1)

    @cached_property
    def _bridged(self) -> Floats:
        return bridged(self._centred, self._missing)

    @cached_property
    def _packets(self) -> Floats:
        """Wavelet-packet coefficients: traces by bands, lowest frequency first, by position."""
        import pywt

        bands: Floats = self._bridged[:, None]
        for _ in range(self._depth):
            halves = np.stack(pywt.dwt(bands, self._wavelet, "periodization"), axis=2)
            halves[:, 1::2] = halves[:, 1::2, ::-1]  # decimating a high band mirrors its spectrum
            bands = halves.reshape(len(halves), -1, halves.shape[-1])
        return bands


def _check_wavelet(name: object) -> None:
    import pywt

    if name not in pywt.wavelist(kind="discrete"):
        raise InputError(
            tr(
                "the wavelet must be a discrete one of PyWavelets, such as haar, db4, sym5 or "
                "coif2; got {name!r}",
                name=name,
            )
        )
