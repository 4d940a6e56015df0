"""Runs a range of seeds, and sums them up."""

import argparse
import math
import os
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from .checker import Violation, require_none
from .faults import Fault, Moment
from .planted import check_the_checker
from .routes import SERVERS, Route, route
from .trial import TRIALS

ATTEMPTS = 8
ROUND = 100
"""Restarts wait for the end of a round of so many seeds, when they disturb no other run."""

lengths: dict[tuple[str, ...], int] = {}
"""How many steps a run of each kind took when it was last left alone."""


def attempt(route: Route, moment: Moment) -> None:
    with TRIALS[route.program](route, threading.current_thread().name) as trial:
        try:
            trial.set_up()
            code = getattr(Fault(trial, moment), route.fault.replace("-", "_"))()
            if code == 0 and route.fault not in ("changed-source", "two-runs"):
                require_none(trial.problems(), "after exit code 0")
            if moment.has_struck:
                trial.after_fault(code)
            require_none(trial.problems(), "at the end")
        except Exception as error:
            raise Violation("\n    ".join([repr(error), *trial.log])) from error


def kind(route: Route) -> tuple[str, ...]:
    """What decides the number of a run's steps."""
    match route.fault:
        case "cut-source" | "http-errors":
            return route.program, route.source, route.fault
        case "lost-reply" | "late-commit":
            return route.program, route.target, route.mode, "commits"
        case _:
            return route.program, route.target, route.mode, "bytes" if route.fault == "full-disk" else "calls"


def passes(route: Route) -> bool:
    """The seed fixes the share of the run after which the fault strikes. A run that it missed does not count."""
    share = 1 - Random(f"moment {route.seed}").random()
    try:
        for misses in range(ATTEMPTS):
            moment = Moment(lengths.get(kind(route), math.inf) * share * 0.7 ** max(misses - 1, 0))
            attempt(route, moment)
            if moment.has_struck:
                return True
            lengths[kind(route)] = moment.steps
        raise Violation("the fault never struck")
    except Violation as violation:
        print(f"FAILED {route}\n    {violation}", flush=True)
        return False


def main() -> int:
    parser = argparse.ArgumentParser(prog="chaos")
    for flag in ("--seed", "--runs", "--jobs"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    ours = os.environ.get("MIG_RESTARTABLE", "").split()
    routes = [it for it in map(route, range(options.seed, options.seed + options.runs)) if options.only in str(it)]
    runnable = [it for it in routes if it.fault != "restart" or SERVERS[it.target] in ours]
    if len(runnable) < len(routes):
        print(f"Left out: {len(routes) - len(runnable)} runs that would restart a server from the environment.")
    check_the_checker()
    results: dict[Route, bool] = {}
    with ThreadPoolExecutor(options.jobs, thread_name_prefix="chaos") as pool:
        for start in range(0, len(runnable), ROUND):
            batch = runnable[start : start + ROUND]
            together = [it for it in batch if it.fault != "restart"]
            results.update(zip(together, pool.map(passes, together), strict=True))
            results.update((it, pool.submit(passes, it).result()) for it in batch if it.fault == "restart")
            print(f"{sum(results.values())} of {len(results)} runs passed", flush=True)
    passed = [it for it, has_passed in results.items() if has_passed]
    for names in ([f"{it.program} {it.target}" for it in passed], [it.fault for it in passed]):
        print(", ".join(f"{name} {count}" for name, count in sorted(Counter(names).items())))
    return 0 if results and all(results.values()) else 1


sys.exit(main())
