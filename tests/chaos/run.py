"""The processes of one step, which are several for shards."""

import os
import signal
import subprocess
import threading
from pathlib import Path

from .checker import Violation
from .waiting import PATIENCE_SECONDS


class Run:
    def __init__(self, commands: list[list[str]], folder: Path) -> None:
        self.output = ""
        # A file would fall under the limit on file sizes.
        reading, writing = os.pipe()
        # Python ignores SIGXFSZ. So does the child then, which gets an error past that limit.
        self.processes = [
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=writing, stderr=writing, restore_signals=False
            )
            for command in commands
        ]
        os.close(writing)
        self.reader = threading.Thread(target=self._read, args=[reading], daemon=True)
        self.reader.start()

    def _read(self, pipe: int) -> None:
        with os.fdopen(pipe, errors="replace") as lines:
            for line in lines:
                self.output += line

    def is_running(self) -> bool:
        return self.reader.is_alive()

    def kill(self, count: int | None = None) -> None:
        for process in self.processes[:count]:
            process.kill()

    def interrupt(self) -> None:
        for process in self.processes:
            process.send_signal(signal.SIGINT)

    def wait(self) -> int:
        """The first exit code that is not 0, if there is one."""
        self.reader.join(PATIENCE_SECONDS)
        if self.is_running():
            raise Violation(f"the run is stuck after saying: {self.output}")
        return next(filter(None, [process.wait() for process in self.processes]), 0)
