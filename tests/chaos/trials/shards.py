"""A copy in three shards, which run side by side. The fault strikes one of the three stages."""

from ..checker import require_none
from .base import SQL, Trial, needs_old_table
from .dbcopy import Dbcopy
from .solrcp import Solrcp

SHARDS = 3


def stages(target: str, fault: str) -> list[str]:
    if fault == "changed-source":
        # Shards share no snapshot, so the source's writers must be stopped.
        return []
    if fault == "cut-source" or needs_old_table(target, fault):
        return ["shards"]
    if target == "mssql" and fault in ("lost-reply", "late-commit"):
        # There, `finish` may send no COMMIT for these to strike.
        return ["plan", "shards", "shards"]
    return ["plan", "shards", "shards", "shards", "finish"]


class Sharded(Trial):
    def prepare(self) -> None:
        super().prepare()
        program, *options = self.commands[0]
        steps = {
            "plan": [[program, "plan", *options, f"--shards={SHARDS}"]],
            "shards": [[program, *options, f"--shard={index}/{SHARDS}"] for index in range(SHARDS)],
            "finish": [[program, "finish", *options, f"--shards={SHARDS}"]],
        }
        self.stage = self.route.mode.split()[1]
        at, in_order = list(steps).index(self.stage), list(steps.values())
        for commands in in_order[:at]:
            self.run_cleanly(*commands)
        self.commands, self.later = in_order[at], in_order[at + 1 :]
        self.is_last_step = not self.later

    def after_fault(self, code: int) -> None:
        """A `finish` that comes too soon must refuse, unless every shard had done its work."""
        if self.stage == "shards" and code != 0 and self.wait(self.start(*self.later[-1])) == 0:
            require_none(self.problems(), "after an early finish")
            self.later = []
        else:
            super().after_fault(code)

    def refuses_rightly(self, code: int) -> bool:
        """`finish` refuses once the plan has gone."""
        return code == 2 and self.stage == "finish" and not self.problems()

    def conclude(self) -> None:
        for commands in self.later:
            self.run_cleanly(*commands)


class ShardedDbcopy(Sharded, Dbcopy):
    targets = (*SQL, "mongodb", "cloud")

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        modes = [mode for mode in super().modes(target, fault) if mode != "truncate"]
        return [f"{mode} {stage}" for mode in modes for stage in stages(target, fault)]

    def rate(self) -> int:
        return super().rate() // (1 if self.route.source == "csv" else SHARDS)

    def has_appended(self, code: int) -> bool:
        """No stage appends twice."""
        return False


class ShardedSolrcp(Sharded, Solrcp):
    targets = ("solr", "cloud")

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        return [f"documents {stage}" for stage in stages(target, fault)]

    def rate(self) -> int:
        return super().rate() // SHARDS
