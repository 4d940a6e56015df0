"""Runs a range of seeds, and sums them up."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .attempts import passes
from .planted import check_the_checker
from .route import Route
from .seeds import PAIRS, route
from .stores import STORES

PROGRESS_EVERY = 100


def server(route: Route) -> str:
    return STORES[route.target].variable


def run_all(routes: list[Route], jobs: int) -> dict[Route, bool]:
    """Restarts come last, and those of one server in turn, so that they disturb no other run."""
    results: dict[Route, bool] = {}

    def run_in_turn(queue: list[Route]) -> None:
        for it in queue:
            results[it] = passes(it)
            if len(results) % PROGRESS_EVERY == 0:
                print(f"{len(results)} of {len(routes)} runs are done\n", end="", flush=True)

    restarts = [it for it in routes if it.fault == "restart"]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run_in_turn, [[it] for it in routes if it.fault != "restart"]))
        list(
            pool.map(run_in_turn, [[it for it in restarts if server(it) == name] for name in {*map(server, restarts)}])
        )
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--runs", type=int, default=len(PAIRS))
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    ours = os.environ.get("MIG_RESTARTABLE", "").split()
    routes = [it for it in map(route, range(options.seed, options.seed + options.runs)) if options.only in str(it)]
    runnable = [it for it in routes if it.fault != "restart" or server(it) in ours]
    if len(runnable) < len(routes):
        print(f"Left out: {len(routes) - len(runnable)} runs that would restart a server from the environment.")
    check_the_checker()
    results = run_all(runnable, options.jobs)
    passed = [it for it, has_passed in results.items() if has_passed]
    for names in ([it.way for it in passed], [it.target for it in passed], [it.fault for it in passed]):
        print(", ".join(f"{name} {count}" for name, count in sorted(Counter(names).items())))
    print(f"{len(passed)} of {len(results)} runs passed, on {len({(it.way, it.target) for it in passed})} pairs")
    return 0 if results and all(results.values()) else 1


sys.exit(main())
