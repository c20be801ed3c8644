"""The colour and shape that stand for a label, the same on every page and in every plot."""

from classifier.services.store.schema import Schema

# The stylesheet has this many colours, and as many shapes.
_KINDS = 10


def marks_of(schema: Schema) -> dict[str, str]:
    """The stylesheet's classes, by label. The first hundred all differ, and a new label changes no other."""
    texts = [label.text for label in schema.labels if label.sample_count]
    return {text: f"colour-{n % _KINDS} shape-{(n + n // _KINDS) % _KINDS}" for n, text in enumerate(texts)}
