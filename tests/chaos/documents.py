"""MongoDB, Solr, and a paged web API."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pymongo

from .checker import Row
from .files import as_records, from_records
from .proxy import LOOPBACK
from .store import Store

SOLR_CONFIG = """<config>
  <luceneMatchVersion>9.0</luceneMatchVersion>
  <updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
  <requestHandler name="/select" class="solr.SearchHandler"/>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
</config>"""
SOLR_SCHEMA = """<schema name="chaos" version="1.6">
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <field name="id" type="string" required="true"/>
  <field name="name" type="string"/>
  <field name="amount" type="long"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <uniqueKey>id</uniqueKey>
</schema>"""


class Mongo(Store):
    variable = "MONGO_URL"
    commit = rb"\x02(insert|update|delete|renameCollection)\0"
    is_writable = False

    def __init__(self, name: str, _folder: Path) -> None:
        self.location = urlsplit(os.environ[self.variable])._replace(path=name, query="directConnection=true").geturl()
        self.client = pymongo.MongoClient[Any](self.location)
        self.client.drop_database(name)

    def read(self) -> list[Row]:
        return from_records(self.client.get_database().t.find())

    def close(self) -> None:
        self.client.close()


def ask(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"})) as answer:
        return json.load(answer)


class Solr(Store):
    """A core of a standalone server on this machine. A cluster's leaders would be reached past the proxy."""

    variable = "SOLR_STANDALONE_URL"
    commit = rb"^POST \S+/update"

    def __init__(self, name: str, _folder: Path) -> None:
        server = os.environ[self.variable]
        self.location = f"{server}/{name}"
        if not ask(f"{server}/admin/cores?indexInfo=false&core={name}")["status"][name]:
            home = Path(ask(f"{server}/admin/info/system")["solr_home"])
            (home / name / "conf").mkdir(parents=True, exist_ok=True)
            (home / name / "conf/solrconfig.xml").write_text(SOLR_CONFIG)
            (home / name / "conf/schema.xml").write_text(SOLR_SCHEMA)
            os.chown(home / name, home.stat().st_uid, -1)
            ask(f"{server}/admin/cores?action=CREATE&name={name}")
        self.write([])

    def read(self) -> list[Row]:
        return from_records(ask(f"{self.location}/select?q=*:*&rows=1000000")["response"]["docs"])

    def write(self, rows: list[Row]) -> None:
        ask(f"{self.location}/update", {"delete": {"query": "*:*"}})
        ask(f"{self.location}/update?commit=true", as_records(rows))


class Pages(Store):
    """Serves its rows as pages of JSON, each of which links to the next."""

    PAGE = 100

    def __init__(self, _name: str, _folder: Path) -> None:
        self.rows: list[Row] = []
        store = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                after = int(self.path.rpartition("/")[2] or 0)
                rest = [row for row in store.rows if int(row.id) > after]
                page = rest[: store.PAGE]
                link = f"http://{self.headers['Host']}/{page[-1].id}" if page != rest else None
                body = json.dumps({"rows": as_records(page), "next": link}).encode()
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

        self.server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.location = f"http://{LOOPBACK}:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=[0.1], daemon=True).start()

    def write(self, rows: list[Row]) -> None:
        self.rows = rows

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()
