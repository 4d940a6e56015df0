"""Names for databases and collections. They are slow to make, so runs take over those of earlier ones."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

taken: set[str] = set()
turn = threading.Lock()


@contextmanager
def borrowed(kind: str, side: str) -> Iterator[str]:
    stem = "".join(filter(str.isalpha, kind))
    with turn:
        name = next(it for number in count() if (it := f"chaos_{stem}{number}_{side}") not in taken)
        taken.add(name)
    try:
        yield name
    finally:
        taken.remove(name)
