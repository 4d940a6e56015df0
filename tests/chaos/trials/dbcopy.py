"""`dbcopy` in each of its modes."""

from typing import ClassVar

from ..checker import differences, require_none
from ..stores.files import File
from ..stores.solr import Solr
from ..stores.sql import Database
from ..waiting import wait_until
from .base import FILES, SQL, Trial, needs_old_table


class Dbcopy(Trial):
    sources = ("postgres", "mysql", "sqlite", "csv", "csv")
    targets: ClassVar[tuple[str, ...]] = (*SQL, "mongodb", "solr", "cloud", *FILES)

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        if needs_old_table(target, fault):
            return ["create", "append", "upsert"]
        offered = ["create", "create"]
        offered += [] if target in ("json", "xml", "xlsx", "parquet") else ["append"]
        offered += [] if target in ("solr", "cloud") else ["truncate", "replace"]
        offered += [] if target in FILES else ["upsert"]
        # A second run appends again by design, and one from a changed source is refused.
        return [mode for mode in offered if mode != "append" or fault not in ("two-runs", "changed-source")]

    def prepare(self) -> None:
        self.mode = mode = self.route.mode.split()[0]
        command = ["dbcopy", self.source_url, self.target_url, "--table", "t", "--mode", mode]
        command += ["--key", "id"] * (mode == "upsert")
        # The first commits come after 0.1 s and 0.5 s.
        command += ["--max-rate", str(self.rate())] * (self.random.random() < 0.8)
        self.commands = [command]
        self.old = {"create": [], "append": self.others}.get(mode, self.others + self.stale)
        self.kept = self.others if mode in ("append", "upsert") else []
        if self.old or needs_old_table(self.route.target, self.route.fault):
            self.fill_target(self.old)

    def rate(self) -> int:
        return len(self.rows) * 4 // 3

    def problems(self) -> list[str]:
        # In an upsert, a row that leaves the source before it is read stays as the target had it.
        gone = {row.id for row in self.rows} - {row.id for row in self.versions[-1]}
        left = {row for row in self.old if row.id in gone and self.mode == "upsert"}
        found = [row for row in self.target.read() if row not in left]
        return differences(found, *(self.kept + version for version in self.versions))

    def after_fault(self, code: int) -> None:
        if self.mode in ("truncate", "replace") and differences(self.target.read(), self.old):
            require_none(self.problems(), "with the old rows gone")
        if self.mode != "append" or not self.has_appended(code):
            super().after_fault(code)

    def has_appended(self, code: int) -> bool:
        """Whether the copy had come to its end, after which the same command appends again by design."""
        if isinstance(self.target, Solr):
            return False
        if code >= 0:
            return code == 0 or "every row has arrived" in self.log[-1]
        if isinstance(self.target, File):
            return not self.problems()
        wait_until(lambda: not (self.target_proxy and self.target_proxy.links), "a dead run's connection is open")
        is_reported = "rows copied in" in self.log[-1]
        return is_reported and not (isinstance(self.target, Database) and self.target.holds_checkpoint())

    def refuses_rightly(self, code: int) -> bool:
        """`create` refuses a table that it has finished."""
        return code == 2 and self.mode == "create" and not self.problems()
