"""A stored dataset's split: from the columns that its users chose, or else from what its samples show."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import orjson

from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.split_finding import FoundSplit, Relation
from classifier.knn.split import Split
from classifier.models import Dataset
from classifier.related_columns import EXTRA, FEATURE, ColumnSplitFinder
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.split_choice import KEY, NAME, chosen_sources
from classifier.services.quality.tuning_records import usable_columns
from classifier.services.store.browsing import samples_of

_ROWS_AT_ONCE = 20_000


def labelled(snapshot: Snapshot) -> Labelled:
    schema = snapshot.schema
    rank = None if schema.dataset.predicts_number else schema.label_kind.rank
    return Labelled(snapshot.samples, schema.layout, rank, snapshot.texts)


def find_split(snapshot: Snapshot) -> FoundSplit:
    chosen = chosen_sources(snapshot.schema.dataset)
    return _finder(snapshot).find(chosen.group, chosen.time)


def build_split(snapshot: Snapshot, relation: Relation) -> Split:
    return _finder(snapshot).build(relation)


def _finder(snapshot: Snapshot) -> ColumnSplitFinder:
    schema = snapshot.schema
    features = [f"{FEATURE}{feature.pk}" for feature in schema.features]
    others = [*(f"{EXTRA}{name}" for name in schema.dataset.extra_columns), NAME, KEY]
    texts = partial(_stored_texts, schema.dataset)
    return ColumnSplitFinder(labelled(snapshot), usable_columns(schema), features, others, texts)


def _stored_texts(dataset: Dataset, ids: np.ndarray, sources: Sequence[str]) -> list[list[str]]:
    """[source][sample]. A sample that has been deleted since the snapshot is blank."""
    columns = [[""] * len(ids) for _ in sources]
    filled = samples_of(dataset).exclude(name="", key="", extra_json="")
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        part = ids[start : start + _ROWS_AT_ONCE].tolist()
        places = {pk: place for place, pk in enumerate(part, start)}
        rows = filled.filter(pk__range=(part[0], part[-1])).values_list("pk", "name", "key", "extra_json")
        for pk, name, key, extra_json in rows:
            if pk in places:
                own, extra = {NAME: name, KEY: key}, orjson.loads(extra_json or "{}")
                for column, source in zip(columns, sources, strict=True):
                    column[places[pk]] = own[source] if source in own else extra.get(source[len(EXTRA) :], "")
    return columns
