"""Writing a large table's samples: many in one statement, in transactions that let others write."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np
import orjson
from django.db import connection, transaction
from numpy.typing import NDArray

from classifier.models import Batch, Sample
from classifier.services.database import fetch_rows, insert_rows, sqlite_pragmas

_TEXTS = ("name", "key", "extra_json")
# The cache holds a whole transaction, and both syncing and checkpoints wait until the lock is free.
# A power cut may lose such commits, but the next ordinary one makes them durable.
_SQLITE_PRAGMAS = {"cache_size": -16_000, "synchronous": 1, "wal_autocheckpoint": 0}
# SQLite has no queue of writers. One that waits looks again every 100 ms at most, and must find it free.
_PAUSE_SHARE = 1 / 3


@contextmanager
def hidden_writes() -> Iterator[None]:
    """A short transaction, and a pause for other writers. Only for rows that a later commit will show."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    with sqlite_pragmas(**_SQLITE_PRAGMAS), transaction.atomic():
        began = time.monotonic()
        yield
    ended = time.monotonic()
    fetch_rows("PRAGMA wal_checkpoint(PASSIVE)", [])
    time.sleep(max(0, ended + (ended - began) * _PAUSE_SHARE - time.monotonic()))


def insert_samples(
    batch: Batch, label_ids: list[int], packed: NDArray[np.void], texts: Mapping[str, Sequence[Any]]
) -> None:
    """New samples, in this order. `texts` has those of the other columns that any of them fills."""
    others = list(dict.fromkeys([*_TEXTS, *texts]))
    columns = ("dataset_id", "batch_id", "revision", "packed", "label_id", *others)
    # SQLite does not read every number of a JSON text exactly.
    if connection.vendor != "sqlite" or "number" in texts:
        shared = map(repeat, (batch.dataset_id, batch.pk, 0))
        rows = zip(
            *shared,
            packed.tolist(),
            label_ids,
            *(texts.get(name, repeat("")) for name in others),
            strict=False,
        )
        return insert_rows(Sample._meta.db_table, columns, list(rows))
    # SQLite unpacks one JSON list and one blob three times as fast as it takes rows one by one.
    places = {name: place for place, name in enumerate(texts, 1)}
    cells = [f"json_extract(value, '$[{places[name]}]')" if name in places else "''" for name in others]
    label = "json_extract(value, '$[0]')" if texts else "value"
    listed = list(zip(label_ids, *texts.values(), strict=True)) if texts else label_ids
    size = packed.itemsize
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Sample._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))}) "
            f"SELECT %s, %s, 0, substr(%s, key * {size} + 1, {size}), {label}, {', '.join(cells)} "
            "FROM json_each(%s)",
            [batch.dataset_id, batch.pk, packed.view(np.uint8).data, orjson.dumps(listed).decode()],
        )
    return None
