"""Airflow's scheduler and API server, on loopback and with their state in one folder."""

import os
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from chaos.proxy import LOOPBACK
from chaos.waiting import wait_until

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 900


class Airflow(ExitStack):
    def __init__(self, home: Path, variables: dict[str, str]) -> None:
        super().__init__()
        with socket.create_server((LOOPBACK, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home = home
        self.environment = os.environ | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__BASE_URL": f"http://{LOOPBACK}:{self.port}",
            "AIRFLOW__API_AUTH__JWT_SECRET": token_hex(64),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__DAGS_FOLDER": str(Path(__file__).with_name("dags")),
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(PATIENCE_SECONDS),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": str(ROOT / "deploy/airflow"),
            **{f"AIRFLOW_VAR_{name.upper()}": value for name, value in variables.items()},
        }

    def start(self, *dags: str) -> None:
        """Starts a run of each DAG."""
        for arguments in (["db", "migrate"], ["dags", "reserialize"], *(["dags", "trigger", dag] for dag in dags)):
            if self._spawn(arguments).wait() != 0:
                raise RuntimeError(f"airflow {arguments} failed:\n{(self.home / 'output').read_text()[-4000:]}")
        self._serve(["api-server", "--apps", "execution", "--host", LOOPBACK, "--port", str(self.port)])
        wait_until(self._is_listening, "the API server does not start", PATIENCE_SECONDS)
        self._serve(["scheduler", "--skip-serve-logs"])

    def query(self, sql: str) -> list[Any]:
        """Reads Airflow's own records."""
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as db:
            return db.execute(sql).fetchall()

    def _spawn(self, arguments: list[str]) -> subprocess.Popen[bytes]:
        with (self.home / "output").open("a") as log:
            command = [os.environ["AIRFLOW"], *arguments]
            return subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, start_new_session=True)

    def _serve(self, arguments: list[str]) -> None:
        server = self._spawn(arguments)
        self.callback(server.wait)
        self.callback(os.killpg, server.pid, signal.SIGKILL)

    def _is_listening(self) -> bool:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port)):
            return True
        return False
