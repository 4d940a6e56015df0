"""PostgreSQL and MySQL, whose writers can deadlock, and whose disks can be made to look full."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import psycopg
import pymysql

from .sql import Database

POLL_SECONDS = 0.15
"""InnoDB refreshes its list of transactions only after 0.1 s without a reader."""


class Ambush(NamedTuple):
    """Where to get in the way of the row whose id stands for `{key}`."""

    table: str
    """The row is inserted here."""
    condition: str
    """Tells it as the `NEW` of a trigger."""
    hold: str
    """Takes a lock that its transaction needs once it has written to the table."""


class DatabaseServer(Database):
    commit = rb"(?i)commit"
    ambush: ClassVar[Ambush] = Ambush("t", "NEW.id = {key}", "INSERT INTO t VALUES ({key}, 'rival', 0)")
    begin_rival: ClassVar[tuple[str, ...]]
    """Begins a transaction that survives a deadlock."""
    waiting: ClassVar[str]
    """Gives a row once the rival holds someone up."""
    lock_all: ClassVar[str]
    fail_inserts: ClassVar[tuple[str, ...]]
    allow_inserts: ClassVar[str]

    def deadlock(self, key: str, start: Callable[[], None], is_running: Callable[[], bool]) -> bool:
        """Holds a lock until the program wants it, and then asks for what the program holds."""
        with closing(self.connect()) as db:
            rival = db.cursor()
            for statement in (*self.begin_rival, self.ambush.hold.format(key=key)):
                rival.execute(statement)
            start()
            while is_running():
                time.sleep(POLL_SECONDS)
                rival.execute(self.waiting)
                if rival.fetchall():
                    rival.execute(self.lock_all.format(table=self.ambush.table))
                    return True
        return False

    def fill_disk(self, key: str) -> None:
        """Has the server answer the insert of a key as it does when its disk is full."""
        condition = self.ambush.condition.format(key=key)
        self.run(*(it.format(table=self.ambush.table, condition=condition) for it in self.fail_inserts))

    def free_disk(self) -> None:
        self.run(self.allow_inserts)


class Postgres(DatabaseServer):
    variable = "PG_URL"
    listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    begin_rival = ("SET deadlock_timeout = '1min'", "BEGIN")
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
    lock_all = "LOCK TABLE {table} IN SHARE MODE"
    fail_inserts = (
        "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
        "CREATE TRIGGER full_disk BEFORE INSERT ON {table} FOR EACH ROW WHEN ({condition})"
        " EXECUTE FUNCTION full_disk()",
    )
    allow_inserts = "DROP FUNCTION full_disk CASCADE"

    def __init__(self, name: str, _folder: Path) -> None:
        server = os.environ[self.variable]
        self.location = urlsplit(server)._replace(path=name, query="sslmode=disable").geturl()
        with psycopg.connect(server, autocommit=True) as db:
            if not db.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall():
                db.execute(f"CREATE DATABASE {name}")
        self.clear()

    def clear(self) -> None:
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def connect(self) -> Any:
        return psycopg.connect(self.location, autocommit=True)


class MySql(DatabaseServer):
    variable = "MYSQL_URL"
    listing = "SHOW TABLES"
    # InnoDB's victim is the transaction that has written less.
    begin_rival = (
        "CREATE TABLE IF NOT EXISTS ballast (n int)",
        "BEGIN",
        "INSERT INTO ballast VALUES " + ",".join(["(0)"] * 12_000),
    )
    waiting = (
        "SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist"
        " ON id = trx_mysql_thread_id WHERE trx_state = 'LOCK WAIT' AND db = database()"
    )
    lock_all = "SELECT * FROM {table} FOR UPDATE"
    fail_inserts = (
        "CREATE TRIGGER full_disk BEFORE INSERT ON {table} FOR EACH ROW IF {condition} THEN"
        " SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114, MESSAGE_TEXT = 'The table is full'; END IF",
    )
    allow_inserts = "DROP TRIGGER full_disk"

    def __init__(self, name: str, _folder: Path) -> None:
        self.server, self.name = urlsplit(os.environ[self.variable]), ""
        self.run(f"CREATE DATABASE IF NOT EXISTS {name} CHARACTER SET utf8mb4")
        self.location, self.name = self.server._replace(path=name, query="ssl-mode=disabled").geturl(), name
        self.clear()

    def clear(self) -> None:
        self.run(*(f"DROP TABLE IF EXISTS {table}" for table in self.tables()))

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
