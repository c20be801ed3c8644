"""Storing a dataset's scores, switching them off, and carrying them to another dataset."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from classifier.errors import BadInput
from classifier.knn.scores import GONE, MAX_SCORES, Scores, Term
from classifier.knn.settings import MAX_WEIGHT, MIN_WEIGHT
from classifier.models import Dataset
from classifier.models.datasets import Formula, new_stamp
from classifier.services.access import Actor
from classifier.services.inputs import flag_field, object_with
from classifier.services.store.changes import Edit, editing
from classifier.services.store.features import FeatureDefinition
from classifier.services.store.schema import Schema
from classifier.services.store.stored_scores import ScoreCodec, nominal_term
from classifier.services.store.stored_texts import load_labels, load_vocabularies
from classifier.values import MAX_MAGNITUDE, quote

_Amount = Annotated[float, Meta(ge=-1e12, le=1e12)]


class ScoreHeading(Struct):
    """`label` is the one that it leans to, or null if that has no samples any more."""

    name: str
    label: str | None
    weight: Annotated[float, Meta(ge=MIN_WEIGHT, le=MAX_WEIGHT)]


class TermDefinition(Struct, omit_defaults=True):
    """What a feature adds to each score: `amounts` has a row for each of its `knots` or nominal `values`.

    `spreads` are the term's standard deviations. `column` counts within a feature that has several.
    """

    feature: str
    amounts: list[list[_Amount]]
    spreads: list[Annotated[float, Meta(ge=0, le=1e12)]]
    knots: list[Annotated[float, Meta(ge=-4 * MAX_MAGNITUDE, le=4 * MAX_MAGNITUDE)]] = []
    values: list[str] = []
    column: Annotated[int, Meta(ge=0)] = 0


class ScoreSwitch(Struct):
    enabled: bool = True


class ScoresDefinition(ScoreSwitch):
    """While they are not `enabled`, the scores count in no answer, and tuning fits none."""

    scores: Annotated[list[ScoreHeading], Meta(max_length=MAX_SCORES)] = []
    terms: list[TermDefinition] = []


def set_scores(edit: Edit, by_slot: Scores) -> bool:
    """Whether that changed anything."""
    if not by_slot and not edit.dataset.scores_stamp:
        return False
    row = Formula.objects.get_or_create(dataset=edit.dataset)[0]
    if changed := bool(edit.set(row, scores=ScoreCodec(edit.dataset).encode(by_slot))):
        edit.set(edit.dataset, scores_stamp=new_stamp() if by_slot else "")
        edit.touch(None)
    return changed


def switch_scores(*, user: Actor, dataset: Dataset, data: object) -> None:
    """As one change that can be undone. `data` has the keys of ScoreSwitch."""
    with editing(user=user, dataset=dataset) as edit:
        given = object_with(data, ScoreSwitch, what="The request")
        enabled = flag_field(given.get("enabled", edit.dataset.use_scores), "enabled")
        if edit.set(edit.dataset, use_scores=enabled):
            edit.summary = f"Switched the scores {'on' if enabled else 'off'}"
            edit.touch(None if edit.dataset.scores_stamp else ())


def describe_scores(schema: Schema, code_counts: Mapping[int, np.ndarray] | None = None) -> ScoresDefinition:
    """Given the samples' `code_counts` by column, it leaves out the values that no sample has."""
    scores, terms = schema.fitted_scores, []
    for column, nominal, points, amounts, spreads in scores.terms:
        place = schema.layout.places[column]
        term = TermDefinition(schema.names[place], amounts.tolist(), spreads.tolist())
        term.column = column - int(schema.layout.starts[place])
        if nominal:
            texts, codes = schema.kinds[place].vocabulary.texts, points.astype(np.int64)
            used = range(len(texts)) if code_counts is None else np.flatnonzero(code_counts[column])
            shown = np.isin(codes, used)
            term.values, term.amounts = [texts[code] for code in codes[shown]], amounts[shown].tolist()
        else:
            term.knots = points.tolist()
        terms.append(term)
    headings = map(ScoreHeading, schema.score_names, schema.score_labels, scores.weights.tolist())
    return ScoresDefinition(schema.dataset.use_scores, list(headings), terms)


def check_scores(definition: ScoresDefinition, features: Iterable[FeatureDefinition]) -> None:
    """For a definition that comes from a file."""
    unused, count = {each.name: each.new_kind() for each in features}, len(definition.scores)
    if bool(count) != bool(definition.terms):
        raise BadInput("its scores and their terms do not match")
    if len({(term.feature, term.column) for term in definition.terms}) < len(definition.terms):
        raise BadInput("its scores have two terms for one feature")
    for term in definition.terms:
        kind = unused.get(term.feature)
        if not (
            kind
            and term.column < kind.width
            and (
                len(term.amounts) == len(term.values)
                if kind.coded
                else 0 < len(term.amounts) == len(term.knots)
            )
            and all(len(row) == count for row in (*term.amounts, term.spreads))
            and all(low < high for low, high in pairwise(term.knots))
        ):
            raise BadInput(f"its scores' term for {quote(term.feature)} does not suit that feature")


def restore_scores(edit: Edit, definition: ScoresDefinition) -> None:
    """Give a new dataset, whose samples are stored, the scores of the one that it was made from."""
    edit.set(edit.dataset, use_scores=definition.enabled)
    if not definition.scores:
        return
    features = {feature.name: feature for feature in edit.dataset.features.all()}
    vocabularies, terms = load_vocabularies(list(features.values()), {}), []
    for term in definition.terms:
        feature, spreads = features[term.feature], np.array(term.spreads)
        amounts = np.reshape(term.amounts, (-1, len(spreads)))
        if feature.coded:
            codes = [vocabularies[feature.pk].code(text) for text in term.values]
            terms.append(nominal_term(feature.slot, codes, amounts, spreads))
        else:
            terms.append(Term(feature.slot + term.column, False, np.array(term.knots), amounts, spreads))
    labels = load_labels(edit.dataset, None).kind
    codes = [GONE if each.label is None else labels.code(each.label) for each in definition.scores]
    set_scores(
        edit, Scores(tuple(terms), np.array([each.weight for each in definition.scores]), np.array(codes))
    )
