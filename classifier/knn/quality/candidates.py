"""The ways of measuring distance that tuning tries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifier.kinds.base import NUMBER
from classifier.knn.kernels.nearest import GROUP
from classifier.knn.quality.block_basis import rarities_of, wide_blocks, with_rarities
from classifier.knn.quality.importance import typical_gaps
from classifier.knn.quality.informative import is_informative
from classifier.knn.quality.label_scores import fit_label_scores, with_total, without_idle
from classifier.knn.quality.learner import in_typical_errors, learn_weights
from classifier.knn.quality.parallel import each_of
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.similarity import pairs_within
from classifier.knn.quality.units import Units
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, first_of_group
from classifier.knn.threads import one_blas_thread

VOTES = ("uniform", "distance")
# Where texts and vectors make up most of a distance, a corrected sample must outvote the rest for its near
# copies. Their distances are so alike that only this vote lets it, and it is no less accurate there.
STEEP = ("steep",)
# The scores' part in a typical distance, against that of all the features.
STRENGTHS = (0.8, 4)
STEEP_STRENGTHS = (1.4, 0.7)  # Stronger scores would hide how near a near copy is.
# Scores gather texts by label, so a few voters nearly always agree, and no label could be ruled out by them.
STEEP_K = 31
MIN_COSINE_COLUMNS = 50  # such as spectra, whose overall level may mean nothing
_UNINFORMATIVE = 1e-4  # of the largest learned weight


@dataclass(frozen=True)
class Candidate:
    """`weights` and `scores` are those made without each fold, and last the final ones."""

    metric: str
    scaling: str
    votes: tuple[str, ...]
    weights: Sequence[np.ndarray]
    scores: Sequence[Scores]
    least_k: int = 1

    @property
    def settings(self) -> Settings:
        return Settings(metric=self.metric, scaling=self.scaling)


def candidates(pool: Pool, units: Units, *, balanced: bool, with_texts: bool) -> list[Candidate]:
    """The favourite is first. If `with_texts`, each has the rarities of the texts' n-grams as its scores."""
    split, numeric, texts = pool.split, pool.numbers is not None, pool.texts if with_texts else {}
    labels = pool.codes if pool.numbers is None else in_typical_errors(pool.numbers)
    rarities = rarities_of({column: own for column, own in texts.items() if units.usable[column]})
    values, relations = rarities.extend(pool.values, texts), split.both_ways().relations(pool.ids)
    subsets = [*pool.training, np.ones(len(labels), np.bool_)]
    with one_blas_thread():
        informative = _informative(values, labels, pool.types, units, relations, subsets)
        # Under a split by time, no fold learns from the latest samples.
        training = subsets if split.kind == "time" else pool.training
        learned = _learn(units.scaled(values), labels, pool.types, units, relations, training, balanced)
    # The mean of the folds' weights did better than weights learned from all the samples at once.
    learned = np.vstack([learned[:FOLDS], learned[-FOLDS:].mean(axis=0)])
    least = _UNINFORMATIVE * (learned * informative).max(axis=1, keepdims=True)
    learned = np.where(informative, learned, least)
    scores = [rarities.on(units.equal_weights(informative.max(axis=0)) > 0)] * len(subsets)
    naming = np.zeros(learned.shape[1], np.bool_)
    if split.groups is not None and not numeric:
        for column in np.flatnonzero(pool.samples.nominal & units.varying).tolist():
            naming[units.part_of(column)] = _names_groups(values[:, column], labels, relations[:, GROUP])

    def from_learned(metric: str, votes: tuple[str, ...]) -> Candidate:
        weights = [units.weights(row ** (0.5 if metric == "euclidean" else 1), naming) for row in learned]
        return Candidate(metric, units.scaling, votes, weights, scores)

    def plain(metric: str, scaling: str) -> Candidate:
        return Candidate(metric, scaling, VOTES, [units.equal_weights(row) for row in informative], scores)

    if naming.any():
        return [from_learned(metric, ("distance",)) for metric in ("manhattan", "euclidean")]
    if learned[-1, units.wide].sum() > learned[-1].sum() / 2:
        return [from_learned("euclidean", (*VOTES, *STEEP) if numeric else STEEP)]
    found = [from_learned("manhattan", VOTES), from_learned("euclidean", VOTES)]
    found += [plain("manhattan", "range"), plain("euclidean", "range"), plain("euclidean", "standard")]
    if (pool.types == NUMBER).all() and np.count_nonzero(units.varying) >= MIN_COSINE_COLUMNS:
        found.append(plain("cosine", "none"))
    return found


