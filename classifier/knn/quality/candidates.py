"""The ways of measuring distance that tuning tries."""

from dataclasses import dataclass

import numpy as np

from classifier.kinds.base import NUMBER
from classifier.knn.kernels.nearest import GROUP
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.block_basis import rarities_of, wide_blocks, with_rarities
from classifier.knn.quality.importance import typical_gaps
from classifier.knn.quality.label_scores import fit_label_scores, with_total, without_idle
from classifier.knn.quality.learner import learn_weights
from classifier.knn.quality.similarity import pairs_within
from classifier.knn.quality.telling import tells
from classifier.knn.quality.units import Units
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import MIN_WEIGHT, Settings
from classifier.knn.split import FOLDS, Split, first_of_group
from classifier.knn.threads import in_chunks, one_blas_thread

VOTES = ("uniform", "distance")
# Where texts and vectors make up most of a distance, a corrected sample must outvote the rest for its near
# copies. Their distances are so alike that only this vote lets it, and it is no less accurate there.
STEEP = ("steep",)
# The scores' part in a typical distance, against that of all the features.
STRENGTHS = (0.8, 4)
STEEP_STRENGTHS = (1.4, 0.7)  # Stronger scores would hide how near a near copy is.
# Scores gather texts by label, so a few voters nearly always agree, and no label could be ruled out by them.
STEEP_K = 31
# The weight of a feature that is of use only in the scores. At 0 it would be ignored there too.
FAINT = 0.001
MIN_COSINE_COLUMNS = 50  # such as spectra, whose overall level may mean nothing
_UNTELLING = 1e-4  # of the largest learned weight


@dataclass(frozen=True)
class Candidate:
    metric: str
    scaling: str
    weights: np.ndarray
    fold_weights: tuple[np.ndarray, ...]  # each made without that fold
    votes: tuple[str, ...] = VOTES
    scores: Scores = NO_SCORES
    fold_scores: tuple[Scores, ...] = (NO_SCORES,) * FOLDS
    least_k: int = 1


def candidates(
    samples: Samples,
    pool: Samples,
    split: Split,
    folds: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    *,
    balanced: bool,
    texts: TextsOf = no_texts,
    labels: np.ndarray | None = None,
) -> list[Candidate]:
    """The favourite is first. `pool` is the part of `samples` to learn from.

    `labels` are the pool's numbers, where the label is one. Given `texts`, each candidate has their rarities.
    """
    ids = pool.ids()
    (values, codes), own_texts = pool.take(ids), texts(ids)
    labels = codes if labels is None else labels
    rarities = rarities_of({column: own for column, own in own_texts.items() if usable[column]})
    values = rarities.extend(values, own_texts)
    units, relations = Units(samples, values, usable, places), split.both_ways().relations(ids)
    training = [split.training(ids, folds == fold) for fold in range(FOLDS)]
    with one_blas_thread():
        telling = _telling(
            values, labels, pool.types, units, relations, [np.ones(len(ids), np.bool_), *training]
        )
        if split.kind == "time":
            training.append(np.ones(len(ids), np.bool_))  # No fold learns from the latest samples.
        learned = _learn(units.scaled(values), labels, pool.types, units, relations, training, balanced)
    # The mean of the folds' weights did better than weights learned from all the samples at once.
    learned = np.vstack([learned[-FOLDS:].mean(axis=0), learned[:FOLDS]])
    learned = np.where(telling, learned, _UNTELLING * (learned * telling).max(axis=1, keepdims=True))
    rarities = rarities.on(units.equal_weights(telling.max(axis=0)) > 0)
    naming = np.zeros(learned.shape[1], np.bool_)
    if split.groups is not None and labels is codes:
        for column in np.flatnonzero(pool.nominal & units.varying).tolist():
            naming[units.part_of(column)] = _names_groups(values[:, column], labels, relations[:, GROUP])

    def candidate(metric: str, scaling: str, rows: list[np.ndarray], votes: tuple[str, ...]) -> Candidate:
        return Candidate(metric, scaling, rows[0], tuple(rows[1:]), votes, rarities, (rarities,) * FOLDS)

    def from_learned(metric: str, votes: tuple[str, ...]) -> Candidate:
        rows = [units.weights(row ** (0.5 if metric == "euclidean" else 1), naming) for row in learned]
        return candidate(metric, units.scaling, rows, votes)

    def plain(metric: str, scaling: str) -> Candidate:
        return candidate(metric, scaling, [units.equal_weights(row) for row in telling], VOTES)

    if naming.any():
        return [from_learned(metric, ("distance",)) for metric in ("manhattan", "euclidean")]
    if learned[0, units.wide].sum() > learned[0].sum() / 2:
        return [from_learned("euclidean", STEEP if labels is codes else (*VOTES, *STEEP))]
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
    learned = np.ones((len(training), units.places.max() + 1))

    def learn(start: int, stop: int) -> None:
        for fold, rows in enumerate(training[start:stop], start):
            if np.count_nonzero(rows) > 1 and learned.shape[1] > 1:
                related = relations[rows] if len(relations) else relations
                given = scaled[rows], labels[rows], types[units.varying], units.places, related
                learned[fold] = learn_weights(*given, balanced=balanced, seed=fold)

    in_chunks(learn, len(training), 1)
    return learned


