"""What every source and target has in common."""

from collections.abc import Callable
from pathlib import Path

from .checker import Row


class Store:
    """One table, collection or file, which is not there or empty at first."""

    location: str
    variable = ""
    """The environment variable that names its server, if it has one."""
    commit = b""
    """A pattern for the requests that make rows last."""
    is_writable = True
    """Whether `write` works. If not, a clean copy gives the store its old rows."""

    def read(self) -> list[Row]:
        raise NotImplementedError

    def write(self, rows: list[Row]) -> None:
        """Makes these its only rows."""
        raise NotImplementedError

    def close(self) -> None:
        """Ends what it has started."""


Maker = Callable[[str, Path], Store]
"""Makes a store from a name that no run under way has, and the run's folder."""
