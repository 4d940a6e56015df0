"""What the benchmark of dbcopy needs from Python. Locations are written as for dbcopy.

peers.py duckdb|arrow FROM TO TABLES   copies the tables t1, t2, ...
peers.py clone LOCATION                prints how long the server takes to copy its t1
peers.py empty|drop LOCATION           leaves an empty database, or none

Each function imports its own library, so that no peer pays for loading another.
"""

import sys
import time
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit


def duckdb_copy(source: str, target: str, tables: list[str]) -> None:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    for alias, location in {"source": source, "target": target}.items():
        if engine := urlsplit(location).scheme:
            wheel = find_spec(f"duckdb_extension_{engine}_scanner")
            if wheel is None or wheel.origin is None:
                sys.exit(f"install duckdb-extension-{engine}-scanner")
            [extension] = Path(wheel.origin).parent.rglob("*.duckdb_extension")
            address = location.removeprefix("sqlite://")
            db.execute(f"LOAD '{extension}'; ATTACH '{address}' AS {alias} (TYPE {engine})")
    options = {".json": "(ARRAY)", ".tsv": "(DELIMITER '\t')"}.get(Path(target).suffix, "")
    for table in tables:
        rows = f"FROM source.{table}" if "://" in source else f"FROM '{source}'"
        if "://" in target:
            db.execute(f"CREATE TABLE target.{table} AS {rows}")
        else:
            db.execute(f"COPY ({rows}) TO '{target}' {options}")


def arrow_copy(source: str, target: str, tables: list[str]) -> None:
    import adbc_driver_postgresql.dbapi as adbc
    import connectorx

    source, target = (url.replace("postgres:", "postgresql:", 1) for url in (source, target))
    with adbc.connect(target) as db, db.cursor() as cursor:
        for table in tables:
            rows = connectorx.read_sql(source, f"SELECT * FROM {table}", return_type="arrow")
            cursor.adbc_ingest(table, rows)
        db.commit()


def on_mariadb(location: str, statements: list[str]) -> float:
    import pymysql

    url = urlsplit(location)
    login = {"user": url.username, "password": unquote(url.password or "")}
    with pymysql.connect(host=url.hostname, port=url.port, autocommit=True, **login) as db:
        started = time.perf_counter()
        for statement in statements:
            db.cursor().execute(statement)
        return time.perf_counter() - started


def clone(location: str) -> float:
    name = urlsplit(location).path[1:]
    if location.startswith("mysql:"):
        copy = [f"USE {name}", "CREATE TABLE t2 LIKE t1", "INSERT INTO t2 SELECT * FROM t1"]
        return on_mariadb(location, copy)
    import pymongo

    with pymongo.MongoClient(location) as client:
        started = time.perf_counter()
        client[name].t1.aggregate([{"$out": "t2"}])
        return time.perf_counter() - started


def clear(location: str, keep: bool) -> None:
    url = urlsplit(location)
    name = url.path[1:]
    statements = [f"DROP DATABASE IF EXISTS {name}"] + [f"CREATE DATABASE {name}"] * keep
    if url.scheme == "mysql":
        on_mariadb(location, statements)
    elif url.scheme == "mongodb":
        import pymongo

        with pymongo.MongoClient(location) as client:
            client.drop_database(name)
    elif url.scheme.startswith("postgres"):
        import psycopg

        with psycopg.connect(location, dbname="postgres", autocommit=True) as db:
            for statement in [*statements, "CHECKPOINT"]:
                db.execute(statement)
    else:
        Path(location.removeprefix("sqlite://")).unlink(missing_ok=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["duckdb" | "arrow" as tool, source, target, count]:
            copy = duckdb_copy if tool == "duckdb" else arrow_copy
            copy(source, target, [f"t{number + 1}" for number in range(int(count))])
        case ["clone", location]:
            print(clone(location))
        case ["empty" | "drop" as verb, location]:
            clear(location, keep=verb == "empty")
        case _:
            sys.exit(__doc__)
