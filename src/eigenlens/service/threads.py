"""The service's background threads."""

import threading
from collections.abc import Callable
from contextvars import copy_context


def start_thread(work: Callable[[], None]) -> threading.Thread:
    """Run beside the server, in its language, without keeping the process from ending."""
    thread = threading.Thread(target=copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread
