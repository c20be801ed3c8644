"""Scores for a number: one that adjusts the neighbours' labels, and a few that help to find the neighbours.

The neighbours already account for much of a label, so the adjusting score is fitted to what they leave: to
how each sample differs from the mean of its neighbours, in its label and in its features.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from classifier.kinds.base import NUMBER
from classifier.knn.answers import classify
from classifier.knn.estimates import ONE_LABEL
from classifier.knn.ngrams import TextsOf
from classifier.knn.quality.basis import Curves
from classifier.knn.quality.block_basis import with_rarities
from classifier.knn.quality.candidates import FAINT, Candidate
from classifier.knn.quality.learner import in_typical_errors, learn_weights
from classifier.knn.quality.ridge import PENALTIES, SHAPES, Fit, Lesson, fit_ridge, solve
from classifier.knn.quality.ridge import _each as each_of
from classifier.knn.quality.units import Units
from classifier.knn.samples import Samples
from classifier.knn.scores import GONE, Scores
from classifier.knn.settings import MAX_WEIGHT, MIN_WEIGHT, Settings
from classifier.knn.split import FOLDS, Split
from classifier.knn.threads import one_blas_thread

CURVES = Curves(pieces=16, run_on=0)
MEASURED_TERMS = 4  # the strongest features' terms are measured, besides the sum of all
NEGLIGIBLE_SHARE = 0.01  # of all the learned weights
NEIGHBOURS = 15
MAX_DIFFERENCES = 6000
# Least squares are reweighted this many times, which comes close to the least absolute error.
REWEIGHTINGS = 3
MIN_SKEW = 0.1  # how far the mean must lie above the median to try logarithms, in mean absolute deviations
_NO_RELATIONS = np.empty((0, 4), np.int32)


class Formula(NamedTuple):
    weights: np.ndarray  # of the features' columns
    scores: Scores


def with_adjustments(base: Candidate, fitter: "Fitter") -> list[Candidate]:
    """Candidates whose neighbours are adjusted. Empty if no score predicts the numbers."""
    numbers, found = fitter.numbers, []
    skewed = numbers.min() > 0 and in_typical_errors(numbers).mean() > MIN_SKEW
    for logarithmic in (True, False) if skewed else (False,):
        for formulas in fitter.formulas(base, logarithmic):
            *by_fold, (weights, scores) = formulas
            fold_weights, fold_scores = zip(*by_fold, strict=True)
            found.append(
                Candidate("manhattan", fitter.scaling, weights, fold_weights, base.votes, scores, fold_scores)
            )
    return found


def refitted(
    settings: Settings, weights: np.ndarray, scores: Scores, fitter: "Fitter"
) -> list[Scores] | None:
    """Scores like the given ones, made without each fold."""
    base = Candidate(settings.metric, settings.scaling, weights, (weights,) * FOLDS, scores=scores)
    if not len(scores):
        return [scores] * FOLDS
    kinds = fitter.formulas(base, scores.logarithmic and bool(fitter.numbers.min() > 0))
    return [each.scores for each in kinds[len(scores) == 1]] if kinds else None


class Fitter:
    def __init__(
        self,
        samples: Samples,
        numbers: np.ndarray,
        pool: Samples,
        split: Split,
        folds: np.ndarray,
        usable: np.ndarray,
        places: np.ndarray,
        texts: TextsOf,
    ):
        """`numbers` are the labels of `pool`, which is the part of `samples` to learn from."""
        self._ids, self._types, self._split, self._folds = pool.ids(), pool.types, split, folds
        self._values, self._texts = pool.take(self._ids)[0], texts(self._ids)
        self._units, self._usable, self._places = Units(samples, self._values, usable, places), usable, places
        self.numbers, self.scaling = numbers, self._units.scaling

    def formulas(self, base: Candidate, logarithmic: bool) -> list[list[Formula]]:
        """With scores measured and without: a formula made without each fold, and last one from all rows."""
        ids, split, folds = self._ids, self._split, self._folds
        targets = np.log(self.numbers) if logarithmic else self.numbers
        scale = float(targets.std()) or 1.0
        targets = (targets - targets.mean()) / scale
        *by_fold, weights = (self._revived(each, self._usable) for each in (*base.fold_weights, base.weights))
        lessons = [Lesson(split.training(ids, folds == at), folds == at, by_fold[at]) for at in range(FOLDS)]
        given = self._values, self._types, targets[:, None], lessons, weights, split.units(ids), self._texts
        with one_blas_thread():
            fits = fit_ridge(*given, CURVES)
            if not fits or not all(fit.estimates.any() for fit in fits):
                return []

            def made(most_terms: int | None) -> list[Formula]:
                own = each_of(lambda at: self._formula(fits[at], targets, logarithmic, most_terms), len(fits))
                return [
                    Formula(weights, with_rarities(replace(scores, unit=scores.unit * scale), base.scores))
                    for weights, scores in own
                ]

            return [made(MEASURED_TERMS), made(None)]

    def _formula(self, fit: Fit, targets: np.ndarray, logarithmic: bool, most_terms: int | None) -> Formula:
        """No score is measured if `most_terms` is None."""
        units, rows, design, overall = self._units, fit.rows, fit.basis.design, fit.coefficients
        # Texts and vectors keep their terms. Only the others are fitted again.
        of_blocks = (fit.estimates - design @ overall)[:, 0]
        coefficients, blends = self._measured(fit, most_terms)
        measured = design @ coefficients + of_blocks[:, None] * blends
        spreads = measured.std(axis=0)
        table = _Table(
            np.column_stack([units.scaled(self._values[rows]), measured / spreads]),
            np.append(self._types[units.varying], [NUMBER] * len(spreads)).astype(np.int8),
            np.append(units.places, units.places.max() + 1 + np.arange(len(spreads))),
            self._ids[rows],
            self._split.both_ways(),
        )
        learned = table.learn(targets[rows] - fit.estimates[:, 0])
        # An error in a logarithm costs more where the number is large. Counting that in full was unsteady.
        masses = np.sqrt(self.numbers[rows]) if logarithmic else np.ones(len(rows))
        by_column = np.zeros(len(self._types))
        by_column[units.varying] = learned[units.places]
        worth = by_column[fit.basis.columns] / by_column[units.varying].mean()
        items, differences = table.differences(learned, np.column_stack([design, targets[rows] - of_blocks]))
        checks = np.unique(self._split.units(table.ids[items]), return_inverse=True)[1] % FOLDS
        adjusting = _least_absolute(differences, masses[items], checks, worth, fit.basis.bends)
        adjustments = design @ adjusting + of_blocks
        learned = table.learn(targets[rows] - adjustments)

        of_features, of_scores = np.split(learned, [len(learned) - len(spreads)])
        kept = of_scores > NEGLIGIBLE_SHARE * learned.sum()
        unit = max(float(adjustments.std()), 1e-6)
        spreads, naming = np.append(unit, spreads[kept]), np.zeros(len(of_features), np.bool_)
        coefficients = np.column_stack([adjusting, coefficients[:, kept]]) / spreads
        terms = fit.terms(np.append(1, blends[kept])[None] / spreads, coefficients)
        shares = np.clip(of_scores[kept] / units.middle(of_features, naming), MIN_WEIGHT, MAX_WEIGHT)
        weights = np.array([0, *(float(f"{share:.3g}") for share in shares)])
        scores = Scores(terms, weights, np.full(len(weights), GONE), unit, logarithmic)
        in_scores = np.isin(self._places, self._places[scores.columns])
        return Formula(self._revived(units.weights(of_features, naming), in_scores), scores)

    def _measured(self, fit: Fit, most_terms: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients [column, score] of the whole fit and of its strongest terms, and 1 for the whole."""
        if most_terms is None:
            return np.empty((len(fit.coefficients), 0)), np.empty(0)
        parts = self._places[fit.basis.columns]
        terms = fit.coefficients * (parts[:, None] == np.unique(parts))
        spreads = (fit.basis.design @ terms).std(axis=0)
        strongest = np.argsort(-spreads, kind="stable")[: most_terms if len(spreads) > 1 else 0]
        strongest = strongest[spreads[strongest] > NEGLIGIBLE_SHARE * fit.estimates.std()]
        return np.hstack([fit.coefficients, terms[:, strongest]]), np.append(1, 0 * strongest)

    def _revived(self, weights: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """A feature of weight 0 would be ignored in the scores too."""
        return np.where(needed & (weights == 0), FAINT if self.scaling == "standard" else MIN_WEIGHT, weights)


@dataclass(frozen=True)
class _Table:
    """Rows in the learner's units."""

    values: np.ndarray
    types: np.ndarray
    places: np.ndarray
    ids: np.ndarray
    split: Split

    def learn(self, errors: np.ndarray) -> np.ndarray:
        """Weights [part] under which neighbours have like errors."""
        given = (
            self.values,
            in_typical_errors(errors),
            self.types,
            self.places,
            self.split.relations(self.ids),
        )
        return learn_weights(*given, balanced=False, seed=0)

    def differences(self, learned: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows that have neighbours, and their `columns` less the mean of their neighbours'."""
        settings, weights = Settings(1, "manhattan", "none"), learned[self.places]
        samples = Samples.from_arrays(self.values, 0 * self.ids, self.ids, self.types)
        items = self.ids.searchsorted(samples.pick(MAX_DIFFERENCES))
        count = int(np.clip(len(self.ids) // 4, 1, NEIGHBOURS))
        options = {"show": count, "leave_out": self.ids[items], "split": self.split}
        answers = classify(
            samples.indexed(settings, weights), self.values[items], settings, weights, ONE_LABEL, **options
        )
        ids, distances = answers.nearest()
        found = ids[:, 0] >= 0
        votes = np.nan_to_num(1 / np.maximum(distances[found], 1e-9))
        votes /= votes.sum(axis=1, keepdims=True)
        columns = np.ascontiguousarray(columns)
        differences = columns[items[found]]
        for rows, shares in zip(self.ids.searchsorted(ids[found]).T, votes.T, strict=True):
            differences -= shares[:, None] * columns[rows]
        return items[found], differences


def _least_absolute(
    table: np.ndarray, masses: np.ndarray, checks: np.ndarray, worth: np.ndarray, bends: np.ndarray
) -> np.ndarray:
    """Coefficients that give the table's last column from the others, shrunk as its `checks` call for."""
    design, targets = table[:, :-1], table[:, -1:]
    if not design.size or not checks.any():
        return np.zeros(design.shape[1])
    freedoms = [np.where(bends, bend, 1) * np.sqrt(even + (1 - even) * worth) for bend, even in SHAPES]
    pulls = masses
    for step in range(REWEIGHTINGS + 1):
        weighted = table * np.sqrt(pulls / pulls.mean())[:, None]
        if step in (0, REWEIGHTINGS):
            errors = np.zeros((len(freedoms), len(PENALTIES)))
            for check in np.unique(checks):
                held = checks == check
                solved = solve(weighted[~held, :-1], weighted[~held, -1:], freedoms)[..., 0]
                errors += abs(solved @ design[held].T - targets[held, 0]) @ masses[held]
            shape, penalty = np.unravel_index(errors.argmin(), errors.shape)
        coefficients = solve(weighted[:, :-1], weighted[:, -1:], [freedoms[shape]])[0, penalty, :, 0]
        misses = abs(design @ coefficients - targets[:, 0])
        pulls = masses / np.maximum(misses, max(np.median(misses), 0.01 * misses.mean(), 1e-12))
    return coefficients
