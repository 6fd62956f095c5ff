"""Arrays that live on a device (PyTorch, CuPy), reached through the Array API.

The passes over the rows run there, always with float64 products, which TF32 cannot touch. Only
summaries come to the host, where the small eigenproblem is solved.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr

BLOCK_CELLS = 1 << 22


def is_device_array(data: object) -> bool:
    """Tell an array of another library that speaks the Array API, without importing it."""
    if isinstance(data, np.ndarray):
        return False
    if getattr(getattr(data, "device", None), "platform", None) == "cpu":
        return False  # JAX, which has no float64 by default, and whose memory NumPy can read
    return hasattr(data, "__dlpack__") and hasattr(data, "device") and hasattr(data, "shape")


def namespace(array: Any) -> Any:
    """The functions that work on this array."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_host(array: Any) -> np.ndarray:
    """A device's array as a NumPy one."""
    return np.from_dlpack(array.detach() if hasattr(array, "detach") else array, device="cpu")


@dataclass(frozen=True, eq=False)
class DeviceRows:
    """A device's table behind the few attributes that the core reads. Slicing copies nothing."""

    array: Any

    @staticmethod
    def of(array: Any) -> "DeviceRows":
        rows = DeviceRows(array.detach() if hasattr(array, "detach") else array)
        if "float64" not in rows.xp.__array_namespace_info__().dtypes(device=array.device):
            raise InputError(
                tr(
                    "the device {device} has no float64; move the data to the CPU",
                    device=array.device,
                )
            )
        if "sparse" in str(getattr(array, "layout", "")):
            raise InputError(tr("sparse tensors are not supported; pass a SciPy sparse matrix"))
        return rows

    @cached_property
    def xp(self) -> Any:
        return namespace(self.array)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.xp.isdtype(self.array.dtype, "complex floating"):
            return np.dtype(complex)
        return np.dtype(np.float32 if self.array.dtype == self.xp.float32 else np.float64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> "DeviceRows":
        if isinstance(key, np.ndarray):
            return DeviceRows(self.xp.take(self.array, self.send(key), axis=0))
        parts = key if isinstance(key, tuple) else (key, slice(None))
        within = (slice(*part.indices(n)) for part, n in zip(parts, self.shape, strict=True))
        return DeviceRows(self.array[tuple(within)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(to_host(self.shifted(None)), dtype or self.dtype)

    def send(self, values: np.ndarray) -> Any:
        """Copy a host array to the device."""
        return self.xp.asarray(np.array(values, order="C"), device=self.array.device)

    def shifted(self, origin: np.ndarray | None) -> Any:
        """The rows in float64, less `origin`, on the device."""
        rows = self.xp.astype(self.array, self.xp.float64, copy=False)
        return rows - self.send(origin) if origin is not None and origin.any() else rows

    def result(self, values: Any) -> Any:
        """A host or device result as the caller expects it: on the device, float32 for float32."""
        values = self.send(values) if isinstance(values, np.ndarray) else values
        return self.xp.astype(values, self.xp.float32) if self.dtype == np.float32 else values


def beside(rows: Any, values: np.ndarray) -> Any:
    """The host array where the rows are."""
    return rows.send(values) if isinstance(rows, DeviceRows) else values
