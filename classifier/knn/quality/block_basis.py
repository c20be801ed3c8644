"""What a text or a vector brings to a score: a column for each n-gram or coordinate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classifier.kinds.base import BLOCK_REST, BLOCK_START, Texts
from classifier.knn.kernels.sparse import Sparse, product, transposed_product
from classifier.knn.ngrams import known_ngrams, ngrams_of, weighed
from classifier.knn.score_definitions import MAX_AMOUNTS, MAX_NGRAMS
from classifier.knn.scores import NO_SCORES, Scores, Term

MAX_ENTRIES = 12_000_000  # of the rows that one fit reads
MAX_PRODUCTS = 300_000_000  # entries times targets
_PROBED = 200
_LEVELS = 128  # Amounts are rounded to this many on each side of 0, so that they compress well.


def wide_blocks(types: np.ndarray) -> list[range]:
    """The columns of each text and vector. A block of two is a circle, and is fitted as two numbers."""
    starts = np.append(np.flatnonzero(types != BLOCK_REST), len(types))
    wide = np.flatnonzero((types[starts[:-1]] == BLOCK_START) & (np.diff(starts) > 2))
    return [range(starts[at], starts[at + 1]) for at in wide]


def affordable_rows(blocks: Sequence[range], texts: Texts, targets: int = 1) -> int:
    entries = 1.0
    for block in blocks:
        if own := texts.get(block.start):
            probed = own[:: len(own) // _PROBED + 1]
            entries += len(ngrams_of(probed).keys) / len(probed)
        else:
            entries += len(block) / 2  # Dense products are quicker, and need no keys.
    return max(int(min(MAX_ENTRIES, MAX_PRODUCTS / targets) / entries), 30)


def rarities_of(texts: Texts) -> Scores:
    """With no score. No label plays a part, so they serve every fold."""
    terms = []
    for column, own in texts.items():
        every = len(own) // affordable_rows([range(column, column)], texts) + 1
        keys, rarities = _rarities(ngrams_of(own[::every]), MAX_NGRAMS)
        terms.append(Term(column, False, keys, np.empty((len(keys), 0)), np.empty(0), np.empty(0), rarities))
    return Scores(tuple(terms)) if terms else NO_SCORES


def _rarities(grams: Sparse, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest keys, and the rarities of those and of any other. None is of a single text.

    A rarity is the root of the inverse document frequency. Without the root, one new word parts near copies.
    """
    keys, counts = np.unique(grams.keys, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:most]
    kept = np.sort(commonest[counts[commonest] > 1])
    shares = (np.append(counts[kept], 1) + 1) / (max(int(np.sum(~grams.blank)), 1) + 1)
    return keys[kept], (np.sqrt(1 - np.log(shares)) * 32).round().astype(np.float32) / 32


class BlockBasis:
    """Made from the rows that are learned from, over which each column has a mean of 0. A blank is all 0."""

    def __init__(self, block: range, values: np.ndarray, texts: Texts, rows: np.ndarray, targets: int):
        self._block, self._values, self._texts = block, values, texts.get(block.start)
        self._points, self._rarities = np.arange(len(block)), None
        if self._texts is not None:
            grams = ngrams_of([self._texts[row] for row in rows])
            self._points, self._rarities = _rarities(grams, min(MAX_NGRAMS, MAX_AMOUNTS // targets))
        self._rows = own, given = self.read(rows)
        self._mean = self._sums(own, given / max(given.sum(), 1))
        # Ridge penalties then mean the same for any embedding, however narrow a cone it fills.
        spread = (
            1 if isinstance(own, Sparse) else np.var(own[given[:, 0] > 0] if given.any() else own, 0).sum()
        )
        self.scale = float(1 / spread) if spread > 1e-12 else 0.0

    def read(self, rows: np.ndarray) -> tuple[Sparse | np.ndarray, np.ndarray]:
        """These rows' entries, and [row, 1] whether each is given."""
        if self._texts is None or self._rarities is None:
            own = self._values[rows, self._block.start : self._block.stop].astype(np.float32)
            return np.nan_to_num(own), np.isfinite(own[:, :1]).astype(np.float32)
        grams = ngrams_of([self._texts[row] for row in rows])
        given = (~grams.blank[:, None]).astype(np.float32)
        return weighed(grams, known_ngrams(self._points, self._rarities)), given

    def times(
        self, coefficients: np.ndarray, rows: tuple[Sparse | np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """`design @ coefficients`, for its own rows or for some that it has `read`."""
        (own, given), coefficients = rows or self._rows, coefficients.astype(np.float32, copy=False)
        sums = product(own, coefficients) if isinstance(own, Sparse) else own @ coefficients
        return sums - given * (self._mean.T @ coefficients)

    def transposed_times(self, by_row: np.ndarray) -> np.ndarray:
        """`design.T @ by_row`"""
        own, given = self._rows
        return self._sums(own, by_row - given * (given.T @ by_row) / max(given.sum(), 1))

    def _sums(self, own: Sparse | np.ndarray, by_row: np.ndarray) -> np.ndarray:
        return (
            transposed_product(own, by_row, len(self._points)) if isinstance(own, Sparse) else own.T @ by_row
        )

    def term(self, coefficients: np.ndarray) -> Term:
        """That of the scores `design @ coefficients`, with amounts that 16 bits hold exactly."""
        largest = np.clip(abs(coefficients).max(axis=0, initial=0), 2**-15, 2**15)
        steps = 2 ** np.ceil(np.log2(largest / _LEVELS))
        amounts = np.ascontiguousarray(
            (coefficients / steps).round().clip(-_LEVELS, _LEVELS) * steps + 0, np.float32
        )
        spreads = self.times(amounts).std(axis=0, dtype=np.float64).round(6)
        centre = (self._mean[:, 0] @ amounts).astype(np.float64).round(6)
        return Term(self._block.start, False, self._points, amounts, spreads, centre, self._rarities)


def with_rarities(scores: Scores, rarities: Scores) -> Scores:
    """With a term that adds nothing for each text that has no part in the scores."""
    nothing = np.zeros(len(scores))
    idle = tuple(
        term._replace(
            amounts=np.zeros((len(term.points), len(scores)), np.float32), spreads=nothing, centre=nothing
        )
        for term in rarities.terms
        if term.column not in scores.columns
    )
    return replace(scores, terms=(*scores.terms, *idle)) if idle else scores
