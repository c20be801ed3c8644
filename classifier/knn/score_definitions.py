"""Scores by name, as JSON: what the API shows, and what a copy or an export carries."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from classifier.errors import BadInput
from classifier.kinds.base import BLOCK_START, Kind
from classifier.kinds.layout import Layout
from classifier.knn.scores import GONE, MAX_BLOCK_SCORES, NO_SCORES, Scores, Term
from classifier.knn.settings import MAX_WEIGHT
from classifier.values import MAX_MAGNITUDE, quote

# The most that the term of one text or vector may hold. Fitting keeps within these.
MAX_NGRAMS = 100_000
MAX_AMOUNTS = 4_000_000

_Amount = Annotated[float, Meta(ge=-1e12, le=1e12)]


class BlockDefinition(Struct, omit_defaults=True):
    """The term of a text or vector. Each table is little-endian and compressed by zlib.

    `amounts` is float16 [n-gram or coordinate, score]. A text also has `ngrams`, the uint32 steps from each
    hash to the next, and float16 `rarities`, the last of which is that of any other n-gram.
    """

    centre: list[_Amount]
    amounts: bytes
    ngrams: bytes = b""
    rarities: bytes = b""

    @classmethod
    def of(cls, term: Term) -> "BlockDefinition | None":
        if term.centre is None:
            return None
        block = cls(term.centre.tolist(), _packed(term.amounts, "<f2"))
        if term.rarities is not None:
            block.ngrams = _packed(np.diff(term.points, prepend=0), "<u4")
            block.rarities = _packed(term.rarities, "<f2")
        return block

    def keys(self) -> np.ndarray:
        """Those of a text's n-grams."""
        return _unpacked(self.ngrams, "<u4").cumsum(dtype=np.uint32)

    def term(self, column: int, spreads: np.ndarray) -> Term:
        """Raises ValueError if the tables are damaged."""
        amounts, rarities = _unpacked(self.amounts, "<f2").astype(np.float32), None
        if self.ngrams:
            points, rarities = self.keys(), _unpacked(self.rarities, "<f2").astype(np.float32)
            if len(rarities) != len(points) + 1 or (rarities <= 0).any() or (points[1:] <= points[:-1]).any():
                raise ValueError("the n-grams are out of order, or lack rarities")
        else:
            points = np.arange(len(amounts) // max(len(spreads), 1))
        centre = np.reshape(self.centre, len(spreads))
        return Term(
            column, False, points, amounts.reshape(len(points), len(spreads)), spreads, centre, rarities
        )


def _packed(table: np.ndarray, dtype: str) -> bytes:
    return zlib.compress(table.astype(dtype).tobytes(), 3)


def _unpacked(packed: bytes, dtype: str) -> np.ndarray:
    reader = zlib.decompressobj()
    try:
        table = np.frombuffer(reader.decompress(packed, 4 * MAX_AMOUNTS), dtype)
    except zlib.error as error:
        raise ValueError("a table is damaged") from error
    if not reader.eof or not np.isfinite(table).all():
        raise ValueError("a table is cut short, too long or not finite")
    return table


class ScoreHeading(Struct):
    """`label` is the one that it leans to, or null if that has no samples any more or is a number."""

    name: str
    label: str | None
    weight: Annotated[float, Meta(ge=0, le=MAX_WEIGHT)]


class TermDefinition(Struct, omit_defaults=True):
    """What a feature adds to each score: `amounts` has a row for each of its `knots` or nominal `values`.

    A text or vector has a `block` in their place. `spreads` are the term's standard deviations. `column`
    counts within a feature that has several.
    """

    feature: str
    amounts: list[list[_Amount]]
    spreads: list[Annotated[float, Meta(ge=0, le=1e12)]]
    knots: list[Annotated[float, Meta(ge=-4 * MAX_MAGNITUDE, le=4 * MAX_MAGNITUDE)]] = []
    values: list[str] = []
    column: Annotated[int, Meta(ge=0)] = 0
    block: BlockDefinition | None = None


class ScoreSwitch(Struct):
    enabled: bool = True


class ScoresDefinition(ScoreSwitch):
    """While they are not `enabled`, the scores count in no answer, and tuning fits none.

    For a number label, `unit` is how much of it, or of its logarithm, one unit of the first score is.
    """

    scores: Annotated[list[ScoreHeading], Meta(max_length=MAX_BLOCK_SCORES)] = []
    terms: list[TermDefinition] = []
    unit: Annotated[float, Meta(ge=0, le=4 * MAX_MAGNITUDE)] = 0.0
    logarithmic: bool = False


def define_scores(
    scores: Scores, headings: list[ScoreHeading], names: Sequence[str], layout: Layout
) -> ScoresDefinition:
    terms = []
    for term in scores.terms:
        place, block = layout.places[term.column], BlockDefinition.of(term)
        defined = TermDefinition(names[place], [] if block else term.amounts.tolist(), term.spreads.tolist())
        defined.column, defined.block = term.column - int(layout.starts[place]), block
        if term.nominal:
            defined.values = [layout.kinds[place].vocabulary.texts[int(code)] for code in term.points]
        elif not block:
            defined.knots = term.points.tolist()
        terms.append(defined)
    return ScoresDefinition(True, headings, terms, scores.unit, scores.logarithmic)


def read_scores(
    definition: ScoresDefinition, names: Sequence[str], layout: Layout, label_code: Callable[[str], int]
) -> Scores:
    """From a checked definition, whether or not it is `enabled`."""
    places, terms = {name: place for place, name in enumerate(names)}, []
    for term in definition.terms:
        place, spreads = places[term.feature], np.array(term.spreads)
        column, kind = int(layout.starts[place]) + term.column, layout.kinds[place]
        amounts = np.reshape(term.amounts, (len(term.amounts), len(spreads)))
        if term.block:
            terms.append(term.block.term(column, spreads))
        elif kind.coded:
            codes = [kind.vocabulary.code(text) for text in term.values]
            terms.append(nominal_term(column, codes, amounts, spreads))
        else:
            terms.append(Term(column, False, np.array(term.knots), amounts, spreads))
    if not terms:
        return NO_SCORES
    labels = [GONE if each.label is None else label_code(each.label) for each in definition.scores]
    weights = np.array([each.weight for each in definition.scores])
    return Scores(tuple(terms), weights, np.array(labels, np.int64), definition.unit, definition.logarithmic)


def nominal_term(column: int, codes: list[int], amounts: np.ndarray, spreads: np.ndarray) -> Term:
    """Negative codes are of values that the dataset lacks, and are passed over."""
    points, places = np.unique(np.array(codes, np.float64), return_index=True)
    known = points >= 0
    return Term(column, True, points[known], amounts[places[known]], spreads)


def check_scores(definition: ScoresDefinition, kinds: Mapping[str, Kind]) -> None:
    """For a definition that comes from a file. `kinds` are those of its features, by name."""
    count = len(definition.scores)
    if count and not definition.terms:
        raise BadInput("its scores and their terms do not match")
    if len({(term.feature, term.column) for term in definition.terms}) < len(definition.terms):
        raise BadInput("its scores have two terms for one feature")
    for term in definition.terms:
        kind = kinds.get(term.feature)
        if not count and not (kind and kind.textual):
            raise BadInput("its scores and their terms do not match")
        if not (kind and term.column < kind.width and len(term.spreads) == count and _suits(term, kind)):
            raise BadInput(f"its scores' term for {quote(term.feature)} does not suit that feature")


def _suits(term: TermDefinition, kind: Kind) -> bool:
    if any(len(row) != len(term.spreads) for row in term.amounts):
        return False
    if term.block:
        try:
            read = term.block.term(term.column, np.array(term.spreads))
        except ValueError:
            return False
        whole = term.column == 0 and kind.types[0] == BLOCK_START
        return whole and read.is_text == kind.textual and (kind.textual or len(read.points) == kind.width)
    if kind.coded:
        return len(term.amounts) == len(term.values)
    ascending = all(low < high for low, high in pairwise(term.knots))
    return not kind.textual and ascending and 0 < len(term.amounts) == len(term.knots)
