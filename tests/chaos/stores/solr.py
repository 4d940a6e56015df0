"""A core of a standalone Solr, and a collection of two shards in a cluster."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.request import Request, urlopen

from ..checker import Row
from ..waiting import wait_until
from .base import Store, as_records, from_records

CONFIGURATION = {
    "solrconfig.xml": """<config>
  <luceneMatchVersion>9.0</luceneMatchVersion>
  <updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
  <requestHandler name="/select" class="solr.SearchHandler"/>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
</config>""",
    "schema.xml": """<schema name="chaos" version="1.6">
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <field name="id" type="string" required="true"/>
  <field name="name" type="string"/>
  <field name="amount" type="long"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <uniqueKey>id</uniqueKey>
</schema>""",
}


def ask(url: str, data: bytes | None = None, content_type: str = "application/json") -> Any:
    with urlopen(Request(url, data, {"Content-Type": content_type})) as answer:
        return json.load(answer)


class Solr(Store):
    variable = "SOLR_STANDALONE_URL"
    commit = rb"^POST \S+/update|fetchindex"
    speaks_http = True

    def __init__(self, name: str, _folder: Path) -> None:
        server = os.environ[self.variable]
        self.location = f"{server}/{name}"
        self.written: set[Row] = set()
        self.provide(server, name)
        self.await_recovery()
        self._update({"delete": {"query": "*:*"}, "commit": {}})

    def provide(self, server: str, name: str) -> None:
        if ask(f"{server}/admin/cores?indexInfo=false&core={name}")["status"][name]:
            return
        home = Path(ask(f"{server}/admin/info/system")["solr_home"])
        (home / name / "conf").mkdir(parents=True, exist_ok=True)
        for file, text in CONFIGURATION.items():
            (home / name / "conf" / file).write_text(text)
        os.chown(home / name, home.stat().st_uid, -1)
        ask(f"{server}/admin/cores?action=CREATE&name={name}")

    def read(self) -> list[Row]:
        return from_records(ask(f"{self.location}/select?q=*:*&rows=5000")["response"]["docs"])

    def write(self, rows: list[Row]) -> None:
        """Sends only the changes, so that the other documents keep their versions."""
        gone = {row.id for row in self.written} - {row.id for row in rows}
        added = as_records(row for row in rows if row not in self.written)
        self._update({"add": added, "delete": sorted(gone), "commit": {}})
        self.written = set(rows)

    def await_recovery(self) -> None:
        wait_until(self._is_ready, "Solr is not ready")

    def _is_ready(self) -> bool:
        try:
            ask(f"{self.location}/select?q=*:*&rows=0")
        except URLError:
            return False
        return True

    def _update(self, commands: object) -> None:
        ask(f"{self.location}/update", json.dumps(commands).encode())


class Cloud(Solr):
    """The cluster has one node, since the leaders on others would be reached past the proxy."""

    variable = "SOLR_URL"

    def provide(self, server: str, name: str) -> None:
        if name in ask(f"{server}/admin/collections?action=LIST")["collections"]:
            return
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for file, text in CONFIGURATION.items():
                archive.writestr(file, text)
        upload = f"{server}/admin/configs?action=UPLOAD&overwrite=true&name={name}"
        ask(upload, packed.getvalue(), "application/octet-stream")
        ask(f"{server}/admin/collections?action=CREATE&name={name}&collection.configName={name}&numShards=2")
