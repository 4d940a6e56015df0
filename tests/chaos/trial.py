"""One route, set up: its rows, its command, and what must hold afterwards."""

import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from .checker import Row, Violation, differences, map_differences, require_none
from .databases import Database, Sqlite
from .files import File
from .proxy import LOOPBACK, Proxy
from .routes import STORES, Route
from .store import Store

PATIENCE_SECONDS = 180
WORDS = ["oak", "café", "a,b", 'the "best"', "😀", "two\nlines", "<&>", "\\N", "it's"]
BUSY = ["is running", "another run", "is busy"]
MIGRATION = """
id: m
source: {source}
process: {{id: id, name: name, amount: amount}}
destination: {destination}
"""
PAGED_SOURCE = """
  plugin: url
  data_fetcher_plugin: http
  data_parser_plugin: json
  urls: ['{}']
  pager: {{type: urls, selector: next}}
  item_selector: rows
  fields: [{{name: id, selector: id}}, {{name: name, selector: name}}, {{name: amount, selector: amount}}]
  ids: {{id: {{type: integer}}}}"""
MIG_DESTINATIONS = {
    "node": "{plugin: 'entity:node'}",
    "table": "{plugin: table, table_name: t, id_fields: {id: {type: integer}}}",
}


def made_up(random: Random, keys: range) -> list[Row]:
    return [Row.of([key, "x " + " ".join(random.choices(WORDS, k=4)), random.randint(-(10**9), 10**9)]) for key in keys]


def edited(random: Random, rows: list[Row]) -> list[Row]:
    """The rows after some deletions, updates and inserts."""
    kept = [row._replace(name="edited") if random.random() < 0.1 else row for row in rows if random.random() < 0.9]
    last = int(rows[-1].id)
    return kept + made_up(random, range(last + 1, last + 40))


