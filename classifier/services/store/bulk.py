"""Writing a large table's samples: many in one statement, in transactions that let others write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from classifier.models import Batch, Sample
from classifier.services.database import fetch_rows, insert_rows, sqlite_pragmas, yielding_transaction

_TEXTS = ("name", "key", "extra_json")
# With six columns of their own, inside the 32,766 parameters that SQLite takes.
_ROWS_A_STATEMENT = 5000
# The cache holds a whole transaction, and both syncing and checkpoints wait until the lock is free.
# A power cut may lose such commits, but the next ordinary one makes them durable.
_SQLITE_PRAGMAS = {"cache_size": -16_000, "synchronous": 1, "wal_autocheckpoint": 0}


@contextmanager
def hidden_writes() -> Iterator[None]:
    """A short transaction, and a pause for other writers. Only for rows that a later commit will show."""
    pragmas = {} if connection.in_atomic_block else _SQLITE_PRAGMAS
    with sqlite_pragmas(**pragmas), yielding_transaction(_checkpoint):
        yield


def _checkpoint() -> None:
    fetch_rows("PRAGMA wal_checkpoint(PASSIVE)", [])


def insert_samples(batch: Batch, packed: NDArray[np.void], columns: Mapping[str, Sequence[Any]]) -> None:
    """New samples, in this order, inside a transaction. `columns` has those others that any of them fills."""
    alike: dict[str, Any] = {"dataset_id": batch.dataset_id, "batch_id": batch.pk, "revision": 0}
    alike |= {name: "" for name in _TEXTS if name not in columns}
    names = [*alike, "packed", *columns]
    if connection.vendor != "sqlite":
        rows = zip(*map(repeat, alike.values()), packed.tolist(), *columns.values(), strict=False)
        insert_rows(Sample._meta.db_table, names, list(rows))
        return
    cells: list[Any] = [None] * (len(packed) * len(columns))
    for place, values in enumerate(columns.values()):
        cells[place :: len(columns)] = values
    # Django's cursor would search each statement for placeholders.
    with connection.wrap_database_errors:
        for start in range(0, len(packed), _ROWS_A_STATEMENT):
            part = packed[start : start + _ROWS_A_STATEMENT]
            own = cells[start * len(columns) : (start + len(part)) * len(columns)]
            statement = _statement(tuple(alike), tuple(columns), len(part), packed.itemsize)
            connection.connection.execute(statement, [*alike.values(), part.view(np.uint8).data, *own])


@lru_cache(8)
def _statement(alike: tuple[str, ...], own: tuple[str, ...], rows: int, size: int) -> str:
    """SQLite takes many rows, with one blob to cut up, four times as fast as it takes them one by one.

    OR FAIL spares it a journal for undoing the one statement, which the transaction would do anyway.
    """
    names = ", ".join(map(connection.ops.quote_name, (*alike, "packed", *own)))
    cells = ["?"] * len(alike) + [f"substr(?, column1, {size})"]
    cells += [f"column{place}" for place, _ in enumerate(own, 2)]
    values = ", ".join(f"({row * size + 1}{', ?' * len(own)})" for row in range(rows))
    target = f"{Sample._meta.db_table} ({names})"
    return f"INSERT OR FAIL INTO {target} SELECT {', '.join(cells)} FROM (VALUES {values})"
