"""Scores for a number: one that adjusts the neighbours' labels, and a few that help to find the neighbours.

The neighbours already account for much of a label, so the adjusting score is fitted to what they leave: to
how each sample differs from the mean of its neighbours, in its label and in its features.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classifier.kinds.base import NUMBER
from classifier.knn.answers import classify
from classifier.knn.estimates import ONE_LABEL
from classifier.knn.filters import fewer_copies
from classifier.knn.quality.basis import Curves
from classifier.knn.quality.block_basis import with_rarities
from classifier.knn.quality.candidates import Candidate
from classifier.knn.quality.learner import MIN_STEPS, in_typical_errors, learn_weights
from classifier.knn.quality.least_absolute import least_absolute
from classifier.knn.quality.parallel import each_of
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.ridge import Fit
from classifier.knn.quality.units import Units, rounded_weights
from classifier.knn.samples import Samples
from classifier.knn.scores import GONE, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, Split
from classifier.knn.threads import one_blas_thread

CURVES = Curves(pieces=16, run_on=0)
MEASURED_TERMS = 4  # the strongest features' terms are measured, besides the sum of all
NEGLIGIBLE_SHARE = 0.01  # of all the learned weights
NEIGHBOURS = 15
MAX_DIFFERENCES = 6000
LOG_LEAD = 1.05  # Logarithms are kept unless their ridge fit has this many times the error.
MOST_WITHOUT_LOGS = 0.01  # A stray label of 0 or less is fitted as the least positive one.
_LEAST_SPREAD = 1e-6
MIN_SKEW = 0.1  # how far the mean must lie above the median to try logarithms, in mean absolute deviations


class Formula(NamedTuple):
    weights: np.ndarray  # of the features' columns
    scores: Scores


class _Overall(NamedTuple):
    """Ridge fits to the `targets`: one without each fold, and last one to all the rows."""

    fits: list[Fit]
    targets: np.ndarray  # the numbers or their logarithms, less `mean` and over `scale`
    mean: float
    scale: float
    logarithmic: bool


class NumberScores:
    """Fits them to a pool whose labels are numbers."""

    def __init__(self, pool: Pool, units: Units):
        assert pool.numbers is not None
        self._pool, self._units = pool, units
        self._numbers = numbers = pool.numbers
        self._has_logs = bool(np.mean(numbers <= 0) <= MOST_WITHOUT_LOGS)
        self._sizes = np.maximum(numbers, numbers.min(where=numbers > 0, initial=np.inf))

    def candidates(self, base: Candidate) -> list[Candidate]:
        """With scores measured, and with only the one that adjusts. Empty if no score predicts anything."""
        skewed = self._has_logs and in_typical_errors(self._numbers).mean() > MIN_SKEW
        forms = (True, False) if skewed else (False,)
        tried = [self._overall(base.weights, logarithmic) for logarithmic in forms]
        if not (fitted := [each for each in tried if each]):
            return []
        best = min(fitted, key=lambda each: self._error_of(each) * (1 if each.logarithmic else LOG_LEAD))
        found = []
        for measured in (True, False):
            weights, scores = zip(*self._formulas(best, base.scores[-1], measured), strict=True)
            found.append(Candidate("manhattan", self._units.scaling, base.votes, weights, scores))
        return found

    def refitted(self, weights: np.ndarray, scores: Scores) -> list[Scores] | None:
        """Scores like the given ones, made without each fold."""
        if not len(scores):
            return [scores] * FOLDS
        overall = self._overall([weights] * (FOLDS + 1), scores.logarithmic and self._has_logs)
        return overall and [each.scores for each in self._formulas(overall, scores, len(scores) > 1)]

    def _overall(self, weights: Sequence[np.ndarray], logarithmic: bool) -> _Overall | None:
        targets = np.log(self._sizes) if logarithmic else self._numbers
        mean, scale = float(targets.mean()), float(targets.std()) or 1.0
        targets = (targets - mean) / scale
        fits = self._pool.fit_ridge(targets[:, None], [self._units.revived(each) for each in weights], CURVES)
        if fits and all(fit.estimates.std() > _LEAST_SPREAD for fit in fits):
            return _Overall(fits, targets, mean, scale, logarithmic)
        return None

    def _error_of(self, overall: _Overall) -> float:
        """On rows that the fits did not see, in the label's own units."""
        error, lowest, highest = 0.0, overall.targets.min(), overall.targets.max()
        for fold, fit in enumerate(overall.fits[:FOLDS]):
            rows = np.flatnonzero(self._pool.folds == fold)[:MAX_DIFFERENCES]
            texts = {column: [each[row] for row in rows] for column, each in self._pool.texts.items()}
            terms = Scores(fit.terms(np.eye(1)), np.ones(1)).by_term(self._pool.values[rows], texts)
            found = np.clip(terms.sum(axis=(1, 2)) + overall.targets[fit.rows].mean(), lowest, highest)
            found = overall.mean + overall.scale * found
            error += abs((np.exp(found) if overall.logarithmic else found) - self._numbers[rows]).sum()
        return error

    def _formulas(self, overall: _Overall, rarities: Scores, measured: bool) -> list[Formula]:
        fits = overall.fits
        with one_blas_thread():
            made = each_of(lambda at: self._formula(fits[at], overall, measured), len(fits))
        return [Formula(weights, with_rarities(scores, rarities)) for weights, scores in made]

    def _formula(self, fit: Fit, overall: _Overall, measured: bool) -> Formula:
        units, design, targets = self._units, fit.basis.design, overall.targets[fit.rows]
        # Texts and vectors keep their terms. Only the others are fitted again.
        of_blocks = (fit.estimates - design @ fit.coefficients)[:, 0]
        coefficients, blends = self._measured(fit) if measured else (fit.coefficients[:, :0], np.empty(0))
        columns = design @ coefficients + of_blocks[:, None] * blends
        spreads = columns.std(axis=0)
        table = self._table(fit.rows, columns / spreads)
        learned = table.learn(targets - fit.estimates[:, 0])
        adjusting = self._adjusting(fit, table, learned, targets - of_blocks, overall.logarithmic)
        adjustments = design @ adjusting + of_blocks
        learned = table.learn(targets - adjustments)

        of_features, of_scores = np.split(learned, [len(learned) - len(spreads)])
        kept, naming = of_scores > NEGLIGIBLE_SHARE * learned.sum(), np.zeros(len(of_features), np.bool_)
        spreads = np.append(max(adjustments.std(), _LEAST_SPREAD), spreads[kept])
        coefficients = np.column_stack([adjusting, coefficients[:, kept]]) / spreads
        terms = fit.terms(np.append(1, blends[kept])[None] / spreads, coefficients)
        weights = np.append(0, rounded_weights(of_scores[kept] / units.middle(of_features, naming)))
        unit = float(spreads[0] * overall.scale)
        scores = Scores(terms, weights, np.full(len(weights), GONE), unit, overall.logarithmic)
        return Formula(units.revived(units.weights(of_features, naming), scores), scores)

    def _measured(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients [column, score] of the whole fit and of its strongest terms, and 1 for the whole."""
        parts = self._units.parts[fit.basis.columns]
        terms = fit.coefficients * (parts[:, None] == np.unique(parts))
        spreads = (fit.basis.design @ terms).std(axis=0)
        strongest = np.argsort(-spreads, kind="stable")[: MEASURED_TERMS if len(spreads) > 1 else 0]
        strongest = strongest[spreads[strongest] > NEGLIGIBLE_SHARE * fit.estimates.std()]
        return np.hstack([fit.coefficients, terms[:, strongest]]), np.append(1, 0 * strongest)

    def _table(self, rows: np.ndarray, scores: np.ndarray) -> "_Table":
        units, extra = self._units, np.arange(scores.shape[1])
        return _Table(
            np.column_stack([units.scaled(self._pool.values[rows]), scores]),
            np.append(self._pool.types[units.varying], np.full(len(extra), NUMBER)).astype(np.int8),
            np.append(units.places, units.places.max() + 1 + extra),
            self._pool.ids[rows],
            self._pool.split.both_ways(),
        )

    def _adjusting(
        self, fit: Fit, table: "_Table", learned: np.ndarray, targets: np.ndarray, logarithmic: bool
    ) -> np.ndarray:
        """Its coefficients, for the neighbours that the `learned` weights give."""
        rows, differences = table.differences(learned, np.column_stack([fit.basis.design, targets]))
        # An error in a logarithm costs more where the number is large. Counting that in full was unsteady.
        masses = np.sqrt(self._sizes[fit.rows[rows]]) if logarithmic else np.ones(len(rows))
        checks = np.unique(self._pool.split.units(table.ids[rows]), return_inverse=True)[1] % FOLDS
        weights = learned[self._units.places]
        worth = weights[np.flatnonzero(self._units.varying).searchsorted(fit.basis.columns)] / weights.mean()
        return least_absolute(differences, masses, checks, worth, fit.basis.bends)


@dataclass(frozen=True)
class _Table:
    """Rows in the learner's units."""

    values: np.ndarray
    types: np.ndarray
    places: np.ndarray
    ids: np.ndarray
    split: Split

    def learn(self, errors: np.ndarray) -> np.ndarray:
        """Weights [part] under which neighbours have like errors. It runs often, so it takes few steps."""
        given = self.values, in_typical_errors(errors), self.types, self.places
        return learn_weights(
            *given, self.split.relations(self.ids), balanced=False, seed=0, most_steps=MIN_STEPS
        )

    def differences(self, learned: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows that have neighbours, and their `columns` less the mean of their neighbours'."""
        settings, weights = Settings(1, "manhattan", "none"), learned[self.places]
        samples = Samples.from_arrays(self.values, 0 * self.ids, self.ids, self.types)
        items = self.ids.searchsorted(samples.pick(MAX_DIFFERENCES))
        count = int(np.clip(len(self.ids) // 4, 1, NEIGHBOURS))
        given = samples.indexed(settings, weights), self.values[items], settings, weights, ONE_LABEL
        where = fewer_copies(self.values[items], weights, count)
        answers = classify(*given, show=count, leave_out=self.ids[items], split=self.split, where=where)
        ids, distances = answers.nearest()
        found = ids[:, 0] >= 0
        votes = np.nan_to_num(1 / np.maximum(distances[found], 1e-9))
        votes /= votes.sum(axis=1, keepdims=True)
        columns = np.ascontiguousarray(columns)
        differences = columns[items[found]]
        for rows, shares in zip(self.ids.searchsorted(ids[found]).T, votes.T, strict=True):
            differences -= shares[:, None] * columns[rows]
        return items[found], differences
