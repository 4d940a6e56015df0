"""Waits that have an end."""

import time
from collections.abc import Callable

from .checker import Violation

PATIENCE_SECONDS = 180


def wait_until(holds: Callable[[], bool], complaint: str) -> None:
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
    while not holds():
        if time.monotonic() > deadline:
            raise Violation(complaint)
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
