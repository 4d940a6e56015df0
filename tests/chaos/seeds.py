"""Picks the route of a seed among those that make sense."""

from random import Random

from .route import Route
from .stores import STORES
from .stores.sql_servers import DatabaseServer
from .trials import WAYS

PAIRS = [(way, target) for way, trial in WAYS.items() for target in trial.targets]

EVERYWHERE = ["kill", "kill", "cut-source", "changed-source", "two-runs", "http-errors"]
ON_A_NETWORK = ["cut", "stall", "lost-reply", "late-commit"]
RESTART_SHARES = {"solr": 0.25, "cloud": 0}
"""Solr is slow to start, and a cluster also waits half a minute for its old session in ZooKeeper to end."""


def faults(target: str, random: Random) -> list[str]:
    store = STORES[target]
    if not store.commit:
        return [*EVERYWHERE, "full-disk", "full-disk"]
    restarts = bool(store.variable) and random.random() < RESTART_SHARES.get(target, 1)
    inside = ["deadlock", "full-disk"] if issubclass(store, DatabaseServer) else []
    return [*EVERYWHERE, *ON_A_NETWORK, *inside, *["restart"] * restarts]


def suits(source: str, target: str, fault: str) -> bool:
    first, second = STORES[source], STORES[target]
    match fault:
        case "cut-source":
            return bool(first.commit)
        case "http-errors":
            return first.speaks_http or second.speaks_http
        case "restart":
            # Other servers are being restarted meanwhile.
            return first.variable in ("", second.variable)
        case _:
            return True


def route(seed: int) -> Route:
    """Seeds take the pairs of a way and a target in turn."""
    random = Random(seed)
    way, target = PAIRS[seed % len(PAIRS)]
    offered = faults(target, random)
    while True:
        fault = random.choice(offered)
        sources = [source for source in WAYS[way].sources if suits(source, target, fault)]
        if sources and (modes := WAYS[way].modes(target, fault)):
            return Route(seed, way, random.choice(sources), target, random.choice(modes), fault)
