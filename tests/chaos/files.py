"""Files, read with Python's own parsers and Arrow's."""

import csv
import gzip
import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet

from .checker import Row
from .store import Maker, Store


def from_records(records: Iterable[Mapping[str, object]]) -> list[Row]:
    return [Row.of(record.get(field) for field in Row._fields) for record in records]


def as_records(rows: list[Row]) -> list[dict[str, object]]:
    return [{"id": row.id, "name": row.name, "amount": int(row.amount)} for row in rows]


class File(Store):
    def __init__(self, path: Path) -> None:
        self.path, self.location = path, str(path)
        self.is_writable = path.suffix in (".csv", ".jsonl")

    def read(self) -> list[Row]:
        data = self.path.read_bytes()
        if self.path.suffix == ".gz":
            data = gzip.decompress(data)
        match self.path.suffixes[0]:
            case ".csv":
                return from_records(csv.DictReader(io.StringIO(data.decode(), newline="")))
            case ".json":
                return from_records(json.loads(data))
            case ".jsonl":
                return from_records(map(json.loads, data.splitlines()))
            case ".xml":
                return from_records({cell.tag: cell.text for cell in row} for row in ElementTree.fromstring(data))
            case ".xlsx":
                sheet = ElementTree.fromstring(zipfile.ZipFile(self.path).read("xl/worksheets/sheet1.xml"))
                return [Row.of("".join(cell.itertext()) for cell in row) for row in sheet.iterfind(".//{*}row")][1:]
            case _:
                return from_records(pyarrow.parquet.ParquetFile(self.path).read().to_pylist())

    def write(self, rows: list[Row]) -> None:
        fresh = self.path.with_suffix(".fresh")
        with fresh.open("w", encoding="utf-8", newline="") as out:
            if self.path.suffix == ".csv":
                csv.writer(out).writerows([Row._fields, *rows])
            else:
                out.writelines(json.dumps(record) + "\n" for record in as_records(rows))
        fresh.replace(self.path)


def file(ending: str) -> Maker:
    return lambda name, folder: File(folder / f"{name}.{ending}")
