"""The faults, and the moment at which each strikes."""

import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from .proxy import Link, Proxy, untouched
from .run import Run
from .stores.sql_servers import DatabaseServer
from .trials.base import Trial

HTTP_REQUEST = rb"^(GET|POST|PATCH|DELETE) /"
Strike = Callable[[Link | None], None]

restarting = threading.Lock()


class Moment:
    """Counts a run's steps, which depend less on the machine's load than its seconds do."""

    def __init__(self, due: float) -> None:
        self.due, self.steps, self.has_struck = due, 0, False
        self.lock = threading.Lock()

    def comes_with(self, steps: int) -> bool:
        with self.lock:
            self.steps += steps
            comes = not self.has_struck and self.steps > self.due
            self.has_struck |= comes
            return comes


class Fault:
    """A method for each fault runs the command once under it, and returns the exit code."""

    def __init__(self, trial: Trial, moment: Moment) -> None:
        self.trial, self.moment, self.random = trial, moment, Random(f"fault {trial.route.seed}")
        self.running: Run

    def meet(self) -> int:
        """Runs the route's fault. If that has not struck by the end, it strikes no later command."""
        code: int = getattr(self, self.trial.route.fault.replace("-", "_"))()
        for proxy in self._proxies():
            proxy.on_request = proxy.on_reply = untouched
        return code

    def _proxies(self) -> list[Proxy]:
        return [it for it in (self.trial.source_proxy, self.trial.target_proxy) if it]

    def _start(self) -> None:
        self.running = self.trial.start()

    def _network(self) -> Proxy:
        assert self.trial.target_proxy
        return self.trial.target_proxy

    def _run(self, strike: Strike, pattern: bytes = b"", lingers: bool = False) -> int:
        """Strikes before a request that matches, or for a local target after a number of reads and writes."""
        proxy, started, over = self.trial.target_proxy, threading.Event(), threading.Event()

        def tap(link: Link, data: bytes) -> bytes:
            if re.search(pattern, data) and self.moment.comes_with(1):
                started.wait()
                try:
                    strike(link)
                finally:
                    over.set()
            return data

        if proxy:
            proxy.on_request = tap
        self._start()
        started.set()
        if not proxy:
            self._watch(strike)
        code = self.trial.wait(self.running)
        if proxy:
            proxy.on_request = untouched
            if self.moment.has_struck and not lingers:
                over.wait()
        return code

    def _watch(self, strike: Strike) -> None:
        counters = Path(f"/proc/{self.running.processes[0].pid}/io")
        with suppress(OSError):
            while self.running.is_running():
                calls = sum(map(int, re.findall(r"sysc[rw]: (\d+)", counters.read_text())))
                if self.moment.comes_with(calls - self.moment.steps):
                    strike(None)
                    return
                time.sleep(0.004)

    def kill(self) -> int:
        """Of several shards, some may live."""
        victims = self.random.randint(1, len(self.trial.commands))
        code = self._run(lambda _: self.running.kill(victims))
        if code >= 0:
            self.moment.has_struck = False
        elif self.random.random() < 0.4 and self.trial.route.mode != "append":
            # The run that recovers is killed too.
            self.moment = Moment(self.moment.due * self.random.random())
            code = self._run(lambda _: self.running.kill())
        return code

    def cut(self) -> int:
        """Cuts every connection, the one in use, or all the others, among which is the lock's."""
        proxy = self._network()
        ways: list[Strike] = [lambda _: proxy.cut(), lambda link: link.cut() if link else None, proxy.cut]
        return self._run(self.random.choice(ways))

    def stall(self) -> int:
        def strike(_link: Link | None) -> None:
            self._network().flowing.clear()
            time.sleep(self.random.choice([0.3, 1.5, 6]))
            self._network().flowing.set()

        return self._run(strike)

    def lost_reply(self) -> int:
        def strike(link: Link | None) -> None:
            assert link
            link.false_reply = b""

        return self._run(strike, self.trial.target.commit)

    def late_commit(self) -> int:
        """A commit is held up on its way, and arrives when its sender is dead and the next run has begun."""

        def strike(link: Link | None) -> None:
            self._network().cut(spared=link)
            self.running.kill()
            time.sleep(self.random.uniform(0.1, 1))

        return self._run(strike, self.trial.target.commit, lingers=True)

    def restart(self) -> int:
        def strike(_link: Link | None) -> None:
            with restarting:
                print(f"restart {self.trial.target.variable}\n", end="", flush=True)
                sys.stdin.readline()
            self.trial.target.await_recovery()

        return self._run(strike)

    def changed_source(self) -> int:
        kills = self.random.random() < 0.6

        def strike(_link: Link | None) -> None:
            if kills:
                self.running.kill()
            self.trial.change_source()

        return self._run(strike)

    def two_runs(self) -> int:
        rivals: list[Run] = []
        code = self._run(lambda _: rivals.append(self.trial.start()))
        for rival in rivals:
            self.trial.wait(rival)
        return code

    def cut_source(self) -> int:
        def tap(link: Link, data: bytes) -> bytes:
            if not self.moment.comes_with(len(data)):
                return data
            link.client.sendall(data[: int(self.moment.due) - self.moment.steps])
            link.cut()
            return b""

        assert self.trial.source_proxy
        self.trial.source_proxy.on_reply = tap
        return self.trial.wait(self.trial.start())

    def http_errors(self) -> int:
        """A gateway's 502 or 504 comes after the request has had its effect, and the others before."""
        statuses = self.random.choices([429, 500, 502, 503, 504], k=self.random.randint(1, 3))

        def tap(link: Link, data: bytes) -> bytes:
            if not re.search(HTTP_REQUEST, data):
                return data
            self.moment.comes_with(1)
            if not (self.moment.has_struck and statuses):
                return data
            status = statuses.pop()
            reply = b"HTTP/1.1 %d No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status
            if status in (502, 504):
                link.false_reply = reply
                return data
            link.client.sendall(reply)
            while link.client.recv(1 << 16):
                pass
            return b""

        for proxy in self._proxies():
            proxy.on_request = tap
        return self.trial.wait(self.trial.start())

    def deadlock(self) -> int:
        target = self.trial.target
        assert isinstance(target, DatabaseServer)
        self.moment.has_struck = target.deadlock(self._new_key(), self._start, lambda: self.running.is_running())
        return self.trial.wait(self.running)

    def full_disk(self) -> int:
        target = self.trial.target
        if isinstance(target, DatabaseServer):
            target.fill_disk(self._new_key())
            code = self.trial.wait(self.trial.start())
            target.free_disk()
        else:
            limit = int(min(self.moment.due, 1 << 40))
            code = self.trial.wait(self.trial.start(wrapper=("prlimit", f"--fsize={limit}")))
            self.moment.steps = max((path.stat().st_size for path in self.trial.folder.glob("*_to.*")), default=0)
        self.moment.has_struck = code != 0
        return code

    def _new_key(self) -> str:
        return self.random.choice(self.trial.rows[len(self.trial.rows) // 2 :]).id
