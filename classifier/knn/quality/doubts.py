"""Labels that their neighbours, or identical samples, contradict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.screening import Screening
from classifier.knn.quality.suspects import Suspect, ranked
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

MAX_REVIEW_K = 25
# Identical samples cannot all be wrong, so a conflict ranks below a sample that its neighbours reject.
CONFLICT_PART = 0.5
MIN_JUDGED = 10  # samples that a label needs before it can be said to overlap
# The share of a label's samples that win their vote, for it to be told apart: at all, and well.
TOLD_APART, WELL_APART = 0.7, 0.8
STRAY_SHARE = 0.2  # an outvoted sample with more of the vote than this lies on a border
# Strays are in excess if they are this many for each sample on the border, and this share of the winner's.
STRAYS_A_BORDER, WIDESPREAD = 0.7, 0.03
FEW = 0.02  # of a label's samples


@dataclass(frozen=True)
class Review:
    """Arrays by sample: the OUTCOME of a plain vote under `review_settings`."""

    ids: np.ndarray
    truth: np.ndarray
    votes: np.recarray


class Doubts(NamedTuple):
    suspects: Iterator[Suspect]
    overlapping: list[int]  # the labels that have outvoted samples which are not listed, commonest first


def review_settings(settings: Settings, samples: Samples) -> Settings:
    """Doubts need a steadier vote than a tuned k of 1 or 2 gives, yet one that a label's samples can win."""
    per_label = len(samples) / np.count_nonzero(samples.label_counts)
    k = min(MAX_REVIEW_K, round(per_label**0.5))
    return replace(settings, k=k, vote="uniform", balanced=False)


def doubts(review: Review, screening: Screening) -> Doubts:
    """Each sample comes once. One that is both outvoted and in conflict is put down to the conflict."""
    truth, votes, label_count = review.truth, review.votes, int(screening.labels.max()) + 1
    counts = np.bincount(truth, minlength=label_count)
    usual = np.bincount(truth, votes.own_share, label_count) / np.maximum(counts, 1)
    outvoted = (votes.label != truth) & (votes.label >= 0)
    lost = np.bincount(truth, outvoted, label_count)
    winning = np.where(counts < MIN_JUDGED, 1, 1 - lost / np.maximum(counts, 1))

    # Support is compared with what the label's samples usually get, so being rare is no cause for doubt.
    shortfall = usual[truth] - votes.own_share
    doubted = outvoted & (winning[truth] >= TOLD_APART) & (shortfall > votes.own_share)
    doubted &= _beyond_overlap(review, outvoted, counts, winning >= WELL_APART)
    explained = np.bincount(truth, outvoted & ~doubted, label_count)
    overlapping = (counts >= MIN_JUDGED) & (explained > np.maximum(3 * FEW * counts, 2))

    suggested, scores = _conflicts(screening, usual)
    # Where labels overlap and the features are coarse, identical samples often differ by rights.
    conflicts = np.bincount(screening.labels, scores > 0)
    routine = overlapping & (conflicts > np.maximum(FEW / 2 * np.bincount(screening.labels), 1))
    scores[routine[screening.labels]] = 0
    in_conflict = scores > 0

    # A divided vote counts for less, since that sample may only lie on a border.
    rows = np.searchsorted(screening.ids, review.ids)
    scores[rows] = np.maximum(scores[rows], shortfall * votes.squared_shares * doubted)
    suggested[rows] = np.where(doubted & ~in_conflict[rows], votes.label, suggested[rows])
    commonest_first = np.argsort(-counts, kind="stable")
    listed = commonest_first[overlapping[commonest_first]].tolist()
    return Doubts(ranked(screening, screening.labels, suggested, scores, in_conflict), listed)


def _beyond_overlap(
    review: Review, outvoted: np.ndarray, counts: np.ndarray, well_apart: np.ndarray
) -> np.ndarray:
    """The samples whose defeat is not explained by their label's overlap with the winner's.

    Overlap makes many narrow defeats, on the border, and some heavy ones: strays. Wrong labels add only
    strays, all over the winner's ground. Without that excess, only the few worst strays are doubted.
    """
    support, winners = review.votes.own_share, np.maximum(review.votes.label, 0)
    stray = outvoted & (support <= STRAY_SHARE)
    pairs, pair = np.unique(review.truth.astype(np.int64) * len(counts) + winners, return_inverse=True)
    labels, rivals = np.divmod(pairs, len(counts))
    strays, border = np.bincount(pair, stray), np.bincount(pair, outvoted & ~stray)
    both_apart = well_apart[labels] & well_apart[rivals]
    no_border = strays > 4 * border
    excess = no_border | (
        both_apart & (strays > STRAYS_A_BORDER * border) & (strays > WIDESPREAD * counts[rivals])
    )
    worst = np.flatnonzero(stray & (support <= STRAY_SHARE / 2) & (both_apart & ~excess)[pair])
    worst = worst[np.lexsort((support[worst], pair[worst]))]
    allowed = np.maximum(np.floor(FEW * np.minimum(counts[labels], counts[rivals])), 1)
    beyond = no_border[pair] | (excess[pair] & stray)
    beyond[worst] = np.arange(len(worst)) - pair[worst].searchsorted(pair[worst]) < allowed[pair[worst]]
    return beyond


def _conflicts(screening: Screening, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For samples whose identical twins have another label at least as often: that label, and a score."""
    suggested, scores = screening.labels.copy(), np.zeros(len(screening.ids))
    sizes = np.bincount(screening.copy_set)
    rows = np.flatnonzero(sizes[screening.copy_set] > 1)
    # A cell is the samples of one set of copies that have one label.
    cells, cell_of, counts = np.unique(
        screening.copy_set[rows] * len(usual) + screening.labels[rows],
        return_inverse=True,
        return_counts=True,
    )
    sets, labels = np.divmod(cells, len(usual))
    order = np.lexsort((-counts, sets))
    first = np.searchsorted(sets, sets)
    largest, second = order[first], order.take(first + 1, mode="clip")
    rival = np.where(largest == np.arange(len(cells)), second, largest)
    opposed = (sets[rival] == sets) & (labels[rival] != labels) & (counts[rival] >= counts)
    against = counts[rival] / (counts[rival] + counts - 1)
    scores[rows] = (opposed * CONFLICT_PART * against * np.maximum(usual[labels], 0.1))[cell_of]
    suggested[rows] = np.where(opposed, labels[rival], labels)[cell_of]
    return suggested, scores
