"""`solrcp`, by documents, from a file, by segments, and following."""

from typing import ClassVar

from ..checker import Violation, differences
from ..run import Run
from ..stores.solr import Solr
from ..waiting import wait_until
from .base import Trial


class Solrcp(Trial):
    sources: ClassVar[tuple[str, ...]] = ("solr", "cloud")
    targets: ClassVar[tuple[str, ...]] = ("solr", "cloud", "jsonl.gz")

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        return ["documents"]

    def prepare(self) -> None:
        # There is a checkpoint every two seconds.
        pace = ["--max-rate", str(self.rate())] * (self.random.random() < 0.5)
        self.commands = [["solrcp", self.source_url, self.target_url, "--via", "documents", *pace]]
        if isinstance(self.target, Solr):
            self.kept = self.others
            self.fill_target(self.kept)

    def rate(self) -> int:
        return len(self.rows) // 3


class Load(Solrcp):
    sources = ("jsonl",)
    targets = ("solr", "cloud")


class Segments(Trial):
    """A standalone server fetches from no address that it was not started with, so this needs the cluster."""

    sources = targets = ("cloud",)

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        return ["segments"]

    def prepare(self) -> None:
        self.commands = [["solrcp", self.source_url, self.target_url]]

    def conclude(self) -> None:
        """After a fault the documents may be sent instead, but not without one."""
        if len(self.log) == 1 and "Copied by segments" not in self.log[0]:
            raise Violation("a run without a fault did not copy by segments")


class Follow(Trial):
    """Each run sees the source change once it has caught up, or leaves that change to the next if it dies."""

    sources = targets = ("solr", "cloud")

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        return [] if fault in ("changed-source", "restart") else ["follow"]

    def prepare(self) -> None:
        self.commands = [["solrcp", self.source_url, self.target_url, "--follow"]]
        self.kept = self.others
        self.fill_target(self.kept)

    def wait(self, run: Run) -> int:
        wait_until(lambda: not run.is_running() or "Caught up" in run.output, "the follower did not catch up")
        self.change_source()
        if self.random.random() < 0.5:
            wait_until(lambda: not run.is_running() or not self.problems(), "a change did not arrive")
        run.interrupt()
        return super().wait(run)

    def problems(self) -> list[str]:
        return differences(self.target.read(), self.kept + self.versions[-1])