class Trial(ExitStack):
    """The programs reach every server through a proxy, and the checker reaches it directly."""

    arguments: list[str]

    def __init__(self, route: Route, name: str) -> None:
        super().__init__()
        self.route, self.name, self.random = route, name, Random(f"rows {route.seed}")
        self.log: list[str] = []
        self.rows = made_up(self.random, range(1, self.random.randrange(600, 900)))
        self.versions = [self.rows]
        self.others = made_up(self.random, range(5001, 5020))
        self.kept: list[Row] = []

    def set_up(self) -> None:
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.source, self.source_proxy = self._open(self.route.source, "from")
        self.target, self.target_proxy = self._open(self.route.target, "to")
        self.source_url = self.source_proxy.url if self.source_proxy else self.source.location
        self.target_url = self.target_proxy.url if self.target_proxy else self.target.location
        self.source.write(self.rows)
        self.prepare()

    def _open(self, kind: str, side: str) -> tuple[Store, Proxy | None]:
        store = STORES[kind](f"{self.name}_{side}", self.folder)
        self.callback(store.close)
        if not store.variable and LOOPBACK not in store.location:
            return store, None
        proxy = Proxy(store.location)
        self.callback(proxy.close)
        return store, proxy

    def prepare(self) -> None:
        """Gives the target its old rows, and sets `arguments`."""
        raise NotImplementedError

    def start(self, arguments: list[str] | None = None, wrapper: list[str] | None = None) -> subprocess.Popen[str]:
        program = Path(os.environ["MIG_PROGRAMS"], self.route.program)
        # Python ignores SIGXFSZ. So does the child then, which gets an error past a limit on file sizes.
        process = subprocess.Popen(
            [*(wrapper or []), program, *(arguments or self.arguments)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            restore_signals=False,
        )
        self.callback(process.kill)
        return process

    def wait(self, process: subprocess.Popen[str]) -> int:
        try:
            output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            raise Violation("the run is stuck") from None
        self.log.append(f"exit {process.returncode}: {output.strip()[-1500:]}")
        if "panicked" in output:
            raise Violation("the run panicked")
        return process.returncode

    def run_cleanly(self, arguments: list[str] | None = None) -> None:
        if self.wait(self.start(arguments)) != 0:
            raise Violation("a run without a fault failed")

    def change_source(self) -> None:
        self.versions.append(edited(self.random, self.versions[-1]))
        self.source.write(self.versions[-1])

    def after_fault(self, code: int) -> None:
        """Runs the same command again. A server may take a moment to see that a lock's holder has gone."""
        for _ in range(10):
            code = self.wait(self.start())
            if code == 0 or not any(phrase in self.log[-1] for phrase in BUSY):
                break
            time.sleep(0.5)
        if code != 0 and not self.refuses_rightly(code):
            raise Violation("the same command did not finish")

    def refuses_rightly(self, _code: int) -> bool:
        return False

    def problems(self) -> list[str]:
        return differences(self.target.read(), *(self.kept + version for version in self.versions))


class Dbcopy(Trial):
    def prepare(self) -> None:
        mode, count = self.route.mode, len(self.rows)
        self.arguments = [self.source_url, self.target_url, "--table", "t", "--mode", mode]
        self.arguments += ["--key", "id"] * (mode == "upsert")
        # The first commits come after 0.1 s and 0.5 s.
        self.arguments += ["--max-rate", str(count + count // 3)] * (self.random.random() < 0.8)
        stale = made_up(self.random, range(1, 200, 3))
        self.old = {"create": [], "append": self.others}.get(mode, self.others + stale)
        self.kept = self.others if mode in ("append", "upsert") else []
        if self.target.is_writable and (self.old or self.route.fault in ("deadlock", "full-disk")):
            self.target.write(self.old)
        elif self.old:
            old = Sqlite("old", self.folder)
            old.write(self.old)
            self.run_cleanly([old.location, self.target.location, "--table", "t"])

    def problems(self) -> list[str]:
        # In an upsert, a row that leaves the source before it is read stays as the target had it.
        gone = {row.id for row in self.rows} - {row.id for row in self.versions[-1]}
        left = {row for row in self.old if row.id in gone and self.route.mode == "upsert"}
        found = [row for row in self.target.read() if row not in left]
        return differences(found, *(self.kept + version for version in self.versions))

    def after_fault(self, code: int) -> None:
        if self.route.mode in ("truncate", "replace") and differences(self.target.read(), self.old):
            require_none(self.problems(), "with the old rows gone")
        if self.route.mode != "append" or not self.has_appended(code):
            super().after_fault(code)

    def has_appended(self, code: int) -> bool:
        """Whether the copy had come to its end, after which the same command appends again by design."""
        if code < 0:
            return "rows copied in" in self.log[-1] or (isinstance(self.target, File) and not self.problems())
        return code == 0 or "every row has arrived" in self.log[-1]

    def refuses_rightly(self, code: int) -> bool:
        """`create` refuses a table that it has finished."""
        return code == 2 and self.route.mode == "create" and not self.problems()


class Solrcp(Trial):
    def prepare(self) -> None:
        self.arguments = [self.source_url, self.target_url, "--via", "documents"]
        # There is a checkpoint every two seconds.
        self.arguments += ["--max-rate", "250"] * (self.random.random() < 0.5)
        if self.route.target == "solr":
            self.kept = self.others
            self.target.write(self.kept)


class Mig(Trial):
    def prepare(self) -> None:
        assert isinstance(self.target, Database)
        self.db = self.target
        command, self.table = self.route.mode.split()
        source = f"{{plugin: csv, path: '{self.source_url}', ids: [id]}}"
        source = PAGED_SOURCE.format(self.source_url) if self.route.source == "http" else source
        migration = MIGRATION.format(source=source, destination=MIG_DESTINATIONS[self.table])
        (self.folder / "m.yml").write_text(migration)
        if self.table == "table":
            self.kept = self.others
            self.target.write(self.kept)
        self.arguments = ["--db", self.target_url, "import", "m"]
        if command != "import":
            self.run_cleanly()
        if command == "sync":
            self.change_source()
            self.arguments += ["--sync", "--update"]
        elif command == "rollback":
            self.arguments[2], self.versions = "rollback", [[]]

    def problems(self) -> list[str]:
        key, table = ("nid", "node") if self.table == "node" else ("id", "t")
        rows = self.db.run(f"SELECT {key}, id, name, amount FROM {table}")
        found = [(str(made), Row.of(values)) for made, *values in rows]
        mapped = self.db.run("SELECT sourceid1, destid1 FROM migrate_map_m")
        entries = [(str(source), str(made)) for source, made in mapped]
        owners = {made: row.id for made, row in found if row not in self.kept}
        return differences([row for _, row in found], self.kept + self.versions[-1]) + map_differences(entries, owners)


TRIALS: dict[str, type[Trial]] = {"dbcopy": Dbcopy, "solrcp": Solrcp, "mig": Mig}
