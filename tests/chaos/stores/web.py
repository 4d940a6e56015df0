"""Stores that the harness serves itself."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from ..checker import Row
from ..proxy import LOOPBACK
from .base import Store, as_records


class Call(NamedTuple):
    method: str
    host: str
    target: str
    document: Any


Answer = tuple[int, object]


class Service(Store):
    """Answers in JSON, one call at a time."""

    commit = rb"^(POST|PATCH|DELETE) /"
    speaks_http = True

    def __init__(self, _name: str, _folder: Path) -> None:
        self.turn = threading.Lock()
        service = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self) -> None:
                with suppress(ConnectionError):
                    super().handle()

            def respond(self) -> None:
                length = int(self.headers["Content-Length"] or 0)
                if len(sent := self.rfile.read(length)) < length:
                    raise ConnectionAbortedError
                call = Call(self.command, self.headers["Host"], self.path, json.loads(sent or "null"))
                with service.turn:
                    status, document = service.answer(call)
                    body = b"" if document is None else json.dumps(document).encode()
                self.wfile.write(b"HTTP/1.1 %d Done\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))

            do_GET = do_POST = do_PATCH = do_DELETE = respond

        self.server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.location = f"http://{LOOPBACK}:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=[0.1], daemon=True).start()

    def answer(self, call: Call) -> Answer:
        raise NotImplementedError

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()


class Pages(Service):
    """Serves its rows as pages, each of which links to the next."""

    PAGES = 8

    def write(self, rows: list[Row]) -> None:
        self.rows = rows

    def answer(self, call: Call) -> Answer:
        after = int(call.target.rpartition("/")[2] or 0)
        rest = [row for row in self.rows if int(row.id) > after]
        page = rest[: len(self.rows) // self.PAGES]
        link = f"http://{call.host}/{page[-1].id}" if page != rest else None
        return 200, {"rows": as_records(page), "next": link}
