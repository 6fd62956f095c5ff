"""The check that settings which count rows, levels or amplitudes share."""

from numbers import Integral

from eigenlens.errors import InputError
from eigenlens.messages import tr


def check_count(what: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(
            tr(
                "{what} must be a whole number from {least} to {most:,}; got {value!r}",
                what=what,
                least=least,
                most=most,
                value=value,
            )
        )
