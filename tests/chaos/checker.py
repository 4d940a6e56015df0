"""Decides whether a target holds what it should."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Row(NamedTuple):
    """A row, as the text of its values."""

    id: str
    name: str
    amount: str

    @classmethod
    def of(cls, values: Iterable[object]) -> "Row":
        return cls(*map(str, values))


class Violation(Exception):
    """A guarantee was broken."""


def differences(found: list[Row], *versions: list[Row]) -> list[str]:
    """What is wrong with `found`. Of a source that changed, each row may be as in any of its versions."""
    by_id = [{row.id: row for row in version} for version in versions]
    counts = Counter(row.id for row in found)
    problems = [f"doubled {key}" for key, count in counts.items() if count > 1]
    problems += [f"lost {key}" for key in by_id[0] if key not in counts and all(key in it for it in by_id)]
    for row in found:
        allowed = [version[row.id] for version in by_id if row.id in version]
        if row not in allowed:
            problems.append(f"{'changed' if allowed else 'extra'} {row.id}")
    return problems


def map_differences(entries: list[tuple[str, str]], owners: Mapping[str, str]) -> list[str]:
    """Compares an id map's source and destination ids with the source id that each imported row carries."""
    counts = Counter(source for source, _ in entries)
    problems = [f"mapped twice {source}" for source, count in counts.items() if count > 1]
    problems += [f"mapped wrongly {source}" for source, made in entries if owners.get(made) != source]
    mapped = {made for _, made in entries}
    return problems + [f"not mapped {source}" for made, source in owners.items() if made not in mapped]


def require_none(problems: list[str], when: str) -> None:
    if problems:
        raise Violation(f"{when}, {len(problems)} things are wrong: {', '.join(problems[:6])}")
