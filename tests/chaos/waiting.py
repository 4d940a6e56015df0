"""Waits that have an end."""

import time
from collections.abc import Callable

from .checker import Violation

PATIENCE_SECONDS = 180


def wait_until(holds: Callable[[], object], complaint: str, seconds: float = PATIENCE_SECONDS) -> None:
    deadline, pause = time.monotonic() + seconds, 0.1
    while not holds():
        if time.monotonic() > deadline:
            raise Violation(complaint)
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
