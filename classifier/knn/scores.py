"""Scores: fixed formulas with a term for each feature, measured as more columns after the features' own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from classifier.kinds.base import NUMBER, Texts
from classifier.kinds.text import TEXT_WIDTH
from classifier.knn.arrays import frozen
from classifier.knn.kernels.ngrams import Known, hash_ngrams
from classifier.knn.kernels.sparse import Sparse, product, sparse_rows
from classifier.knn.kernels.terms import TermArrays, add_terms
from classifier.knn.ngrams import (
    ALL_ALIKE,
    TEXTS_AT_ONCE,
    TextsOf,
    known_ngrams,
    ngrams_of,
    no_texts,
    weighed,
)
from classifier.knn.samples import Samples
from classifier.knn.threads import in_chunks
from classifier.knn.words import shared_spans
from classifier.lazy import lazy

MAX_SCORES = 8
# Texts and vectors tell many labels apart, and need a score for each.
MAX_BLOCK_SCORES = 200
# A score is blank where the blank features hold more than this share of it: the rest would mislead.
MOST_MISSING = 0.5
GONE = -1


class Term(NamedTuple):
    """What one column or block adds to each score. Its mean is 0, so a blank or unlisted code adds nothing.

    A number's term runs straight from each point to the next, and is flat outside them. A block's is the sum
    of the amounts times a vector's coordinates or a text's weighed n-grams, less `centre`.
    """

    column: int  # a block's first; GONE if the feature has been removed
    nominal: bool
    points: np.ndarray  # ascending: numbers, nominal codes, a vector's coordinates from 0, or n-grams' keys
    amounts: np.ndarray  # [point, score]
    spreads: np.ndarray  # [score]: the term's standard deviation, where that of the score is 1
    centre: np.ndarray | None = None  # [score], for a block
    rarities: np.ndarray | None = None  # [point + 1], for a text; the last is that of any other n-gram

    @property
    def is_block(self) -> bool:
        return self.centre is not None

    @property
    def is_text(self) -> bool:
        return self.rarities is not None

    def at_points(self, kept: np.ndarray) -> "Term":
        rarities = None if self.rarities is None else self.rarities[np.append(kept, True)]
        return self._replace(points=self.points[kept], amounts=self.amounts[kept], rarities=rarities)

    def for_scores(self, kept: np.ndarray) -> "Term":
        centre = None if self.centre is None else self.centre[kept]
        amounts = self.amounts.compress(kept, axis=1)
        return self._replace(amounts=amounts, spreads=self.spreads[kept], centre=centre)


@dataclass(frozen=True, eq=False)
class Scores:
    """True if it has any term. Its length may still be 0, where the terms only hold texts' rarities."""

    terms: tuple[Term, ...] = ()
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # [score]
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # [score]: that it leans to
    # Where the label is a number: how much of it, or of its logarithm, one unit of the first score is.
    unit: float = 0.0
    logarithmic: bool = False

    def __len__(self) -> int:
        return len(self.weights)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __getstate__(self) -> dict[str, Any]:
        """The kernels' arrays would come back writable, and the kernels be compiled again for that."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @lazy
    def columns(self) -> np.ndarray:
        return np.array([term.column for term in self.terms], np.int64)

    @lazy
    def spreads(self) -> np.ndarray:
        """[term, score]"""
        return np.reshape([term.spreads for term in self.terms], (len(self.terms), len(self)))

    @lazy
    def _variance_shares(self) -> np.ndarray:
        """[term, score]: each term's variance, as a share of the score's or, if less, of all the terms'."""
        variances = self.spreads**2
        return variances / np.clip(variances.sum(axis=0), 1e-300, 1)

    @lazy
    def _arrays(self) -> TermArrays:
        places = [place for place, term in enumerate(self.terms) if not term.is_block]
        terms = [self.terms[place] for place in places]
        return TermArrays(
            frozen(places, np.int64),
            frozen(self.columns[places], np.int64),
            frozen([term.nominal for term in terms], np.bool_),
            frozen(np.cumsum([0, *(len(term.points) for term in terms)]), np.int64),
            frozen(np.concatenate([[], *(term.points for term in terms)]), np.float64),
            frozen(np.concatenate([np.empty((0, len(self))), *(term.amounts for term in terms)]), np.float64),
            frozen(self._variance_shares[places], np.float64),
        )

    @lazy
    def _blocks(self) -> dict[int, int]:
        """By column, the place of each block's term."""
        return {term.column: place for place, term in enumerate(self.terms) if term.is_block}

    @lazy
    def _known(self) -> dict[int, Known]:
        return {
            term.column: known_ngrams(term.points, term.rarities)
            for term in self.terms
            if term.rarities is not None
        }

    def of(self, values: np.ndarray, texts: Texts | None = None) -> np.ndarray:
        """The scores [row, score] of values [row, column]."""
        return self.extend(values, texts)[:, values.shape[1] :]

    def by_term(self, values: np.ndarray, texts: Texts | None = None) -> np.ndarray:
        """[row, term, score]"""
        return self._add_up(values, texts or {}, len(self.terms))[0]

    def extend(self, values: np.ndarray, texts: Texts | None = None) -> np.ndarray:
        """The features' values [row, column] with their texts' blocks filled in, and then the scores."""
        if not self and not texts:
            return values
        extended = np.empty((len(values), values.shape[1] + len(self)))
        extended[:, : values.shape[1]] = values
        sums, missing = self._add_up(values, texts or {}, 1, extended)
        extended[:, values.shape[1] :] = np.where(missing > MOST_MISSING, np.nan, sums[:, 0])
        return extended

    def _add_up(
        self, values: np.ndarray, texts: Texts, slots: int, to_fill: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums [row, slot, score], and the shares [row, score] of the variance that blanks hold."""
        sums, missing = np.zeros((len(values), slots, len(self))), np.zeros((len(values), len(self)))
        if self and not 0 <= self.columns.min() <= self.columns.max() < values.shape[1]:
            raise ValueError("the values lack a column that the scores need")
        if self._known.keys() - texts.keys() or any(len(each) != len(values) for each in texts.values()):
            raise ValueError("the texts of some rows are missing")
        if len(self):
            add_terms(self._arrays, frozen(values, np.float64), sums, missing)

        def add_blocks(start: int, stop: int) -> None:
            rows = slice(start, stop)
            for column in sorted(texts.keys() | self._blocks.keys()):
                if column in texts:
                    grams = ngrams_of(texts[column][rows])
                    given = weighed(grams, self._known.get(column, ALL_ALIKE))
                    if to_fill is not None:
                        hash_ngrams(grams, to_fill[rows], column)
                else:
                    width = len(self.terms[self._blocks[column]].points)
                    given = sparse_rows(values[rows, column : column + width])
                if len(self) and column in self._blocks:
                    self._add_block(self._blocks[column], given, sums[rows], missing[rows])

        if texts or self._blocks:
            in_chunks(add_blocks, len(values), TEXTS_AT_ONCE)
        return sums, missing

    def _add_block(self, place: int, given: Sparse, sums: np.ndarray, missing: np.ndarray) -> None:
        term, blank = self.terms[place], given.blank[:, None]
        sums[:, min(place, sums.shape[1] - 1)] += np.where(
            blank, 0, product(given, term.amounts) - term.centre
        )
        missing += blank * self._variance_shares[place]

    def extend_weights(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([weights, self.weights])

    def extend_types(self, types: np.ndarray) -> np.ndarray:
        return np.concatenate([types, np.full(len(self), NUMBER)]).astype(np.int8)

    def on(self, counted: np.ndarray) -> "Scores":
        """With only the terms of the `counted` columns, and the scores that can do without the others."""
        kept = (self.columns != GONE) & counted[self.columns]
        if kept.all():
            return self
        sound = (self._variance_shares[~kept].sum(axis=0) <= MOST_MISSING) & self.spreads[kept].any(axis=0)
        terms = tuple(
            term.for_scores(sound)
            for term, is_kept in zip(self.terms, kept, strict=True)
            if is_kept and (sound.any() or term.is_text)
        )
        if not terms:
            return NO_SCORES
        unit = self.unit if sound[:1].any() else 0.0
        return Scores(terms, self.weights[sound], self.labels[sound], unit, self.logarithmic)

    def moved(self, columns: Mapping[int, int]) -> "Scores":
        """With each term at another column. Those that `columns` lacks are GONE."""
        terms = tuple(term._replace(column=columns.get(term.column, GONE)) for term in self.terms)
        return replace(self, terms=terms) if terms else self

    def weighted(self, weights: np.ndarray) -> "Scores":
        return replace(self, weights=weights)

    def make_up(self, width: int) -> np.ndarray:
        """[column, score]: the share of each score that is owed to each of the features' columns."""
        shares = np.zeros((width, len(self)))
        shares[self.columns] = self.spreads / np.maximum(self.spreads.sum(axis=0), 1e-300)
        return shares


NO_SCORES = Scores()


def warm_up() -> None:
    """Compile the kernels of terms and texts, or load them from the cache."""
    one = np.ones(1)
    text = Term(0, False, np.ones(1, np.uint32), np.ones((1, 1)), one, one, np.ones(2))
    Scores((text,), one).of(np.zeros((1, TEXT_WIDTH)), {0: ["a"]})
    shared_spans("a", "a")


def rescored(samples: Samples, width: int, scores: Scores, texts: TextsOf = no_texts) -> Samples:
    """The samples with these scores after their first `width` columns, in place of whatever followed.

    Their texts are measured again, with the rarities that come with these scores.
    """
    if not scores and width == len(samples.types) and not texts(np.empty(0, np.int64)):
        return samples
    ids = samples.ids()
    values, labels = samples.take(ids)
    types = scores.extend_types(samples.types[:width])
    return Samples.from_arrays(scores.extend(values[:, :width], texts(ids)), labels, ids, types)
