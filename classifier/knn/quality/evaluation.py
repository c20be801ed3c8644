"""Leave-one-out: each sample is classified by the others, on the engine's own search and vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.kernels.vote import OUTCOME
from classifier.knn.quality.conformal import Calibration, calibrate
from classifier.knn.quality.folds import FoldChoice, TunedSettings, folds_of
from classifier.knn.quality.tuning import KS, Progress
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

MIN_ITEMS = 400
MAX_ITEMS = 50_000
MAX_GAPS = 3e10
MAX_REVIEW_K = 25
_ITEMS_AT_ONCE = 5000
_SEED = 1  # not tuning's, so that a large dataset is judged by other samples than it was tuned on


@dataclass(frozen=True)
class Predictions:
    """Arrays by examined sample. A label of -1 means that the sample has no value to go on."""

    ids: np.ndarray
    truth: np.ndarray
    answered: np.ndarray
    review: np.recarray  # the OUTCOME of a plain vote under `review_settings`
    ks: list[int]
    answered_by_k: np.ndarray  # [k, sample]
    calibration: Calibration | None


def review_settings(settings: Settings, samples: Samples) -> Settings:
    """Doubts need a steadier vote than a tuned k of 1 or 2 gives, yet one that a label's samples can win."""
    per_label = len(samples) / np.count_nonzero(samples.label_counts)
    k = min(MAX_REVIEW_K, round(per_label**0.5))
    return replace(settings, k=k, vote="uniform", balanced=False)


def evaluate(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray,
    *,
    tuning: TunedSettings | None = None,
    progress: Progress = lambda share: None,
) -> Predictions:
    """Needs two samples. Settings and weights from `tuning` are replaced by those of each sample's fold."""
    ids = samples.pick(int(np.clip(MAX_GAPS / (len(samples) * len(weights)), MIN_ITEMS, MAX_ITEMS)), _SEED)
    values, truth = samples.take(ids)
    ks = sorted({k for k in KS if k < len(samples)} | {settings.k})
    variants = [settings, review_settings(settings, samples), *(replace(settings, k=k) for k in ks)]
    votes = np.recarray((len(variants), len(ids)), OUTCOME)
    answered, done = np.empty(len(ids), np.int32), 0
    for part, choice in _parts(ids, settings, weights, tuning):
        measure = (choice.settings.metric, choice.settings.scaling)
        one_search = measure == (settings.metric, settings.scaling)
        one_search &= np.array_equal(choice.weights, choice.final_weights)
        for start in range(0, len(part), _ITEMS_AT_ONCE):
            rows = part[start : start + _ITEMS_AT_ONCE]
            vote = partial(
                classify_variants, samples, values[rows], label_rank=label_rank, leave_out=ids[rows]
            )
            found = vote([*variants, choice.settings] if one_search else variants, choice.final_weights)
            votes[:, rows] = found[: len(variants)]
            answered[rows] = (found if one_search else vote([choice.settings], choice.weights)).label[-1]
            done += len(rows)
            progress(done / len(ids))
    voted = votes.label[0] >= 0
    calibration = calibrate(truth[voted], votes.own_share[0, voted], votes.squared_shares[0, voted])
    return Predictions(ids, truth, answered, votes[1], ks, votes.label[2:], calibration)


def _parts(
    ids: np.ndarray, settings: Settings, weights: np.ndarray, tuning: TunedSettings | None
) -> Iterator[tuple[np.ndarray, FoldChoice]]:
    """Places in `ids`, with the settings and weights that those samples had no part in choosing."""
    if tuning is None or not tuning.by_fold:
        yield np.arange(len(ids)), FoldChoice(settings, weights, weights)
        return
    yield np.flatnonzero(ids > tuning.last_id), FoldChoice(settings, weights, weights)
    folds, as_tuned = folds_of(ids, tuning.first_id), weights == tuning.weights
    untouched = as_tuned.all() and settings == tuning.settings
    for fold, choice in enumerate(tuning.by_fold):
        unseen = np.where(as_tuned, choice.final_weights, weights)
        rows = np.flatnonzero((folds == fold) & (ids <= tuning.last_id))
        yield rows, choice if untouched else FoldChoice(settings, unseen, unseen)
