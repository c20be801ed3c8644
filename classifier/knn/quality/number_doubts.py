"""Numbers far from what their neighbours imply, such as one with a zero missing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from classifier.knn.estimates import left_out, numbers_of
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.labelled import all_weights
from classifier.knn.quality.screening import Screening
from classifier.knn.quality.suspects import Suspect, ranked
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings
from classifier.knn.split import Split

MOST_NEIGHBOURS, FEWEST_NEIGHBOURS = 9, 3
MIN_JUDGED = 20
# A sample's surprise is its error, in units of its neighbours' disagreement plus the table's usual error.
FAR = 4.0
# Some tables have many large errors by nature. A doubt stands this far out from all but a few of them.
TAIL, BEYOND_TAIL = 0.96, 1.5
SLIPS = 10.0 ** np.array([-6, -3, -2, -1, 1, 2, 3, 6])
SLIP_FITS = 1.5  # the factor within which a slipped decimal point must explain the error
SLIP_COUNTS = 1.25  # times as much as another error of its size
_LEAST_ERROR = 0.05
_ITEMS_AT_ONCE = 5000
_SCALE_SAMPLES = 2000


@dataclass(frozen=True)
class NumberReview:
    """Arrays by sample. Medians are used, so that a wrong number casts no doubt on its neighbours.

    `errors` and `disagreements` are on a scale on which a ratio counts the same for large and small numbers.
    """

    ids: np.ndarray
    truth: np.ndarray
    expected: np.ndarray  # the median of the neighbours' adjusted values; NaN if they are too few
    errors: np.ndarray
    disagreements: np.ndarray
    neighbours: np.ndarray  # ids [sample, place], or -1
    distances: np.ndarray  # [sample, place], or NaN
    adjusted: np.ndarray  # likewise

    @property
    def outside(self) -> np.ndarray:
        """Whether the neighbours agree among themselves far better than with the sample."""
        return self.errors > FAR * self.disagreements

    def suggested(self, place: int) -> float:
        """The sample's own digits with the decimal point moved, if that fits. Otherwise what is expected."""
        expected, moved = self.expected[place], _moved(self.truth[[place]], self.expected[[place]])[0]
        return float(expected if np.isnan(moved) else f"{moved:.15g}")


def review_numbers(
    samples: Samples,
    ids: np.ndarray,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split,
    texts: TextsOf = no_texts,
) -> NumberReview:
    """What the nearest others imply for each of these samples. `weights` are the features'."""
    count = int(np.clip(round(len(samples) ** 0.5), FEWEST_NEIGHBOURS, MOST_NEIGHBOURS))
    settings, split = replace(settings, k=count, vote="uniform"), split.both_ways()
    weights = all_weights(samples, weights, scores)
    neighbours = np.full((len(ids), count), -1)
    distances, labels, adjusted = np.full((3, len(ids), count), np.nan)
    for start in range(0, len(ids), _ITEMS_AT_ONCE):
        rows = slice(start, start + _ITEMS_AT_ONCE)
        answers, estimates = left_out(samples, ids[rows], settings, weights, scores, split, texts, show=count)
        nearest, apart = answers.nearest()
        items, places = np.nonzero(nearest >= 0)
        found = neighbours[start + items, places] = nearest[items, places]
        distances[start + items, places] = apart[items, places]
        labels[start + items, places] = numbers_of(samples, found)
        adjusted[start + items, places] = estimates.adjusted(items, samples.rows_of(found), found)
    truth, knee = numbers_of(samples, ids), _knee(numbers_of(samples, samples.pick(_SCALE_SAMPLES)))
    least = 0 if samples.stats.low[-1] >= 0 else -np.inf
    expected, unadjusted = np.maximum(_medians(adjusted), least), _medians(labels)
    own, centres, plain, theirs = (
        np.arcsinh(each / knee) for each in (truth, expected, unadjusted, adjusted)
    )
    # Adjustments can be wrong too, so a number between the two medians is in no doubt.
    errors = abs(own - np.clip(own, np.minimum(centres, plain), np.maximum(centres, plain)))
    errors *= np.where(np.isnan(_moved(truth, expected)), 1, SLIP_COUNTS)
    disagreements = _medians(abs(theirs - centres[:, None]))
    return NumberReview(ids, truth, expected, errors, disagreements, neighbours, distances, adjusted)


def number_doubts(samples: Samples, review: NumberReview, screening: Screening) -> Iterator[Suspect]:
    rows, (suggested, scores) = screening.ids.searchsorted(review.ids), np.zeros((2, len(screening.ids)))
    scores[rows] = _scores(review)
    doubted = np.flatnonzero(scores[rows])
    suggested[rows[doubted]] = [review.suggested(place) for place in doubted.tolist()]
    labels = numbers_of(samples, screening.ids)
    return ranked(screening, labels, suggested, scores, np.zeros(len(labels), np.bool_))


def _scores(review: NumberReview) -> np.ndarray:
    """0 for a sample that is not doubted."""
    judged = ~np.isnan(review.errors)
    if np.count_nonzero(judged) < MIN_JUDGED:
        return np.zeros(len(judged))
    # Where most predictions are exact, the usual error is 0, and any other would stand out.
    usual = max(np.quantile(review.errors[judged], 0.75), _LEAST_ERROR)
    surprise = np.where(judged, review.errors / (review.disagreements + usual), 0)
    limit = max(FAR, BEYOND_TAIL * np.quantile(surprise[judged], TAIL, method="lower"))
    return 1 - limit / np.maximum(surprise, limit)


def _knee(numbers: np.ndarray) -> float:
    """The size below which differences count, and above which ratios do. Signed numbers go by differences."""
    sizes = abs(numbers[numbers != 0])
    if not len(sizes):
        return 1.0
    if min(np.mean(numbers < 0), np.mean(numbers > 0)) > 0.05:
        return float(np.quantile(sizes, 0.9))
    # A missing zero must count in full even for a small number, but not the step from a count of 0 to 1.
    step = np.diff(np.unique(np.append(sizes, 0))).min()
    return float(max(np.quantile(sizes, 0.1) / 10, 2 * step))


def _moved(numbers: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each number with its decimal point moved to fit what is expected, or NaN if no move does."""
    moved = numbers[:, None] * SLIPS
    ratios = moved / np.where(expected == 0, np.nan, expected)[:, None]
    return np.fmax.reduce(np.where((ratios > 1 / SLIP_FITS) & (ratios < SLIP_FITS), moved, np.nan), axis=1)


def _medians(table: np.ndarray) -> np.ndarray:
    """Of each row's numbers; NaN if they are too few."""
    ordered, counts = np.sort(table, axis=1), np.count_nonzero(~np.isnan(table), axis=1)
    middle = np.take_along_axis(ordered, np.column_stack([(counts - 1) // 2, counts // 2]), axis=1)
    return np.where(counts >= FEWEST_NEIGHBOURS, middle.mean(axis=1), np.nan)
