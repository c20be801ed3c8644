"""Random tables of awkward shapes, and the comparison of the engine with the reference on them."""

from dataclasses import dataclass

import numpy as np
from pytest import approx

from classifier.knn.answers import TieRule, classify
from classifier.knn.samples import Samples
from classifier.knn.settings import METRICS, SCALINGS, VOTES, Settings
from tests.knn import reference

LABEL_RANK = np.array([3, 0, 4, 2, 1])
# Not 1e9: on a grid, that puts distances exactly on the edge of being level, where rounding decides.
_FAR = [-1e4, np.pi * 1e8, -1e25, 1e100]


@dataclass
class Table:
    values: np.ndarray
    labels: np.ndarray
    ids: np.ndarray
    nominal: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, random, values, nominal=None):
        count, width = values.shape
        nominal = np.zeros(width, bool) if nominal is None else nominal
        return cls(values, random.integers(5, size=count), 10 + 3 * np.arange(count), nominal, np.ones(width))

    def samples(self):
        return Samples.from_arrays(self.values, self.labels, self.ids, self.nominal)


def correlated(random, count, width):
    hidden = random.normal(size=(count, 3))
    return hidden @ random.normal(size=(3, width)) + 0.1 * random.normal(size=(count, width))


def offset(random, count, width):
    return correlated(random, count, width) + 1e9 * random.choice([-1, 1], width)


def far_apart_scales(random, count, width):
    return correlated(random, count, width) * random.choice([1e-6, 1, 1e6], width)


def huge_outlier(random, count, width):
    values = correlated(random, count, width)
    values[random.integers(count), random.integers(width)] = random.choice([1e12, -1e30, 1e100])
    return values


def duplicates(random, count, width):
    return correlated(random, 12, width)[random.integers(12, size=count)]


def grid(random, count, width):
    return np.round(correlated(random, count, width)) / 10


def distant_clumps(random, count, width):
    """Neighbours differ by about what float32 loses."""
    return 1e7 * duplicates(random, count, width) + random.normal(size=(count, width))


def extreme_size(random, count, width):
    return correlated(random, count, width) * random.choice([1e-200, 1e-150, 1e-60, 1e-30, 1e30, 1e90])


SHAPES = [correlated, offset, far_apart_scales, huge_outlier, duplicates, grid, distant_clumps, extreme_size]


def mixed(random, table):
    """Give a numeric table nominal features, blanks, weights, and constant and empty features."""
    count = len(table.values)
    for column, kind in enumerate(random.integers(12, size=len(table.nominal))):
        if kind < 4:
            table.nominal[column] = True
            table.values[:, column] = random.integers(random.choice([1, 2, 5, 50]), size=count)
        elif kind == 4:
            table.values[:, column] = random.choice([0.3, 0.1 + 0.2], count)
        table.values[random.random(count) < random.choice([0, 0, 0, 0.02, 0.3, 0.3, 1]), column] = np.nan
    table.weights = random.choice(
        [0, 1e-6, 0.5, 1, 1, 1, 1, 3, 1e6], len(table.nominal), p=[0.1, 0.03] + [0.14] * 6 + [0.03]
    )
    return table


def random_settings(random, **fixed):
    chosen = {
        "k": int(random.choice([1, 2, 3, 5, 8, 100])),
        "metric": str(random.choice(METRICS)),
        "scaling": str(random.choice(SCALINGS)),
        "vote": str(random.choice(VOTES)),
        "balanced": bool(random.integers(2)),
    }
    return Settings(**chosen | fixed)


def random_items(random, table, count):
    """Copies of samples, near ones, blends of two, ones far outside the data, and ones with blanks."""
    items, others = table.values[random.integers(len(table.values), size=(2, count))]
    for item, other, kind in zip(items, others, random.integers(6, size=count), strict=True):
        some = random.random(len(item)) < 0.4
        if kind == 1:
            item += ~table.nominal * np.nan_to_num(other - item) * random.choice([1e-8, 0.05, 0.5])
        elif kind == 2:
            item[some] = other[some]
        elif kind == 3:
            item[some] = np.where(table.nominal, -1, random.choice(_FAR))[some]
        elif kind == 4:
            item[some] = np.nan
    return items


def assert_as_reference(samples, table, items, settings, *, show=None, leave_out=None):
    """`leave_out` holds rows of the table."""
    ids = None if leave_out is None else table.ids[leave_out]
    answers = classify(samples, items, settings, table.weights, LABEL_RANK, show=show, leave_out=ids)
    for number, item in enumerate(items):
        if not (table.weights[~np.isnan(item)] > 0).any():
            assert answers.labels[number] == -1
            continue
        own = None if leave_out is None else leave_out[number]
        expected = reference.answer(
            table.values,
            table.labels,
            item,
            settings,
            table.nominal,
            table.weights,
            leave_out=own,
            alphabet=LABEL_RANK.__getitem__,
        )
        assert_same_vote(answers, number, expected)
        assert_same_neighbours(answers.neighbours(number), table, expected, show, own)


def assert_same_vote(answers, number, expected):
    assert answers.voter_count[number] == len(expected.votes)
    assert answers.labels[number] == expected.label
    assert TieRule(answers.tie_rule[number]).name == expected.tie_rule
    assert answers.reach[number] == approx(expected.reach, rel=1e-11, abs=0)
    labels, shares = answers.votes(number)
    assert labels[0] == expected.label
    assert dict(zip(labels.tolist(), shares, strict=True)) == approx(expected.shares, rel=1e-10)


def assert_same_neighbours(neighbours, table, expected, show, own):
    ids, labels, distances, seats, votes = (neighbours[part] for part in neighbours.dtype.names)
    rows = table.ids.searchsorted(ids)
    nearest = np.sort(np.delete(expected.distances, [] if own is None else own))
    nearest = nearest[: min(len(expected.votes), 100) if show is None else show]
    assert len(set(ids)) == len(nearest) and own not in rows.tolist()
    assert (table.ids[rows] == ids).all() and (table.labels[rows] == labels).all()
    assert np.allclose(distances, nearest, rtol=1e-11, atol=0)
    assert np.allclose(distances, expected.distances[rows], rtol=1e-11, atol=0)
    assert np.allclose(seats, [expected.seats.get(row, 0) for row in rows], rtol=1e-10, atol=0)
    assert np.allclose(votes, [expected.votes.get(row, 0) for row in rows], rtol=1e-10, atol=0)
    assert (np.lexsort((ids, distances)) == np.arange(len(ids))).all()
