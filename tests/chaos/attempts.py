"""Runs a route until its fault has struck, and judges what it left."""

import math
from random import Random

from .checker import Violation, require_none
from .faults import Fault, Moment
from .route import Route
from .trials import WAYS

ATTEMPTS = 8

lengths: dict[tuple[str, ...], int] = {}
"""How many steps a run of each kind took when it was last left alone."""


def attempt(route: Route, moment: Moment) -> None:
    with WAYS[route.way](route) as trial:
        try:
            trial.set_up()
            code = Fault(trial, moment).meet()
            if code != 0 and (route.fault in trial.outlasts or not moment.has_struck):
                raise Violation("the run should have gone on to its end")
            if code == 0 and trial.is_last_step and route.fault not in ("changed-source", "two-runs"):
                require_none(trial.problems(), "after exit code 0")
            if moment.has_struck:
                trial.after_fault(code)
            trial.conclude()
            require_none(trial.problems(), "at the end")
        except Exception as error:
            raise Violation("\n    ".join([repr(error), *trial.log])) from error


def kind(route: Route) -> tuple[str, ...]:
    """What decides the number of a run's steps."""
    match route.fault:
        case "cut-source":
            return route.way, route.source, "answers"
        case "http-errors":
            return route.way, route.source, route.target, route.mode, "requests"
        case "lost-reply" | "late-commit":
            return route.way, route.target, route.mode, "commits"
        case _:
            return route.way, route.target, route.mode, "bytes" if route.fault == "full-disk" else "calls"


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
        print(f"FAILED {route}\n    {violation}\n", end="", flush=True)
        return False
