"""`mig run` with a transformation. It cannot resume, but a failure leaves whole commits and a rerun ends exact."""

from ..checker import Row, differences, require_none
from .base import SQL, Trial

COMMIT_SIZE = 100
TRANSFORMATION = """<transformation>
  <info><name>t</name><unique_connections>{is_one_transaction}</unique_connections></info>
  <connection><name>from</name><type>SQLITE</type><database>unused</database></connection>
  <connection><name>to</name><type>SQLITE</type><database>unused</database></connection>
  <order><hop><from>read</from><to>write</to><enabled>Y</enabled></hop></order>
  <step><name>read</name>{read}</step>
  <step><name>write</name><connection>to</connection><commit>{commit_size}</commit>{write}</step>
</transformation>"""
TABLE_INPUT = "<type>TableInput</type><connection>from</connection><sql>SELECT * FROM t ORDER BY id</sql>"
CSV_INPUT = """<type>CsvInput</type><filename>{}</filename><separator>,</separator><enclosure>"</enclosure>
  <header>Y</header><newline_possible>Y</newline_possible><encoding>UTF-8</encoding>
  <fields>
    <field><name>id</name><type>Integer</type><format>#</format></field>
    <field><name>name</name><type>String</type></field>
    <field><name>amount</name><type>Integer</type><format>#</format></field>
  </fields>"""
TABLE_OUTPUT = "<type>TableOutput</type><table>t</table><truncate>Y</truncate><use_batch>Y</use_batch>"
INSERT_UPDATE = """<type>InsertUpdate</type>
  <lookup>
    <table>t</table><key><name>id</name><field>id</field><condition>=</condition></key>
    <value><name>id</name><rename>id</rename><update>N</update></value>
    <value><name>name</name><rename>name</rename><update>Y</update></value>
    <value><name>amount</name><rename>amount</rename><update>Y</update></value>
  </lookup>"""


class Kettle(Trial):
    sources = ("postgres", "mysql", "csv")
    targets = SQL
    outlasts = ("stall",)

    @classmethod
    def modes(cls, target: str, fault: str) -> list[str]:
        if fault in ("two-runs", "changed-source"):
            # A transformation has neither a lock nor a checkpoint.
            return []
        if fault == "late-commit":
            # An insert/update would not see those rows, and fail on their keys.
            steps = ["truncate"]
        else:
            steps = ["upsert"] if fault == "deadlock" else ["truncate", "upsert"]
        return [f"{step} {commits}" for step in steps for commits in ("stepwise", "stepwise", "transactional")]

    def prepare(self) -> None:
        step, commits = self.route.mode.split()
        self.is_one_transaction = commits == "transactional"
        self.old = self.others + self.stale
        self.kept, self.base = (self.others, self.old) if step == "upsert" else ([], [])
        self.fill_target(self.old)
        from_file = self.route.source == "csv"
        text = TRANSFORMATION.format(
            is_one_transaction="Y" if self.is_one_transaction else "N",
            read=CSV_INPUT.format(self.source_url) if from_file else TABLE_INPUT,
            write=INSERT_UPDATE if step == "upsert" else TABLE_OUTPUT,
            commit_size=COMMIT_SIZE,
        )
        (self.folder / "t.ktr").write_text(text)
        self.commands = [["mig", "run", "t.ktr", f"--connection=to={self.target_url}"]]
        self.commands[0] += [] if from_file else [f"--connection=from={self.source_url}"]

    def after_fault(self, code: int) -> None:
        require_none(self.torn_commits(), "after the failure")
        super().after_fault(code)

    def torn_commits(self) -> list[str]:
        found, ends = self.target.read(), [] if self.is_one_transaction else range(0, len(self.rows), COMMIT_SIZE)
        states = [self.old, *(self._after(count) for count in [*ends, len(self.rows)])]
        return ["part of a commit"] if all(differences(found, state) for state in states) else []

    def _after(self, count: int) -> list[Row]:
        return list({row.id: row for row in self.base + self.rows[:count]}.values())
