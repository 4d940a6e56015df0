"""`mig` with a migration file. Every trial ends with a rollback, which must take away just what was imported."""

from typing import ClassVar

from ..checker import Row, differences, map_differences, require_none
from ..stores.files import File
from ..stores.sql import Database, Sqlite
from .base import SQL, Trial, needs_old_table

PAGED_SOURCE = """
  plugin: url
  data_fetcher_plugin: http
  data_parser_plugin: json
  urls: ['{}']
  pager: {{type: urls, selector: next}}
  item_selector: rows
  fields: [{{name: id, selector: id}}, {{name: name, selector: name}}, {{name: amount, selector: amount}}]
  ids: {{id: {{type: integer}}}}"""
AS_IT_IS = "process: {id: id, name: name, amount: amount}\n"
TABLE = "plugin: table, table_name: t, id_fields: {id: {type: integer}}"
ARTICLE = "destination: {plugin: 'entity:node', default_bundle: article}"
PIPELINES = {
    "node": AS_IT_IS + "destination: {plugin: 'entity:node'}",
    "table": AS_IT_IS + f"destination: {{{TABLE}}}",
    "other": AS_IT_IS + f"destination: {{{TABLE}, database_key: other}}",
    "solr": AS_IT_IS + "destination: {plugin: solr, url: '${TARGET}'}",
    "resource": "process: {field_key: id, title: name, field_amount: amount}\n" + ARTICLE,
    "article": """process:
  title: name
  body/value: amount
  _slash: {plugin: default_value, default_value: /}
  path/alias: {plugin: concat, source: ['@_slash', id]}
  _word: {plugin: default_value, default_value: 'tag '}
  _digit: [{plugin: concat, source: [id]}, {plugin: substr, start: -1}]
  field_tags: [{plugin: concat, source: ['@_word', '@_digit']}, {plugin: entity_generate}]
"""
    + ARTICLE,
}


class Mig(Trial):
    """A mode is a command and a pipeline. `abandon` is an import that is rolled back without being finished."""

    sources = ("http", "csv")
    targets: ClassVar[tuple[str, ...]] = SQL
    commits_with_map = True

    @classmethod
    def pipelines(cls, target: str) -> list[str]:
        return ["node", "table"]

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        commands = ["import", "import", "abandon", "sync", "rollback"]
        pipelines = cls.pipelines(target)
        if needs_old_table(target, fault):
            commands, pipelines = ["import"], [it for it in pipelines if it != "node"]
        elif fault == "changed-source":
            commands = ["sync"]
        elif fault in ("cut-source", "http-errors"):
            commands.remove("rollback")
        # Without the id map's transaction, a write that comes after the rollback stays.
        if not cls.commits_with_map and fault == "late-commit":
            commands = [it for it in commands if it != "abandon"]
        return [f"{command} {pipeline}" for command in commands for pipeline in pipelines]

    def connect(self) -> tuple[Database, list[str]]:
        """The database of the id map, and the options that lead to it and to the target."""
        assert isinstance(self.target, Database)
        return self.target, ["--db", self.target_url]

    def prepare(self) -> None:
        self.command, self.pipeline = self.route.mode.split()
        self.db, options = self.connect()
        self.rollback = ["mig", *options, "rollback", "m"]
        self.commands = [["mig", *options, "import", "m"]]
        self.write_migration()
        self.add_old_rows()
        if self.command in ("sync", "rollback"):
            self.run_cleanly()
        if self.command == "sync":
            self.change_source()
            self.commands[0] += ["--sync", "--update"]
        elif self.command == "rollback":
            self.commands, self.versions = [self.rollback], [[]]

    def write_migration(self) -> None:
        source = f"{{plugin: csv, path: '{self.source_url}', ids: [id]}}"
        source = PAGED_SOURCE.format(self.source_url) if self.route.source == "http" else source
        pipeline = PIPELINES[self.pipeline].replace("${TARGET}", self.target_url)
        (self.folder / "m.yml").write_text(f"id: m\nsource: {source}\n{pipeline}\n")

    def add_old_rows(self) -> None:
        has_own_rows = self.pipeline not in ("node", "article") and not isinstance(self.target, File)
        if not has_own_rows or self.command != "import" or self.pipeline == "resource":
            self.stale = []
        if has_own_rows:
            self.kept = self.others
            self.fill_target(self.kept + self.stale)

    def after_fault(self, code: int) -> None:
        if self.command != "abandon":
            super().after_fault(code)

    def conclude(self) -> None:
        if self.command != "abandon":
            require_none(self.problems(), "before the closing rollback")
        self.run_cleanly(self.rollback)
        # A row that was there before stays, with the imported values.
        overwritten = {row.id for row in self.stale}
        self.kept, self.versions = self.kept + [row for row in self.rows if row.id in overwritten], [[]]

    def identified(self) -> list[tuple[str, Row]]:
        if self.pipeline != "node":
            return self.target.identified()
        return [(str(nid), Row.of(values)) for nid, *values in self.db.select("nid, id, name, amount", "node")]

    def problems(self) -> list[str]:
        found, kept = self.identified(), set(self.kept)
        entries = [(str(source), str(made)) for source, made in self.db.select("sourceid1, destid1", "migrate_map_m")]
        return [
            *differences([row for _, row in found], self.kept + self.versions[-1]),
            *map_differences(entries, {made: row.id for made, row in found if row not in kept}),
            *self.target.flaws(),
        ]


class MigIntoDrupal(Mig):
    targets = ("drupal-sqlite", "drupal-postgres", "drupal-mysql")
    sizes = range(300, 850)

    @classmethod
    def pipelines(cls, target: str) -> list[str]:
        return ["article"]


class MigThroughSite(Mig):
    targets = ("jsonapi",)
    sizes = range(50, 110)
    commits_with_map = False

    @classmethod
    def pipelines(cls, target: str) -> list[str]:
        return ["resource"]

    def connect(self) -> tuple[Database, list[str]]:
        db = Sqlite("map", self.folder)
        return db, ["--db", db.location, "--site", self.target_url]


class MigElsewhere(Mig):
    """The target is not the database of the id map."""

    targets = (*SQL, "mongodb", "solr", "cloud", "csv", "parquet")
    commits_with_map = False

    @classmethod
    def pipelines(cls, target: str) -> list[str]:
        return ["solr" if target in ("solr", "cloud") else "other"]

    def connect(self) -> tuple[Database, list[str]]:
        db = Sqlite("map", self.folder)
        return db, ["--db", db.location, "--connection", f"other={self.target_url}"]
