"""A dataset's scores as they are shown to others."""

from classifier.services.arrays import snapshots
from classifier.services.store.schema import Schema
from classifier.services.store.scores import ScoresDefinition, describe_scores


def shown_scores(schema: Schema) -> ScoresDefinition:
    """Without the nominal values that only deleted samples had. Call it in the read that gave the schema."""
    columns = [term.column for term in schema.fitted_scores.terms if term.nominal]
    counts = {column: snapshots.current(schema.dataset).samples.code_counts(column) for column in columns}
    return describe_scores(schema, counts)
