"""The database of a real Drupal site, restored from a dump. A row is an article with an alias and a tag."""

import gzip
import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from ..checker import Row
from .sql import Database, Sqlite
from .sql_servers import Ambush, MySql, Postgres

ONCE_FOR_EACH_NODE = [
    *("node_revision", "node_field_data", "node_field_revision", "node__body", "node_revision__body"),
    *("node__field_tags", "node_revision__field_tags", "node__comment", "node_revision__comment"),
    *("path_alias", "path_alias_revision", "taxonomy_index", "comment_entity_statistics"),
]
ONCE_FOR_EACH_TERM = [
    *("taxonomy_term_revision", "taxonomy_term_field_data", "taxonomy_term_field_revision"),
    *("taxonomy_term__parent", "taxonomy_term_revision__parent"),
]
PARTS = {"node": ONCE_FOR_EACH_NODE, "taxonomy_term_data": ONCE_FOR_EACH_TERM}
CONTENT = [table for base, parts in PARTS.items() for table in (base, *parts)]
ARTICLES = """SELECT nid, title, body_value, name FROM node_field_data
    LEFT JOIN node__body body ON body.entity_id = nid
    LEFT JOIN node__field_tags tags ON tags.entity_id = nid
    LEFT JOIN taxonomy_term_field_data ON tid = field_tags_target_id"""
AMBUSH = Ambush("path_alias", "NEW.alias = '/{key}'", "INSERT INTO cachetags VALUES ('node_list', 1)")
"""An editor's save takes the same lock."""


def dump(name: str) -> bytes:
    return gzip.decompress(Path(os.environ["MIG_DRUPAL_SITES"], name).read_bytes())


class Site(Database):
    def identified(self) -> list[tuple[str, Row]]:
        return [(nid, row) for nid, row, _ in self._articles()]

    def flaws(self) -> list[str]:
        counts = self.run("SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in CONTENT))[0]
        rows = dict(zip(CONTENT, counts, strict=True))
        uneven = [part for base, parts in PARTS.items() for part in parts if rows[part] != rows[base]]
        tags = Counter(name for (name,) in self.run("SELECT name FROM taxonomy_term_field_data"))
        return [
            *(f"out of step {table}" for table in uneven),
            *(f"doubled tag {name}" for name, count in tags.items() if count > 1),
            *(f"tagged wrongly {row.id}" for _, row, tag in self._articles() if tag != f"tag {row.id[-1]}"),
        ]

    def _articles(self) -> list[tuple[str, Row, object]]:
        keys = {path: str(alias)[1:] for path, alias in self.run("SELECT path, alias FROM path_alias")}
        return [
            (str(nid), Row.of([keys.get(f"/node/{nid}"), title, body]), tag)
            for nid, title, body, tag in self.run(ARTICLES)
        ]


class SqliteSite(Site, Sqlite):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self.path.write_bytes(dump("site.sqlite.gz"))

    def connect(self) -> Any:
        db = super().connect()
        db.create_collation("NOCASE_UTF8", lambda a, b: (a.lower() > b.lower()) - (a.lower() < b.lower()))
        return db


class ServedSite(Site):
    """Restoring takes seconds, so a site that is there only loses what an import has added."""

    def clear(self) -> None:
        if "watchdog" not in (tables := self.tables()):
            self.restore()
        self.run(
            *(f"DROP TABLE {it}" for it in tables if it.startswith(("mig_", "migrate_map_", "migrate_message_"))),
            "BEGIN",
            *(f"DELETE FROM {table}" for table in [*CONTENT, "cachetags"]),
            "DELETE FROM key_value WHERE collection LIKE 'migrate%'",
            "COMMIT",
        )

    def restore(self) -> None:
        raise NotImplementedError


class PostgresSite(ServedSite, Postgres):
    ambush = AMBUSH

    def restore(self) -> None:
        client = ["psql", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-", self.location]
        subprocess.run(client, input=dump("site.postgresql.sql.gz"), stdout=subprocess.DEVNULL, check=True)


class MySqlSite(ServedSite, MySql):
    ambush = AMBUSH

    def restore(self) -> None:
        url = self.server
        client = ["mariadb", "--no-defaults", f"-h{url.hostname}", f"-P{url.port or 3306}", f"-u{url.username}"]
        login = {**os.environ, "MYSQL_PWD": url.password or ""}
        subprocess.run([*client, self.name], input=dump("site.mariadb.sql.gz"), env=login, check=True)
