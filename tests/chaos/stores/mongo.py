"""A MongoDB collection."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pymongo

from ..checker import Row
from .base import Store, from_records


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
