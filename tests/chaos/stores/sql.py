"""SQL databases, emptied, filled and read through drivers that the product does not use."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qs, urlsplit

from ..checker import Row
from .base import Store

COLUMNS = "(id bigint PRIMARY KEY, name varchar(200), amount bigint)"


class Database(Store):
    placeholder: ClassVar[str] = "%s"
    listing: ClassVar[str]
    """Gives the names of its tables."""

    def connect(self) -> Any:
        """A connection that commits each statement."""
        raise NotImplementedError

    def run(self, *statements: str) -> list[Sequence[object]]:
        """Returns the rows of the last statement."""
        with closing(self.connect()) as db:
            cursor = db.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def tables(self) -> list[str]:
        return [str(row[0]) for row in self.run(self.listing)]

    def select(self, columns: str, table: str) -> list[Sequence[object]]:
        """A table that is not there has no rows."""
        return self.run(f"SELECT {columns} FROM {table}") if table in self.tables() else []

    def write(self, rows: list[Row]) -> None:
        with closing(self.connect()) as db:
            cursor = db.cursor()
            for statement in (f"CREATE TABLE IF NOT EXISTS t {COLUMNS}", "BEGIN", "DELETE FROM t"):
                cursor.execute(statement)
            if rows:
                places = ", ".join([f"({', '.join([self.placeholder] * 3)})"] * len(rows))
                cursor.execute(f"INSERT INTO t VALUES {places}", [value for row in rows for value in row])
            cursor.execute("COMMIT")

    def read(self) -> list[Row]:
        return [Row.of(values) for values in self.select("id, name, amount", "t")]

    def holds_checkpoint(self) -> bool:
        """The update waits for a removal that is under way."""
        try:
            return bool(self.run("UPDATE mig_checkpoint SET target = target", "SELECT 1 FROM mig_checkpoint"))
        except Exception:
            if "mig_checkpoint" in self.tables():
                raise
            return False


class Sqlite(Database):
    placeholder = "?"
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"

    def __init__(self, name: str, folder: Path) -> None:
        self.path = folder / f"{name}.db"
        self.location = f"sqlite://{self.path}"

    def connect(self) -> Any:
        return sqlite3.connect(self.path, timeout=60, isolation_level=None)


class SqlServerStandIn(Sqlite):
    """The stand-in keeps each database in a SQLite file beside its certificate."""

    commit = rb"(?i)c\0o\0m\0m\0i\0t\0"
    is_writable = False

    def __init__(self, name: str, folder: Path) -> None:
        url = urlsplit(os.environ["MSSQL_URL"])
        home = Path(parse_qs(url.query)["sslrootcert"][0]).parent
        name = name + folder.name.encode().hex()
        self.path = home / f"{name}.sqlite"
        with closing(sqlite3.connect(home / f"{url.path[1:]}.sqlite")) as empty, closing(self.connect()) as db:
            empty.backup(db)
        self.location = url._replace(path=name, query="encrypt=DANGER_PLAINTEXT").geturl()
