"""A mock of a Drupal site's JSON:API, with one bundle. As in Drupal, only a taken UUID stops a second entity."""

import re
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from ..checker import Row
from ..proxy import LOOPBACK
from .web import Answer, Call, Service

ID = "drupal_internal__nid"
ATTRIBUTES = ("field_key", "title", "field_amount")
"""Where a row's values are."""
BASE_FIELDS = ("title", "status", "created", "langcode")
FIELDS = [
    {"entity_type": "node", "bundle": "article", "field_name": name, "field_type": "string", "cardinality": 1}
    for name in ATTRIBUTES
    if name not in BASE_FIELDS
]
TYPES = ["node--article", "field_config--field_config", "field_storage_config--field_storage_config"]


def refusal(status: int, detail: str) -> Answer:
    return status, {"errors": [{"detail": detail}]}


class JsonApi(Service):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self.location = self.location.replace(LOOPBACK, f"importer:password@{LOOPBACK}")
        self.nodes: dict[str, dict[str, object]] = {}
        self.ids = count(1)

    def identified(self) -> list[tuple[str, Row]]:
        with self.turn:
            return [(str(node[ID]), Row.of(map(node.get, ATTRIBUTES))) for node in self.nodes.values()]

    def write(self, rows: list[Row]) -> None:
        self.nodes = {str(uuid4()): {ID: next(self.ids), **dict(zip(ATTRIBUTES, row, strict=True))} for row in rows}

    def answer(self, call: Call) -> Answer:
        url = urlsplit(call.target)
        match call.method, url.path.strip("/").split("/")[1:]:
            case "GET", []:
                return 200, {"links": dict.fromkeys(TYPES, ""), "meta": {"links": {"me": {}}}}
            case "GET", ["field_config" | "field_storage_config", _]:
                return 200, {"data": [{"attributes": field} for field in FIELDS]}
            case "GET", ["node", "article"]:
                return self._search(dict(parse_qsl(url.query)))
            case "POST", ["node", "article"]:
                return self._create(call.document["data"])
            case "GET", ["node", "article", uuid] if uuid in self.nodes:
                return 200, {"data": self._resource(uuid)}
            case "PATCH", ["node", "article", uuid] if uuid in self.nodes:
                self.nodes[uuid] |= call.document["data"].get("attributes", {})
                return 200, {"data": self._resource(uuid)}
            case "DELETE", ["node", "article", uuid] if self.nodes.pop(uuid, None):
                return 204, None
            case _:
                return refusal(404, "Not Found")

    def _resource(self, uuid: str) -> object:
        return {"type": "node--article", "id": uuid, "attributes": self.nodes[uuid]}

    def _create(self, data: dict[str, Any]) -> Answer:
        if "type" not in data:
            return refusal(400, "The resource has no type.")
        uuid = data.get("id", str(uuid4()))
        if uuid in self.nodes:
            return refusal(409, "That entity is there already.")
        self.nodes[uuid] = {**data["attributes"], ID: next(self.ids)}
        return 201, {"data": self._resource(uuid)}

    def _search(self, query: dict[str, str]) -> Answer:
        """Knows filters of the form `filter[FIELD]=VALUE`, and says which part of a longer path is missing."""
        found = list(self.nodes)
        for key, value in query.items():
            field, *deeper = re.sub(r"^filter\[|]$", "", key).split(".")
            if deeper:
                missing = deeper[0] if field in BASE_FIELDS else field
                return refusal(400, f"The field `{missing}`, given in the path, does not exist.")
            if key.startswith("filter"):
                found = [uuid for uuid in found if str(self.nodes[uuid].get(field)) == value]
        return 200, {"data": [self._resource(uuid) for uuid in found]}
