"""The check that settings which count rows, levels or amplitudes share."""

from numbers import Integral

from eigenlens.errors import InputError


def check_count(what: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}; got {value!r}")
