"""How alike the rows of a table are: in pairs, in runs, and as near copies."""

import numpy as np

from classifier.knn.answers import classify
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from classifier.lazy import lazy

MAX_ROWS = 20_000
MIN_ROWS = 1000
MAX_CELLS = 500_000
MANY_VALUES = 10  # a nominal column with this many may name things, such as payees or specimens
_MEASURED_VALUES = 20  # a numeric column with fewer different values is a grade or a flag
_MAX_PAIRS = 1500
_SURE_ERRORS = 4
_MAX_COPIES = 40
_COPIES_PROBED = 100
_CLEARING = 1.5  # near copies have no other row within this many times the distance between them


def row_limit(width: int) -> int:
    """How many of the latest samples are looked at."""
    return int(np.clip(MAX_CELLS // max(width, 1), MIN_ROWS, MAX_ROWS))


class Rows:
    """Successive samples, on scales that make their columns comparable. `whole` if there are no others."""

    def __init__(self, given: np.ndarray, labels: np.ndarray, nominal: np.ndarray, *, whole: bool = True):
        self.given, self.labels, self.nominal, self.whole = given, labels, nominal, whole
        self.places = np.arange(len(labels))
        ordered = np.sort(given.T, axis=1)
        self.distinct = np.count_nonzero(np.diff(ordered) > 0, axis=1) + 1
        self.measured = ~nominal & (self.distinct >= _MEASURED_VALUES)
        last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)[:, None]
        at = (last * np.array([0, 0.1, 0.5, 0.9, 1])).astype(np.int64)
        least, low, self._centre, high, most = np.take_along_axis(ordered, at, axis=1).T
        self._spread = np.where(high > low, (high - low) / 2, np.where(most > least, most - least, 1))
        self.values = self.scaled(given)

    def scaled(self, given: np.ndarray) -> np.ndarray:
        """arcsinh draws in the long tails, and keeps the order."""
        return np.where(self.nominal, given, np.arcsinh((given - self._centre) / self._spread))

    @lazy
    def samples(self) -> Samples:
        """Their ids are their places."""
        return _indexed(self.values, self.labels, self.nominal, "manhattan")

    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[pair, column] between scaled rows. Two blanks are the same, and one is a gap of 1."""
        gaps = abs(first - second)
        gaps = np.where(np.isnan(gaps), np.isnan(first) != np.isnan(second), gaps)
        return np.minimum(gaps, np.where(self.nominal, 1, 3))

    def steps(self, given: np.ndarray | None = None) -> np.ndarray:
        """The mean gap from each row to the next, among these rows or among others of the same table."""
        values = self.values if given is None else self.scaled(given)
        return self.gaps(values[:-1], values[1:]).mean(axis=1)

    def compare(self, rows: np.ndarray, partners: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, float]:
        """The mean gap to the partners as a share of that to the others, by column and over all columns.

        It is 1 unless surely less. Exact copies are passed over: they have a caveat of their own.
        """
        every = len(rows) // _MAX_PAIRS + 1
        values = self.values[rows[::every]]
        near, far = (self.gaps(values, self.values[each[::every]]) for each in (partners, others))
        differing = near.any(axis=1) & far.any(axis=1)
        if np.count_nonzero(differing) < 10:
            return np.ones(len(self.nominal)), 1.0
        near, far = (np.column_stack([each, each.sum(axis=1)])[differing] for each in (near, far))
        lead = far - near
        sure = lead.mean(axis=0) > _SURE_ERRORS * lead.std(axis=0) / np.sqrt(len(lead))
        ratios = np.divide(near.mean(axis=0), far.mean(axis=0), out=np.ones(len(sure)), where=sure)
        return ratios[:-1], float(ratios[-1])

    def same_label_as(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows, a random one with its label."""
        counts = np.bincount(self.labels)
        starts, labels = counts.cumsum() - counts, self.labels[rows]
        draws = np.random.default_rng(0).integers(counts[labels])
        return np.argsort(self.labels, kind="stable")[starts[labels] + draws]


def _indexed(values: np.ndarray, labels: np.ndarray, nominal: np.ndarray, metric: str) -> Samples:
    samples = Samples.from_arrays(values, labels, np.arange(len(labels)), nominal)
    return samples.indexed(Settings(metric=metric, scaling="none"), np.ones(len(nominal)))


def shuffled_order(keys: np.ndarray) -> np.ndarray:
    """Ascending, with equal keys in random order."""
    shuffled = np.random.default_rng(0).permutation(len(keys))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]


