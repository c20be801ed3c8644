"""The colour and shape that stand for a label, the same on every page and in every plot."""

from typing import NamedTuple

from classifier.services.schema import Schema

# The stylesheet has this many colours, and as many shapes.
KINDS = 10


class Mark(NamedTuple):
    colour: int
    shape: int


def marks_of(schema: Schema) -> dict[str, Mark]:
    """By text. Going by age, a new label changes no other's mark. The first hundred all differ."""
    texts = [label.text for label in schema.labels if label.sample_count]
    return {text: Mark(place % KINDS, (place + place // KINDS) % KINDS) for place, text in enumerate(texts)}
