"""The check that settings which count rows, levels or amplitudes share."""

from numbers import Integral

from eigenlens.errors import InputError
from eigenlens.messages import tr


def check_count(name: str, value: object, minimum: int, maximum: int) -> None:
    """Refuse anything but a whole number from `minimum` to `maximum`."""
    if isinstance(value, bool) or not (
        isinstance(value, Integral) and minimum <= int(value) <= maximum
    ):
        raise InputError(
            tr(
                "{name} must be a whole number from {minimum} to {maximum:,}; got {value!r}",
                name=name,
                minimum=minimum,
                maximum=maximum,
                value=value,
            )
        )