def pairs_within(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Random pairs of rows of one group, so that the order of the file plays no part."""
    order = shuffled_order(groups)
    together = groups[order[1:]] == groups[order[:-1]]
    return order[:-1][together], order[1:][together]


def sort_keys(rows: Rows, order: np.ndarray) -> np.ndarray:
    """The columns, and last the label, that rows in this order are sorted by: first or within another."""
    table = np.column_stack([rows.given, rows.labels])[order]
    steps = np.nan_to_num(np.diff(table, axis=0))
    coded, distinct = np.append(rows.nominal, True), np.append(rows.distinct, len(np.unique(rows.labels)))
    keys, tied = np.zeros(len(coded), np.bool_), np.ones(len(steps), np.bool_)
    while True:
        ups, downs = (np.count_nonzero(each, axis=0) for each in (steps[tied] > 0, steps[tied] < 0))
        # Codes are in no order of their own: a sorted column of them changes once for each in each block.
        blocks = len(table) - np.count_nonzero(tied)
        few_changes = ups + downs <= np.minimum(blocks * (distinct - 1), np.count_nonzero(tied) / 2)
        found = np.where(coded, few_changes, np.minimum(ups, downs) <= 0.02 * (ups + downs))
        found &= ~keys & (ups + downs > 0)
        if not found.any():
            return keys
        keys |= found
        tied &= ~steps[:, found].any(axis=1)


def runs(steps: np.ndarray) -> np.ndarray:
    """Numbers the stretches of rows between long steps. The limit lies midway between short and long."""
    limit = steps.mean()
    for _ in range(10):
        long = steps > limit
        if long.any():
            limit = (steps[long].mean() + steps[~long].mean()) / 2
    return np.concatenate([[0], np.cumsum(steps > limit)])


def near_copies(rows: Rows) -> np.ndarray | None:
    """Groups of rows whose measurements are close, with a clearing around them. None if most have none."""
    has_names = (rows.nominal & (rows.distinct >= MANY_VALUES)).any()
    if np.count_nonzero(rows.measured) < 2 + has_names:
        return None
    values = np.nan_to_num(rows.values[:, rows.measured])
    samples = Samples.from_arrays(values, rows.labels, rows.places, rows.nominal[rows.measured])

    def nearest(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        settings, weights = Settings(1, scaling="none"), np.ones(values.shape[1])
        rank, count = np.arange(rows.labels.max() + 1), min(_MAX_COPIES, len(values) // 4)
        return classify(
            samples, values[items], settings, weights, rank, show=count, leave_out=items
        ).nearest()

    _, distances = nearest(np.random.default_rng(0).permutation(rows.places)[:_COPIES_PROBED])
    radius = _clearing_radius(distances)
    if radius is None:
        return None
    samples = _indexed(values, rows.labels, samples.nominal, "euclidean")
    neighbours, distances = nearest(rows.places)
    return _connected(np.where(distances <= radius, neighbours, rows.places[:, None]))


def _clearing_radius(distances: np.ndarray) -> float | None:
    """One within which most rows have company, and beyond which they have none for some way."""
    if not distances.any():
        return None
    least, most = np.quantile(distances[distances > 0], [0.005, 0.95])
    radii = np.geomspace(least, most, 40)[:, None, None]
    inner, outer = (np.count_nonzero(distances <= radii * each, axis=2) for each in (1, _CLEARING))
    company = inner > np.count_nonzero(distances == 0, axis=1)
    clear = np.count_nonzero(company & (inner == outer) & (outer < distances.shape[1]), axis=1)
    clear[clear < 0.75 * company.sum(axis=1)] = 0
    return float(radii[clear.argmax(), 0, 0]) if clear.max() >= len(distances) / 2 else None


def _connected(links: np.ndarray) -> np.ndarray:
    """For each row, the first that it can reach through `links` [row, link]."""
    firsts = np.arange(len(links))
    while True:
        reached = np.minimum(firsts, firsts[links].min(axis=1))
        np.minimum.at(reached, links, reached[:, None].copy())
        if np.array_equal(reached := reached[reached], firsts):
            return firsts
        firsts = reached
