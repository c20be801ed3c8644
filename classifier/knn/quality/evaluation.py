"""Leave-one-out: each sample is classified by the others, on the engine's own search and vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.quality.conformal import Calibration, calibrate
from classifier.knn.quality.folds import TunedSettings, folds_of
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
    reviewed: np.ndarray  # the label that a plain vote of `review_settings` gives
    review_share: np.ndarray  # the share of that vote which the sample's own label gets
    review_unity: np.ndarray  # its squared shares summed: 1 if it is unanimous
    ks: list[int]
    answered_by_k: np.ndarray  # [k, sample]
    calibration: Calibration | None


@dataclass(frozen=True)
class _Part:
    """Some samples, the settings and weights that score them, and the weights for everything else."""

    rows: np.ndarray
    scoring_settings: Settings
    scoring_weights: np.ndarray
    weights: np.ndarray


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
    labels = np.empty((len(variants) + 1, len(ids)), np.int32)
    own_share, squared_shares = np.empty((2, 2, len(ids)))
    done = 0
    for part in _parts(ids, settings, weights, tuning):
        scoring = part.scoring_settings
        same_measure = (scoring.metric, scoring.scaling) == (settings.metric, settings.scaling)
        one_search = same_measure and np.array_equal(part.scoring_weights, part.weights)
        asked = [*variants, scoring if one_search else settings]
        for start in range(0, len(part.rows), _ITEMS_AT_ONCE):
            rows = part.rows[start : start + _ITEMS_AT_ONCE]
            items, left_out = values[rows], ids[rows]
            ballots = classify_variants(samples, items, asked, part.weights, label_rank, leave_out=left_out)
            labels[:, rows] = ballots.labels
            own_share[:, rows], squared_shares[:, rows] = ballots.own_share[:2], ballots.squared_shares[:2]
            if not one_search:
                labels[-1, rows] = classify_variants(
                    samples, items, [scoring], part.scoring_weights, label_rank, leave_out=left_out
                ).labels[0]
            done += len(rows)
            progress(done / len(ids))
    voted = labels[0] >= 0
    calibration = calibrate(truth[voted], own_share[0, voted], squared_shares[0, voted])
    return Predictions(
        ids, truth, labels[-1], labels[1], own_share[1], squared_shares[1], ks, labels[2:-1], calibration
    )


def _parts(
    ids: np.ndarray, settings: Settings, weights: np.ndarray, tuning: TunedSettings | None
) -> Iterator[_Part]:
    if tuning is None or not tuning.by_fold:
        yield _Part(np.arange(len(ids)), settings, weights, weights)
        return
    yield _Part(np.flatnonzero(ids > tuning.last_id), settings, weights, weights)
    folds, as_tuned = folds_of(ids, tuning.first_id), weights == tuning.weights
    for fold, choice in enumerate(tuning.by_fold):
        rows = np.flatnonzero((folds == fold) & (ids <= tuning.last_id))
        unseen = np.where(as_tuned, choice.final_weights, weights)
        if as_tuned.all() and settings == tuning.settings:
            yield _Part(rows, choice.settings, choice.weights, unseen)
        else:
            yield _Part(rows, settings, unseen, unseen)
