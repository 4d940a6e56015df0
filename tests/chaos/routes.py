"""What a seed stands for: a program, its source, target and mode, and a fault."""

from dataclasses import dataclass
from random import Random

from .databases import MySql, Postgres, Sqlite, SqlServerStandIn
from .documents import Mongo, Pages, Solr
from .files import file
from .store import Maker

FILES = ["csv", "json", "jsonl.gz", "xml", "xlsx", "parquet"]
STORES: dict[str, Maker] = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "mysql": MySql,
    "mssql": SqlServerStandIn,
    "mongodb": Mongo,
    "solr": Solr,
    "http": Pages,
    **{ending: file(ending) for ending in [*FILES, "jsonl"]},
}
SERVERS = {"postgres": Postgres.variable, "mysql": MySql.variable, "mongodb": Mongo.variable, "solr": Solr.variable}

DESTINATIONS = [
    *(("mig", target) for target in ["sqlite", "postgres", "mysql"]),
    *(("dbcopy", target) for target in ["sqlite", "postgres", "mysql", "mssql", "mongodb", "solr", *FILES]),
    *(("solrcp", target) for target in ["solr", "jsonl.gz"]),
]

EVERYWHERE = ["kill", "kill", "cut-source", "changed-source", "two-runs"]
ON_A_NETWORK = ["cut", "stall", "lost-reply", "late-commit"]
SOLR_RESTART_SHARE = 0.25
"""Solr takes far longer to start than the others."""


@dataclass(frozen=True)
class Route:
    seed: int
    program: str
    source: str
    target: str
    mode: str
    fault: str

    def __str__(self) -> str:
        return f"seed {self.seed}: {self.program} {self.source} to {self.target}, {self.mode}, {self.fault}"


def faults(program: str, target: str, random: Random) -> list[str]:
    http = ["http-errors"] if program != "dbcopy" or target == "solr" else []
    match target:
        case "postgres" | "mysql":
            return [*EVERYWHERE, *ON_A_NETWORK, *http, "restart", "deadlock", "full-disk"]
        case "mssql":
            return [*EVERYWHERE, *ON_A_NETWORK]
        case "mongodb":
            return [*EVERYWHERE, *ON_A_NETWORK, "restart"]
        case "solr":
            return [*EVERYWHERE, *ON_A_NETWORK, *http, *["restart"] * (random.random() < SOLR_RESTART_SHARE)]
        case _:
            return [*EVERYWHERE, *http, "full-disk", "full-disk"]


def sources(program: str, target: str, fault: str) -> list[str]:
    match program, fault:
        case "solrcp", _:
            return ["solr"] if target != "solr" or fault == "cut-source" else ["solr", "solr", "jsonl"]
        case "mig", "cut-source" | "http-errors":
            return ["http"]
        case "mig", _:
            return ["http", "csv"]
        case _, "cut-source":
            return ["postgres", "mysql"]
        case _:
            return ["postgres", "mysql", "sqlite", "csv", "csv"]


def modes(program: str, target: str, fault: str) -> list[str]:
    if program == "solrcp":
        return ["documents"]
    inserts_into_old_table = fault == "deadlock" or (fault == "full-disk" and target in SERVERS)
    if program == "mig":
        if inserts_into_old_table:
            return ["import table"]
        reading = ["sync"] if fault == "changed-source" else ["import", "import", "sync"]
        commands = reading if fault in ("changed-source", "cut-source", "http-errors") else [*reading, "rollback"]
        return [f"{command} {destination}" for command in commands for destination in ("node", "table")]
    if inserts_into_old_table:
        return ["create", "append", "upsert"]
    offered = ["create", "create"]
    offered += [] if target in ("json", "xml", "xlsx", "parquet") else ["append"]
    offered += [] if target == "solr" else ["truncate", "replace"]
    offered += [] if target in FILES else ["upsert"]
    # A second run appends again by design, and one from a changed source is refused.
    return [mode for mode in offered if mode != "append" or fault not in ("two-runs", "changed-source")]


def route(seed: int) -> Route:
    """Seeds take the destinations in turn."""
    random = Random(seed)
    program, target = DESTINATIONS[seed % len(DESTINATIONS)]
    fault = random.choice(faults(program, target, random))
    source = random.choice(sources(program, target, fault))
    return Route(seed, program, source, target, random.choice(modes(program, target, fault)), fault)
