"""Each sample is predicted from those that the split allows, by a tuning that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.means import MEAN
from classifier.knn.kernels.vote import OUTCOME
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.conformal import calibrate
from classifier.knn.quality.doubts import Review, review_settings
from classifier.knn.quality.folds import FoldChoice, TunedSettings, choices_by_fold
from classifier.knn.quality.intervals import calibrate_intervals
from classifier.knn.quality.number_doubts import review_numbers
from classifier.knn.quality.predictions import AnyPredictions, LabelPredictions, NumberPredictions
from classifier.knn.quality.predictor import Predictor
from classifier.knn.quality.tuning import KS, Progress
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split

MIN_ITEMS = 400
MAX_ITEMS = 50_000
MAX_GAPS = 3e10
RARE = 0.5  # of the commonest label's samples
MIN_RANKED = 10
MAX_RANKED_LABELS = 20
_ITEMS_AT_ONCE = 5000
_SEED = 1  # not tuning's, so that a large dataset is judged by other samples than it was tuned on


class _Records(NamedTuple):
    """Those of `Predictor.predict`, by examined sample."""

    chosen: np.recarray  # under what tuning chose without the sample's fold
    by_all: np.recarray  # the same, with related samples voting too
    by_variant: np.recarray  # [variant, sample], under the final candidate as learned without that fold
    calibrating: np.recarray  # the same for the present settings, under the split to calibrate by
    shares: np.ndarray  # [label asked for, sample], of the chosen vote


def evaluate(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray | None = None,
    *,
    scores: Scores = NO_SCORES,
    split: Split = ROWS,
    tuning: TunedSettings | None = None,
    texts: TextsOf = no_texts,
    progress: Progress = lambda share: None,
) -> AnyPredictions:
    """Needs two samples, which have the columns of the `scores`, and then their label if it has no rank.

    Settings, weights and scores from `tuning` are replaced by those of each sample's fold.
    """
    picked, ids = _examined(samples, len(weights), split)
    predictor = Predictor(samples, scores, label_rank, texts)
    truth, units = predictor.truth(ids), split.units(ids)
    ks = sorted({k for k in KS if k < len(samples)} | {settings.k})
    variants = [replace(settings, k=k) for k in ks]
    choices = choices_by_fold(ids, settings, weights, scores, tuning, split)
    cross_validate = partial(_cross_validate, predictor, ids, choices, settings, split, progress)

    if label_rank is None:
        means, by_all, by_k, _, _ = cross_validate(variants, MEAN)
        calibrated = calibrate_intervals(
            *(each[~np.isnan(means.value)] for each in (truth, means.value, means.spread, units))
        )
        number_review = review_numbers(samples, picked, settings, weights, scores, split, texts)
        common = ids, truth, units, means.value, by_all.value, ks, by_k
        return NumberPredictions(*common, means.spread, number_review, *(calibrated or (None, None)))

    # The vote that doubts go by comes of the same search, unless it must look ahead in time.
    reviewing, rare = review_settings(settings, samples), _rare_labels(truth)
    found = cross_validate(
        [*variants, reviewing], OUTCOME, rare, _folds_apart(samples, scores, split, tuning)
    )
    review = Review(ids, truth, found.by_variant[-1])
    if split.kind == "time":
        votes = predictor.predict(picked, [reviewing], weights, scores, split.both_ways()).records[0]
        review = Review(picked, predictor.truth(picked), votes)
    voted = found.calibrating.label >= 0
    own, squares = found.calibrating.own_share[voted], found.calibrating.squared_shares[voted]
    common = (
        ids,
        truth,
        units,
        found.chosen.label,
        found.by_all.label,
        ks,
        found.by_variant[:-1].view(np.recarray),
    )
    shares = dict(zip(rare, found.shares, strict=True))
    return LabelPredictions(*common, shares, review, calibrate(truth[voted], own, squares, units[voted]))


def _cross_validate(
    predictor: Predictor,
    ids: np.ndarray,
    choices: Iterator[tuple[np.ndarray, FoldChoice]],
    settings: Settings,
    split: Split,
    progress: Progress,
    variants: list[Settings],
    record: np.dtype,
    shares_of: Sequence[int] = (),
    calibrate_by: Split | None = None,
) -> _Records:
    """`settings` are the present ones, which are among the `variants`."""
    chosen, by_all, calibrating = np.recarray((3, len(ids)), record)
    by_variant, shares = np.recarray((len(variants), len(ids)), record), np.zeros((len(shares_of), len(ids)))
    done = 0
    for rows, choice in _in_batches(choices):
        predict, shared = partial(predictor.predict, ids[rows]), _measures_alike(choice, settings)
        own, final = (choice.weights, choice.scores), (choice.final_weights, choice.final_scores)
        found = predict([*(variants if shared else []), choice.settings], *own, split, shares_of)
        chosen[rows] = by_all[rows] = found.records[-1]
        shares[:, rows] = np.reshape(found.shares, (len(shares_of), len(rows)))
        if split.kind != "rows":
            by_all[rows] = predict([choice.settings], *own, ROWS).records[0]
        by_variant[:, rows] = found.records[:-1] if shared else predict(variants, *final, split).records
        if calibrate_by:
            calibrating[rows] = predict([settings], *final, calibrate_by).records[0]
        else:
            calibrating[rows] = by_variant[variants.index(settings), rows]
        done += len(rows)
        progress(done / len(ids))
    return _Records(chosen, by_all, by_variant, calibrating, shares)


def _folds_apart(
    samples: Samples, scores: Scores, split: Split, tuning: TunedSettings | None
) -> Split | None:
    """The split to calibrate by, if the scores have texts or vectors.

    Those fit their own samples so closely that a new item's voters agree more than a fold's, which include
    samples that the scores never saw. So only the samples that they were fitted to may vote.
    """
    fitted = len(scores) and any(term.is_block for term in scores.terms)
    if not (fitted and tuning and tuning.by_fold) or split.kind == "time":
        return None
    ids = samples.ids()
    folds = split.folds(ids, tuning.first_id, tuning.last_id, tuning.ids)
    return Split.of(ids, groups=folds) if folds.min() < folds.max() else None


def _examined(samples: Samples, width: int, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The ids of as many samples as there is time for, and of those among them that the split judges."""
    picked = samples.pick(int(np.clip(MAX_GAPS / (len(samples) * width), MIN_ITEMS, MAX_ITEMS)), _SEED)
    judged = split.judged(picked)
    return picked, picked[judged] if judged.any() else split.ids[split.judged(split.ids)][: len(picked)]


def _in_batches(parts: Iterator[tuple[np.ndarray, FoldChoice]]) -> Iterator[tuple[np.ndarray, FoldChoice]]:
    for rows, choice in parts:
        for start in range(0, len(rows), _ITEMS_AT_ONCE):
            yield rows[start : start + _ITEMS_AT_ONCE], choice


def _measures_alike(choice: FoldChoice, settings: Settings) -> bool:
    """Whether the fold chose the distance that won in the end, so that one search serves both."""
    same_kind = (choice.settings.metric, choice.settings.scaling) == (settings.metric, settings.scaling)
    same_scores = choice.scores.terms is choice.final_scores.terms and np.array_equal(
        choice.scores.weights, choice.final_scores.weights
    )
    return same_kind and same_scores and np.array_equal(choice.weights, choice.final_weights)


def _rare_labels(truth: np.ndarray) -> list[int]:
    counts = np.bincount(truth)
    rare = np.flatnonzero((counts >= MIN_RANKED) & (counts < RARE * counts.max()))
    return rare[np.argsort(-counts[rare], kind="stable")][:MAX_RANKED_LABELS].tolist()