def _telling(
    values: np.ndarray,
    labels: np.ndarray,
    types: np.ndarray,
    units: Units,
    relations: np.ndarray,
    subsets: list[np.ndarray],
) -> np.ndarray:
    """[subset, part]: all but the texts and vectors that say nothing, unless there is nothing else."""
    telling = np.ones((len(subsets), units.places.max() + 1), np.bool_)
    for block in wide_blocks(types):
        if units.varying[block.start] and telling.shape[1] > 1:
            telling[:, units.part_of(block.start)] = tells(values[:, block], labels, relations, subsets)
    return telling | ~telling.any(axis=1, keepdims=True)


def with_scores(
    base: Candidate,
    pool: Samples,
    split: Split,
    folds: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    *,
    balanced: bool,
    texts: TextsOf = no_texts,
) -> list[Candidate]:
    """The favourite with scores added, at each strength. Empty if no score tells the labels apart."""
    if base.votes == ("distance",):
        return []  # A feature names the groups, and scores would outweigh it.
    learned, faint = [*base.fold_weights, base.weights], FAINT if base.scaling == "standard" else MIN_WEIGHT
    revived = [np.where(usable & (each == 0), faint, each) for each in learned]
    plain, settings = np.ones(len(usable)), Settings(metric=base.metric, scaling=base.scaling)
    gaps = learned * typical_gaps(pool, settings, plain, np.arange(len(usable)))
    fitted = fit_label_scores(pool, split, folds, revived, balanced=balanced, texts=texts)
    if not fitted or not fitted[-1]:
        return []
    fitted = [without_idle(scores, own == 0) for scores, own in zip(fitted, learned, strict=True)]
    *fold_weights, weights = (
        np.where(np.isin(places, places[scores.columns]), raised, own)
        for scores, raised, own in zip(fitted, revived, learned, strict=True)
    )
    wide = [block.start for block in wide_blocks(pool.types)]
    is_steep = (
        base.votes == STEEP or fitted[-1].make_up(len(usable))[wide].sum(axis=0) @ fitted[-1].weights > 0.5
    )
    fitted = [with_rarities(scores, base.scores) if scores else base.scores for scores in fitted]
    totals = np.array(
        [_total_to_match(scores, own, base.metric) for scores, own in zip(fitted, gaps, strict=True)]
    )

    def at(strength: float) -> Candidate:
        *by_fold, final = map(with_total, fitted, strength * totals)
        votes = STEEP if is_steep else base.votes
        least_k = min(STEEP_K, len(pool) // 20) if is_steep else 1
        return Candidate(
            base.metric, base.scaling, weights, tuple(fold_weights), votes, final, tuple(by_fold), least_k
        )

    return [at(strength) for strength in (STEEP_STRENGTHS if is_steep else STRENGTHS)]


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
