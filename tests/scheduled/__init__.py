"""Runs the DAG factory under a real Airflow scheduler, started by `cargo xtask airflow`."""
