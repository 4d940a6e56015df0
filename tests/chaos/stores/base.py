"""What every source and target has in common."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from ..checker import Row


class Store:
    """One table, collection or file, which is not there or empty at first."""

    location: str
    variable: ClassVar[str] = ""
    """The environment variable that names its server, if it has one that can be restarted."""
    commit: ClassVar[bytes] = b""
    """A pattern for the requests that make rows last. A store without one is not reached over a network."""
    speaks_http: ClassVar[bool] = False
    is_writable: ClassVar[bool] = True
    """Whether `write` works. If not, a clean copy gives the store its old rows."""

    def __init__(self, name: str, folder: Path) -> None:
        """No run under way has this name, but an earlier one may have had it."""

    def read(self) -> list[Row]:
        raise NotImplementedError

    def write(self, rows: list[Row]) -> None:
        """Makes these its only rows."""
        raise NotImplementedError

    def identified(self) -> list[tuple[str, Row]]:
        """Each row with the id that an id map should have for it."""
        return [(row.id, row) for row in self.read()]

    def flaws(self) -> list[str]:
        """What is wrong beside the rows."""
        return []

    def await_recovery(self) -> None:
        """Waits for what its server still does after a restart."""

    def close(self) -> None:
        """Ends what it has started."""


def from_records(records: Iterable[Mapping[str, object]]) -> list[Row]:
    return [Row.of(record.get(field) for field in Row._fields) for record in records]


def as_records(rows: Iterable[Row]) -> list[dict[str, object]]:
    return [{"id": row.id, "name": row.name, "amount": int(row.amount)} for row in rows]
