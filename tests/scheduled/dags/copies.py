"""The DAGs under test. The environment says where their folder and programs are."""

import os
from datetime import timedelta

from mig_airflow import migrations, sharded_copy

FOLDER = os.environ["AIRFLOW_HOME"]

copy = sharded_copy(
    "copy",
    f"{FOLDER}/dbcopy",
    ["--table", "t", "--verify", "--max-rate", "500"],
    shards=4,
    secrets={"DBCOPY_SRC": "source", "DBCOPY_DST": "target"},
    folder=FOLDER,
    default_args={"retry_delay": timedelta(seconds=1)},
)
site = migrations("site", f"{FOLDER}/site", program=f"{os.environ['MIG_PROGRAMS']}/mig", default_args={"retries": 0})
