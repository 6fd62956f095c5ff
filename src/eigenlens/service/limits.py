"""The service's stated limits, and the refusal that carries an HTTP status."""

import re

from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_BODY_BYTES = 32 << 20
MAX_SETTINGS_BYTES = 16 << 10
MAX_BODY_SECONDS = 60
MAX_BATCH_ROWS = 10_000
MAX_CONNECTIONS = 128
MAX_STREAMS = 100
MAX_VERSIONS = 100
MAX_KEY_CHARACTERS = 200
MAX_SHELF_MINUTES = 31 * 24 * 60
KEPT_EVENTS = 10_000
KEPT_KEYS = 100_000
_NAME = re.compile(r"\w[\w.-]{0,47}")  # also safe as a file's name


class Refusal(InputError):
    """A request that cannot be met. Any other `InputError` answers with status 422."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_name(name: str) -> None:
    """Refuse what cannot name a stream."""
    if not _NAME.fullmatch(name):
        raise InputError(
            tr(
                "a stream's name has 1 to 48 letters, digits, underscores, dots and hyphens, and "
                "does not start with a dot or a hyphen; got {name!r}",
                name=name[:60],
            )
        )
