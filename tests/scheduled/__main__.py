"""Four shards, one of them killed and retried, must give what a single run gives."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psycopg
from chaos.checker import differences, require_none
from chaos.rows import made_up
from chaos.stores.sql_servers import Postgres
from chaos.waiting import wait_until

from .cluster import PATIENCE_SECONDS, Airflow

DBCOPY = Path(os.environ["MIG_PROGRAMS"], "dbcopy")
NOTES_ITS_PID = f"""#!/bin/sh
case "$*" in *"--shard 2/4") echo $$ > victim ;; esac
exec '{DBCOPY}' "$@"
"""
MIGRATION = """
id: {}
source: {{plugin: embedded_data, data_rows: [{{id: 1}}], ids: {{id: {{type: integer}}}}}}
process: {{title: id}}
destination: {{plugin: 'entity:node'}}
migration_dependencies: {{required: [{}]}}
"""


def victim_has_committed(target: Postgres) -> bool:
    with suppress(psycopg.errors.UndefinedTable):
        return bool(target.run("SELECT 1 FROM mig_checkpoint WHERE part = 3 AND added > 0"))
    return False


def main(home: Path) -> None:
    source, single, sharded = (Postgres(f"scheduled_{name}", home) for name in ("source", "single", "sharded"))
    rows = made_up(Random(1), range(1, 20_001))
    source.write(rows)
    subprocess.run([DBCOPY, source.location, single.location, "--table", "t"], check=True)
    (home / "dbcopy").write_text(NOTES_ITS_PID)
    (home / "dbcopy").chmod(0o755)
    (home / "site").mkdir()
    for name, required in (("articles", "users"), ("users", "")):
        (home / f"site/{name}.yml").write_text(MIGRATION.format(name, required))

    with Airflow(home, {"source": source.location, "target": sharded.location}) as airflow:

        def have_ended() -> bool:
            return not airflow.query("SELECT 1 FROM dag_run WHERE state IN ('queued', 'running')")

        airflow.start("copy", "site")
        wait_until(lambda: victim_has_committed(sharded) or have_ended(), "shard 2 commits nothing", PATIENCE_SECONDS)
        if not have_ended():
            os.kill(int((home / "victim").read_text()), signal.SIGKILL)
        wait_until(have_ended, "the runs do not end", PATIENCE_SECONDS)
        tasks = airflow.query("SELECT task_id, try_number, state FROM task_instance ORDER BY start_date")

    logs = "".join(path.read_text() for path in sorted(home.glob("logs/dag_id=*/**/*.log")))
    print(*tasks, sep="\n")
    assert len(tasks) == 9, logs[-8000:]
    unusual = [it for it in tasks if it[1:] != (1, "success")]
    assert unusual == [("shard", 1, "failed"), ("shard", 2, "success")], logs[-8000:]
    assert "resuming after" in logs and "20000 rows equal" in logs, logs[-8000:]
    require_none(differences(sharded.read(), rows) + differences(sharded.read(), single.read()), "after the DAG")
    keys = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
    assert sharded.run(keys) == single.run(keys)
    print("Four shards gave the rows and the keys of a single run, and the migrations ran in order.")


with TemporaryDirectory() as folder:
    main(Path(folder))
