"""One route, set up: its rows, its command, and what must hold afterwards."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import ClassVar

from ..checker import Row, Violation, differences
from ..names import borrowed
from ..proxy import Proxy
from ..route import Route
from ..rows import edited, made_up
from ..run import Run
from ..stores import STORES
from ..stores.base import Store
from ..stores.sql import Sqlite

BUSY = ["is running", "another run", "is busy"]
SQL = ("sqlite", "postgres", "mysql", "mssql")
FILES = ("csv", "json", "jsonl.gz", "xml", "xlsx", "parquet")


def needs_old_table(target: str, fault: str) -> bool:
    """Whether the fault lies in wait for an insert into a table that is there before the run."""
    return fault == "deadlock" or (fault == "full-disk" and bool(STORES[target].commit))


class Trial(ExitStack):
    """The programs reach every server through a proxy, and the checker reaches it directly."""

    sources: ClassVar[tuple[str, ...]]
    targets: ClassVar[tuple[str, ...]]
    sizes: ClassVar[range] = range(600, 900)
    outlasts: ClassVar[tuple[str, ...]] = ("stall", "http-errors", "deadlock")
    """The faults after which the run must go on by itself."""

    commands: list[list[str]]
    """The commands that meet the fault."""
    is_last_step = True
    """Whether their exit code 0 says that the target is right."""

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        """None, if the fault does not apply."""
        raise NotImplementedError

    def __init__(self, route: Route) -> None:
        super().__init__()
        self.route, self.random = route, Random(f"rows {route.seed}")
        self.log: list[str] = []
        self.rows = made_up(self.random, range(1, self.random.choice(self.sizes)))
        self.versions = [self.rows]
        self.others = made_up(self.random, range(5001, 5020))
        """Old rows with keys of their own."""
        self.stale = made_up(self.random, range(1, len(self.rows) // 3, 3))
        """Old rows with keys that the source has too."""
        self.kept: list[Row] = []
        """What the target must hold beside the source's rows."""

    def set_up(self) -> None:
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.source, self.source_proxy = self._open(self.route.source, "from")
        self.target, self.target_proxy = self._open(self.route.target, "to")
        self.source_url = self.source_proxy.url if self.source_proxy else self.source.location
        self.target_url = self.target_proxy.url if self.target_proxy else self.target.location
        self.source.write(self.rows)
        self.prepare()

    def _open(self, kind: str, side: str) -> tuple[Store, Proxy | None]:
        store = STORES[kind](self.enter_context(borrowed(kind, side)), self.folder)
        self.callback(store.close)
        if not store.commit:
            return store, None
        proxy = Proxy(store.location)
        self.callback(proxy.close)
        return store, proxy

    def prepare(self) -> None:
        """Gives the target its old rows, and sets `commands`."""
        raise NotImplementedError

    def fill_target(self, rows: list[Row]) -> None:
        if self.target.is_writable:
            self.target.write(rows)
            return
        old = Sqlite("old", self.folder)
        old.write(rows)
        self.run_cleanly(["dbcopy", old.location, self.target.location, "--table", "t"])

    def start(self, *commands: list[str], wrapper: tuple[str, ...] = ()) -> Run:
        programs = Path(os.environ["MIG_PROGRAMS"])
        lines = [[*wrapper, str(programs / program), *arguments] for program, *arguments in commands or self.commands]
        run = Run(lines, self.folder)
        self.callback(run.kill)
        return run

    def wait(self, run: Run) -> int:
        code = run.wait()
        self.log.append(f"exit {code}: {run.output.strip()[-1500:]}")
        if "panicked" in run.output:
            raise Violation("the run panicked")
        return code

    def run_cleanly(self, *commands: list[str]) -> None:
        if self.run_when_free(*commands) != 0:
            raise Violation("a run without a fault failed")

    def run_when_free(self, *commands: list[str]) -> int:
        """A server may take a moment to see that a lock's holder has gone."""
        for _ in range(10):
            code = self.wait(self.start(*commands))
            if code == 0 or not any(phrase in self.log[-1] for phrase in BUSY):
                break
            time.sleep(0.5)
        return code

    def change_source(self) -> None:
        self.versions.append(edited(self.random, self.versions[-1]))
        self.source.write(self.versions[-1])

    def after_fault(self, code: int) -> None:
        """Runs the same command again."""
        code = self.run_when_free()
        if code != 0 and not self.refuses_rightly(code):
            raise Violation("the same command did not finish")

    def refuses_rightly(self, _code: int) -> bool:
        return False

    def conclude(self) -> None:
        """Runs the steps that follow."""

    def problems(self) -> list[str]:
        return differences(self.target.read(), *(self.kept + version for version in self.versions))
