"""Files, read with Python's own parsers and Arrow's."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path
from typing import ClassVar, TextIO
from xml.etree import ElementTree

import pyarrow.parquet

from ..checker import Row
from .base import Store, as_records, from_records


class File(Store):
    ending: ClassVar[str]
    is_writable = False

    def __init__(self, name: str, folder: Path) -> None:
        self.path = folder / f"{name}.{self.ending}"
        self.location = str(self.path)

    def read(self) -> list[Row]:
        return self.parse(self.path.read_bytes()) if self.path.exists() else []

    def write(self, rows: list[Row]) -> None:
        fresh = self.path.with_suffix(".fresh")
        with fresh.open("w", encoding="utf-8", newline="") as out:
            self.format(rows, out)
        fresh.replace(self.path)

    def parse(self, data: bytes) -> list[Row]:
        raise NotImplementedError

    def format(self, rows: list[Row], out: TextIO) -> None:
        raise NotImplementedError


class Csv(File):
    ending = "csv"
    is_writable = True

    def parse(self, data: bytes) -> list[Row]:
        return from_records(csv.DictReader(io.StringIO(data.decode(), newline="")))

    def format(self, rows: list[Row], out: TextIO) -> None:
        csv.writer(out).writerows([Row._fields, *rows])


class Json(File):
    ending = "json"

    def parse(self, data: bytes) -> list[Row]:
        return from_records(json.loads(data))


class Lines(File):
    ending = "jsonl"
    is_writable = True

    def parse(self, data: bytes) -> list[Row]:
        return from_records(map(json.loads, data.splitlines()))

    def format(self, rows: list[Row], out: TextIO) -> None:
        out.writelines(json.dumps(record) + "\n" for record in as_records(rows))


class GzippedLines(Lines):
    ending = "jsonl.gz"
    is_writable = False

    def parse(self, data: bytes) -> list[Row]:
        return super().parse(gzip.decompress(data))


class Xml(File):
    ending = "xml"

    def parse(self, data: bytes) -> list[Row]:
        return from_records({cell.tag: cell.text for cell in row} for row in ElementTree.fromstring(data))


class Xlsx(File):
    ending = "xlsx"

    def parse(self, data: bytes) -> list[Row]:
        sheet = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml"))
        return [Row.of("".join(cell.itertext()) for cell in row) for row in sheet.iterfind(".//{*}row")][1:]


class Parquet(File):
    ending = "parquet"

    def parse(self, data: bytes) -> list[Row]:
        return from_records(pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read().to_pylist())
