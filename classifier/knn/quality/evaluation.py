"""Each sample is classified by those that the split allows, on the engine's own search and vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from classifier.knn.kernels.vote import OUTCOME, Results
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.conformal import Calibration, calibrate
from classifier.knn.quality.folds import FoldChoice, Rescorer, TunedSettings, choices_by_fold
from classifier.knn.quality.tuning import KS, Progress
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.search import Search, checked_items
from classifier.knn.settings import MAX_K, Settings
from classifier.knn.split import ROWS, Split

MIN_ITEMS = 400
MAX_ITEMS = 50_000
MAX_GAPS = 3e10
MAX_REVIEW_K = 25
RARE = 0.5  # of the commonest label's samples
MIN_RANKED = 10
MAX_RANKED_LABELS = 20
_ITEMS_AT_ONCE = 5000
_SEED = 1  # not tuning's, so that a large dataset is judged by other samples than it was tuned on


@dataclass(frozen=True)
class Review:
    """Arrays by sample: the OUTCOME of a plain vote under `review_settings`."""

    ids: np.ndarray
    truth: np.ndarray
    votes: np.recarray


@dataclass(frozen=True)
class Predictions:
    """Arrays by examined sample. A label of -1 means that the sample has no value to go on."""

    ids: np.ndarray
    truth: np.ndarray
    units: np.ndarray
    answered: np.ndarray
    answered_by_all: np.ndarray  # with related samples voting too
    rare_shares: dict[int, np.ndarray]  # each rare label's share of the vote
    ks: list[int]
    by_k: np.recarray  # OUTCOME[k, sample]
    review: Review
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
    scores: Scores = NO_SCORES,
    split: Split = ROWS,
    tuning: TunedSettings | None = None,
    texts: TextsOf = no_texts,
    progress: Progress = lambda share: None,
) -> Predictions:
    """Needs two samples, which have the columns of the `scores`.

    Settings, weights and scores from `tuning` are replaced by those of each sample's fold.
    """
    picked, ids = examined(samples, len(weights), split)
    truth, units = samples.take(ids)[1], split.units(ids)
    ks = ks_shown(samples, settings)
    variants = [review_settings(settings, samples), *(replace(settings, k=k) for k in ks)]
    votes = np.recarray((len(variants), len(ids)), OUTCOME)
    answered, answered_by_all = np.empty((2, len(ids)), np.int32)
    rare = {label: np.zeros(len(ids)) for label in _rare_labels(truth)}
    voter, done = _Voter(Rescorer(samples, scores, texts=texts), label_rank), 0
    by_folds, as_new = _folds_apart(samples, scores, split, tuning), np.recarray(len(ids), OUTCOME)
    for rows, choice in in_batches(choices_by_fold(ids, settings, weights, scores, tuning, split)):
        own, final = (choice.weights, choice.scores), (choice.final_weights, choice.final_scores)
        if measures_alike(choice, settings):
            found = voter.run(ids[rows], [*variants, choice.settings], *own, split, shares=bool(rare))
            votes[:, rows] = found.outcomes.T[:-1]
        else:
            found = voter.run(ids[rows], [choice.settings], *own, split, shares=bool(rare))
            votes[:, rows] = voter.run(ids[rows], variants, *final, split).outcomes.T
        if by_folds:
            as_new[rows] = voter.run(ids[rows], [settings], *final, by_folds).outcomes[:, 0]
        answered[rows] = found.outcomes["label"][:, -1]
        for label, shares in rare.items():
            shares[rows] = _shares_of(label, found)
        if split.kind != "rows":
            found = voter.run(ids[rows], [choice.settings], *own, ROWS)
        answered_by_all[rows] = found.outcomes["label"][:, -1]
        done += len(rows)
        progress(done / len(ids))

    review = Review(ids, truth, votes[0])
    if split.kind == "time":
        found = voter.run(picked, variants[:1], weights, scores, split.both_ways())
        review = Review(picked, samples.take(picked)[1], found.outcomes[:, 0].view(np.recarray))
    at_k = as_new if by_folds else votes[1 + ks.index(settings.k)]
    voted = at_k.label >= 0
    calibration = calibrate(truth[voted], at_k.own_share[voted], at_k.squared_shares[voted], units[voted])
    by_k = votes[1:].view(np.recarray)
    return Predictions(ids, truth, units, answered, answered_by_all, rare, ks, by_k, review, calibration)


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


@dataclass(frozen=True)
class _Voter:
    rescorer: Rescorer
    label_rank: np.ndarray

    def run(
        self,
        ids: np.ndarray,
        variants: list[Settings],
        weights: np.ndarray,
        scores: Scores,
        split: Split,
        *,
        shares: bool = False,
    ) -> Results:
        """With `shares`, the last variant's votes are kept."""
        samples, weights = self.rescorer.under(variants[0], weights, scores)
        search = Search(samples, variants, weights, self.label_rank, split=split)
        items = checked_items(samples, samples.take(ids)[0])
        return search.run(items, ids, votes=min(len(samples.label_counts), MAX_K) if shares else 0)


def examined(samples: Samples, width: int, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The ids of as many samples as there is time for, and of those among them that the split judges."""
    picked = samples.pick(int(np.clip(MAX_GAPS / (len(samples) * width), MIN_ITEMS, MAX_ITEMS)), _SEED)
    judged = split.judged(picked)
    return picked, picked[judged] if judged.any() else split.ids[split.judged(split.ids)][: len(picked)]


def ks_shown(samples: Samples, settings: Settings) -> list[int]:
    return sorted({k for k in KS if k < len(samples)} | {settings.k})


def in_batches(parts: Iterator[tuple[np.ndarray, FoldChoice]]) -> Iterator[tuple[np.ndarray, FoldChoice]]:
    for rows, choice in parts:
        for start in range(0, len(rows), _ITEMS_AT_ONCE):
            yield rows[start : start + _ITEMS_AT_ONCE], choice


def measures_alike(choice: FoldChoice, settings: Settings) -> bool:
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


def _shares_of(label: int, found: Results) -> np.ndarray:
    cast = np.arange(found.votes.shape[1]) < found.outcomes["label_count"][:, -1:]
    return found.votes["share"].sum(axis=1, where=cast & (found.votes["label"] == label))
