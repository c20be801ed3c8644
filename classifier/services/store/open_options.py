"""Options that a feature's first values settle, such as the length of a vector."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from classifier.knn.definitions import FeatureDefinition
from classifier.models import Dataset
from classifier.services.access import Actor
from classifier.services.store.changes import editing
from classifier.services.store.features import reserve_features
from classifier.values import listed, quote


def settle_options(*, user: Actor, dataset: Dataset, values: Mapping[int, Any]) -> None:
    """A change of its own, before the values are stored. They are lists or Arrow arrays, by feature id."""
    with editing(user=user, dataset=copy(dataset)) as edit:
        phrases = []
        for feature in edit.dataset.features.filter(pk__in=list(values)):
            if found := feature.new_kind().options_for(values[feature.pk]):
                # It needs more slots now, which stay reserved even after an undo.
                settled = FeatureDefinition(feature.name, feature.kind, options=feature.options | found)
                (reserved,) = reserve_features(edit.dataset, [settled])
                edit.set(feature, options=reserved.options, moved_to=reserved.slot)
                phrases += [f"the {name} of {quote(feature)} to {value}" for name, value in found.items()]
        if phrases:
            edit.check_size()
            edit.touch(None)
            edit.summary = f"Set {listed(phrases)}"
