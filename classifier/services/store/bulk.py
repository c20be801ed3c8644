"""A short cut for a large import: many samples written in one statement."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import orjson
from django.db import connection

from classifier.models import Batch, Sample
from classifier.services.database import insert_rows

_TEXTS = ("name", "key", "extra_json")


def insert_samples(
    batch: Batch, label_ids: list[int], packed: list[bytes], texts: Mapping[str, Sequence[Any]]
) -> None:
    """New samples, in this order. `texts` has those of the other columns that any of them fills."""
    others = list(dict.fromkeys([*_TEXTS, *texts]))
    columns = ("dataset_id", "batch_id", "revision", "packed", "label_id", *others)
    # SQLite does not read every number of a JSON text exactly.
    if connection.vendor != "sqlite" or "number" in texts:
        shared = map(repeat, (batch.dataset_id, batch.pk, 0))
        rows = zip(
            *shared, packed, label_ids, *(texts.get(name, repeat("")) for name in others), strict=False
        )
        return insert_rows(Sample._meta.db_table, columns, list(rows))
    # SQLite unpacks one JSON list and one blob three times as fast as it takes rows one by one.
    places = {name: place for place, name in enumerate(texts, 1)}
    cells = [f"json_extract(value, '$[{places[name]}]')" if name in places else "''" for name in others]
    label = "json_extract(value, '$[0]')" if texts else "value"
    listed = list(zip(label_ids, *texts.values(), strict=True)) if texts else label_ids
    size = len(packed[0])
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Sample._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))}) "
            f"SELECT %s, %s, 0, substr(%s, key * {size} + 1, {size}), {label}, {', '.join(cells)} "
            "FROM json_each(%s)",
            [batch.dataset_id, batch.pk, b"".join(packed), orjson.dumps(listed).decode()],
        )
    return None
