"""Made-up rows."""

from random import Random

from .checker import Row

WORDS = ["oak", "café", "a,b", 'the "best"', "😀", "two\nlines", "<&>", "\\N", "it's"]


def made_up(random: Random, keys: range) -> list[Row]:
    return [Row.of([key, "x " + " ".join(random.choices(WORDS, k=4)), random.randint(-(10**9), 10**9)]) for key in keys]


def edited(random: Random, rows: list[Row]) -> list[Row]:
    """The rows after some deletions, updates and inserts."""
    name, last = f"edited {random.random()}", int(rows[-1].id)
    kept = [row._replace(name=name) if random.random() < 0.1 else row for row in rows if random.random() < 0.9]
    return kept + made_up(random, range(last + 1, last + len(rows) // 20 + 2))