def _learn(
    scaled: np.ndarray,
    labels: np.ndarray,
    types: np.ndarray,
    units: Units,
    relations: np.ndarray,
    training: list[np.ndarray],
    balanced: bool,
) -> np.ndarray:
    """Weights [subset of the rows, part]."""
    parts = units.places.max() + 1

    def learn(fold: int) -> np.ndarray:
        rows = training[fold]
        if np.count_nonzero(rows) < 2 or parts < 2:
            return np.ones(parts)
        given = scaled[rows], labels[rows], types[units.varying], units.places
        return learn_weights(
            *given, relations[rows] if len(relations) else relations, balanced=balanced, seed=fold
        )

    return np.array(each_of(learn, len(training)))


def _informative(
    values: np.ndarray,
    labels: np.ndarray,
    types: np.ndarray,
    units: Units,
    relations: np.ndarray,
    subsets: list[np.ndarray],
) -> np.ndarray:
    """[subset, part]: all but the texts and vectors that say nothing, unless there is nothing else."""
    informative = np.ones((len(subsets), units.places.max() + 1), np.bool_)
    for block in wide_blocks(types):
        if units.varying[block.start] and informative.shape[1] > 1:
            informative[:, units.part_of(block.start)] = is_informative(
                values[:, block], labels, relations, subsets
            )
    return informative | ~informative.any(axis=1, keepdims=True)


def with_scores(base: Candidate, pool: Pool, units: Units, *, balanced: bool) -> list[Candidate]:
    """The favourite with scores added, at each strength. Empty if no score tells the labels apart."""
    if base.votes == ("distance",):
        return []  # A feature names the groups, and scores would outweigh it.
    fitted = fit_label_scores(pool, [units.revived(each) for each in base.weights], balanced=balanced)
    if not fitted or not fitted[-1]:
        return []
    fitted = [without_idle(scores, own == 0) for scores, own in zip(fitted, base.weights, strict=True)]
    weights = list(map(units.revived, base.weights, fitted))
    width, wide = len(pool.types), [block.start for block in wide_blocks(pool.types)]
    is_steep = base.votes == STEEP or fitted[-1].make_up(width)[wide].sum(axis=0) @ fitted[-1].weights > 0.5
    votes, least_k = (STEEP, min(STEEP_K, len(pool.ids) // 20)) if is_steep else (base.votes, 1)
    rarities = base.scores[-1]
    fitted = [with_rarities(scores, rarities) if scores else rarities for scores in fitted]
    gaps = base.weights * typical_gaps(pool.samples, base.settings, np.ones(width), np.arange(width))
    totals = np.array(
        [_total_to_match(scores, own, base.metric) for scores, own in zip(fitted, gaps, strict=True)]
    )
    return [
        Candidate(
            base.metric, base.scaling, votes, weights, [*map(with_total, fitted, strength * totals)], least_k
        )
        for strength in (STEEP_STRENGTHS if is_steep else STRENGTHS)
    ]


def _total_to_match(scores: Scores, gaps: np.ndarray, metric: str) -> float:
    """The sum of the scores' weights at which they part two samples about as far as these gaps do."""
    if metric == "manhattan" or not len(scores):
        return float(gaps.sum())
    return float(np.linalg.norm(gaps) * scores.weights.sum() / (np.sqrt(2) * np.linalg.norm(scores.weights)))


def _names_groups(codes: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a nominal column tells a sample's group, and with it the label.

    Such a feature is of no use for a new group, and the best there is for one that comes back. With a large
    weight and a vote by distance, it decides for a known value and leaves a new one to the other features.
    """
    first, second = pairs_within(first_of_group(codes))
    same = (groups[first] == groups[second]) & (labels[first] == labels[second])
    return len(first) >= len(codes) / 4 and bool(same.mean() > 0.9)
