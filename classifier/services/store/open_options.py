"""Options that a feature's first values settle, such as the length of a vector."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from classifier.models import Dataset, Feature
from classifier.services.access import Actor
from classifier.services.store.changes import editing
from classifier.services.store.features import next_slot
from classifier.values import listed, quote


def settle_options(*, user: Actor, dataset: Dataset, values: Mapping[int, Any]) -> None:
    """A change of its own, before the values are stored. They are lists or Arrow arrays, by feature id."""
    with editing(user=user, dataset=copy(dataset)) as edit:
        phrases = []
        for feature in edit.dataset.features.filter(pk__in=list(values)):
            if found := feature.new_kind().options_for(values[feature.pk]):
                # It needs more slots now. A nameless feature keeps them from others, even after an undo.
                options, slot = feature.options | found, next_slot(edit.dataset)
                Feature.every.create(
                    dataset=edit.dataset, slot=slot, kind=feature.kind, options=options, removed=True
                )
                edit.set(feature, options=options, moved_to=slot)
                phrases += [f"the {name} of {quote(feature)} to {value}" for name, value in found.items()]
        if phrases:
            edit.check_size()
            edit.touch(None)
            edit.summary = f"Set {listed(phrases)}"
