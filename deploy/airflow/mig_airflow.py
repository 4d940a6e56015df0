"""Makes Airflow DAGs of sharded copies and of migrations. Put this file beside the DAG file that imports it."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, Variable, task

RETRIES: Mapping[str, object] = {"retries": 3, "retry_delay": timedelta(seconds=90)}
"""Every task resumes where it stopped. The delay outlasts the lock of a lost machine."""


def sharded_copy(
    dag_id: str,
    program: str,
    arguments: Sequence[str],
    shards: int,
    *,
    secrets: Mapping[str, str] | None = None,
    folder: str | None = None,
    **dag_options: Any,
) -> DAG:
    """A DAG of `plan`, one mapped task for each shard, and `finish`.

    `program` is `dbcopy` or `solrcp`, and `arguments` are those of the same copy in one run. `secrets` maps
    environment variables to the Airflow Variables that fill them. Tasks run in `folder`, which every worker must
    share if the target is Solr. Other options go to the DAG.
    """
    with _dag(dag_id, dag_options) as dag:

        @task
        def plan() -> list[int]:
            _run([program, "plan", *arguments, "--shards", str(shards)], secrets, folder)
            return list(range(shards))

        @task
        def shard(index: int) -> None:
            _run([program, *arguments, "--shard", f"{index}/{shards}"], secrets, folder)

        @task
        def finish() -> None:
            _run([program, "finish", *arguments, "--shards", str(shards)], secrets, folder)

        shard.expand(index=plan()) >> finish()
    return dag


def migrations(
    dag_id: str,
    project: str,
    *,
    program: str = "mig",
    import_flags: Sequence[str] = (),
    secrets: Mapping[str, str] | None = None,
    **dag_options: Any,
) -> DAG:
    """A DAG with one `mig import` for each migration in the folder `project`, each after those that it depends on.

    The project is read whenever Airflow parses the DAG, which connects to nothing.
    """
    mig = [program, "-C", project]
    tree = json.loads(subprocess.run([*mig, "tree", "--json"], stdout=subprocess.PIPE, check=True).stdout)
    with _dag(dag_id, dag_options) as dag:

        @task
        def migrate(migration: str) -> None:
            _run([*mig, "import", migration, *import_flags], secrets, None)

        tasks = {it["id"]: migrate.override(task_id=re.sub(r"[^\w-]", ".", it["id"]))(it["id"]) for it in tree}
        for migration in tree:
            for earlier in tasks.keys() & {*migration["required"], *migration["optional"]}:
                tasks[earlier] >> tasks[migration["id"]]
    return dag


def _dag(dag_id: str, options: dict[str, Any]) -> DAG:
    # A second run would take the first one's plan for its own.
    return DAG(dag_id, max_active_runs=1, default_args={**RETRIES, **options.pop("default_args", {})}, **options)


def _run(command: list[str], secrets: Mapping[str, str] | None, folder: str | None) -> None:
    """No shell and no template sees the arguments, and no log line shows them."""
    environment = os.environ | {name: Variable.get(key) for name, key in (secrets or {}).items()}
    code = subprocess.call(command, cwd=folder, env=environment, stderr=subprocess.STDOUT)
    if code != 0:
        raise RuntimeError(f"{command[0]} ended with {code}")
