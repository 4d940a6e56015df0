"""SQL databases, emptied, filled and read through drivers that the product does not use."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import psycopg
import pymysql

from .checker import Row
from .store import Store

COLUMNS = "(id bigint PRIMARY KEY, name varchar(200), amount bigint)"
POLL_SECONDS = 0.15
"""InnoDB refreshes its list of transactions only after 0.1 s without a reader."""


class Database(Store):
    placeholder = "%s"
    commit = rb"(?i)commit"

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
        return [Row.of(values) for values in self.run("SELECT id, name, amount FROM t")]


class DatabaseServer(Database):
    """A database whose writers can deadlock, and whose disk can be made to look full."""

    begin_rival: tuple[str, ...]
    """Begins a transaction that survives a deadlock."""
    waiting: str
    """Gives a row once the rival holds someone up."""
    lock_all: str

    def deadlock(self, key: str, start: Callable[[], None], is_running: Callable[[], bool]) -> bool:
        """Holds a key until the program wants it, and then asks for what the program holds."""
        with closing(self.connect()) as db:
            rival = db.cursor()
            for statement in (*self.begin_rival, f"INSERT INTO t VALUES ({key}, 'rival', 0)"):
                rival.execute(statement)
            start()
            while is_running():
                time.sleep(POLL_SECONDS)
                rival.execute(self.waiting)
                if rival.fetchall():
                    rival.execute(self.lock_all)
                    return True
        return False

    def fill_disk(self, key: str) -> None:
        """Has the server answer the insert of a key as it does when its disk is full."""
        raise NotImplementedError

    def free_disk(self) -> None:
        raise NotImplementedError


class Postgres(DatabaseServer):
    variable = "PG_URL"
    begin_rival = ("SET deadlock_timeout = '1min'", "BEGIN")
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
    lock_all = "LOCK TABLE t IN SHARE MODE"

    def __init__(self, name: str, _folder: Path) -> None:
        server = os.environ[self.variable]
        self.location = urlsplit(server)._replace(path=name, query="sslmode=disable").geturl()
        with psycopg.connect(server, autocommit=True) as db:
            if not db.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall():
                db.execute(f"CREATE DATABASE {name}")
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def connect(self) -> Any:
        return psycopg.connect(self.location, autocommit=True)

    def fill_disk(self, key: str) -> None:
        self.run(
            "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
            f"CREATE TRIGGER full_disk BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = {key})"
            " EXECUTE FUNCTION full_disk()",
        )

    def free_disk(self) -> None:
        self.run("DROP FUNCTION full_disk CASCADE")


class MySql(DatabaseServer):
    variable = "MYSQL_URL"
    begin_rival = ("CREATE TABLE ballast (n int)", "BEGIN", "INSERT INTO ballast VALUES " + ",".join(["(0)"] * 5000))
    waiting = (
        "SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist"
        " ON id = trx_mysql_thread_id WHERE trx_state = 'LOCK WAIT' AND db = database()"
    )
    lock_all = "SELECT sum(amount) FROM t FOR UPDATE"

    def __init__(self, name: str, _folder: Path) -> None:
        self.server, self.name = urlsplit(os.environ[self.variable]), ""
        self.run(f"DROP DATABASE IF EXISTS {name}", f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        self.location, self.name = self.server._replace(path=name, query="ssl-mode=disabled").geturl(), name

    def connect(self) -> Any:
        url = self.server
        return pymysql.connect(
            host=url.hostname,
            port=url.port or 3306,
            user=url.username,
            password=url.password or "",
            database=self.name,
            autocommit=True,
            ssl_disabled=True,
        )

    def fill_disk(self, key: str) -> None:
        self.run(
            f"CREATE TRIGGER full_disk BEFORE INSERT ON t FOR EACH ROW IF NEW.id = {key} THEN"
            " SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114, MESSAGE_TEXT = 'The table is full'; END IF"
        )

    def free_disk(self) -> None:
        self.run("DROP TRIGGER full_disk")


class Sqlite(Database):
    placeholder = "?"

    def __init__(self, name: str, folder: Path) -> None:
        self.path = folder / f"{name}.db"
        self.location = f"sqlite://{self.path}"

    def connect(self) -> Any:
        return sqlite3.connect(self.path, timeout=60, isolation_level=None)


class SqlServerStandIn(Sqlite):
    """The stand-in keeps each database in a SQLite file beside its certificate."""

    variable = "MSSQL_URL"
    commit = rb"(?i)c\0o\0m\0m\0i\0t\0"
    is_writable = False

    def __init__(self, name: str, folder: Path) -> None:
        url = urlsplit(os.environ[self.variable])
        home = Path(parse_qs(url.query)["sslrootcert"][0]).parent
        name = name + folder.name.encode().hex()
        self.path = home / f"{name}.sqlite"
        with closing(sqlite3.connect(home / f"{url.path[1:]}.sqlite")) as empty, closing(self.connect()) as db:
            empty.backup(db)
        self.location = url._replace(path=name, query="encrypt=DANGER_PLAINTEXT").geturl()
