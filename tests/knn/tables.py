"""Random tables of awkward shapes, and the comparison of the engine with the reference on them."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from pytest import approx

from classifier.kinds.base import BLOCK_REST, CODE, NUMBER, block
from classifier.knn.answers import TieRule, classify
from classifier.knn.filters import NO_FILTER, Choice, Filter, Range
from classifier.knn.samples import Samples
from classifier.knn.settings import SCALINGS, VOTES, Settings
from tests.knn import reference

GAP_METRICS = ("euclidean", "manhattan", "chebyshev")
LABEL_RANK = np.array([3, 0, 4, 2, 1])
# Not 1e9: on a grid, that puts distances exactly on the edge of being level, where rounding decides.
_FAR = [-1e4, np.pi * 1e8, -1e25, 1e100]


@dataclass
class Table:
    values: np.ndarray
    labels: np.ndarray
    ids: np.ndarray
    types: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, random, values):
        count, width = values.shape
        types = np.full(width, NUMBER)
        return cls(values, random.integers(5, size=count), 10 + 3 * np.arange(count), types, np.ones(width))

    @property
    def nominal(self):
        return self.types == CODE

    def samples(self):
        return Samples.from_arrays(self.values, self.labels, self.ids, self.types)

    def by_block(self, marks):
        """With each column of a block marked as its first is."""
        firsts = np.where(self.types == BLOCK_REST, 0, np.arange(len(self.types)))
        return marks[..., np.maximum.accumulate(firsts)]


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


every_shape = pytest.mark.parametrize("shape", SHAPES)


def generator(shape, *more):
    return np.random.default_rng([SHAPES.index(shape), *more])


def mixed(random, table):
    """Give a numeric table nominal features, blanks, weights, and constant and empty features."""
    count = len(table.values)
    for column, kind in enumerate(random.integers(12, size=len(table.nominal))):
        if kind < 4:
            table.types[column] = CODE
            table.values[:, column] = random.integers(random.choice([1, 2, 5, 50]), size=count)
        elif kind == 4:
            table.values[:, column] = random.choice([0.3, 0.1 + 0.2], count)
        table.values[random.random(count) < random.choice([0, 0, 0, 0.02, 0.3, 0.3, 1]), column] = np.nan
    table.weights = random.choice(
        [0, 1e-6, 0.5, 1, 1, 1, 1, 3, 1e6], len(table.nominal), p=[0.1, 0.03] + [0.14] * 6 + [0.03]
    )
    return table


def with_blocks(random, table, shape, widths):
    """Put blocks of these widths among a table's columns. Some have blanks, and some no weight."""
    count = len(table.values)
    places = np.sort(random.integers(len(table.types) + 1, size=len(widths)))[::-1]
    for place, width in zip(places, widths, strict=True):
        values = shape(random, count, width)
        values[random.random(count) < random.choice([0, 0, 0.02, 0.3, 1], p=[0.3, 0.2, 0.2, 0.25, 0.05])] = (
            np.nan
        )
        table.values = np.concatenate([table.values[:, :place], values, table.values[:, place:]], axis=1)
        table.types = np.insert(table.types, place, block(width))
        table.weights = np.insert(table.weights, place, [random.choice([0, 0.1, 1, 1, 1, 3])] * width)
    return table


def random_filter(random, table):
    """From one that keeps most samples to one that keeps none."""
    plain = np.flatnonzero(table.types <= CODE)

    def some_columns():
        return random.choice(plain, random.choice([0, 0, 1, 1, 2])).tolist()

    def some_values(column, count):
        return np.nan_to_num(random.choice(table.values[:, column], count)).tolist()

    return Filter(
        labels=None if random.random() < 0.6 else tuple(random.choice(6, random.integers(4)).tolist()),
        ranges=tuple(Range(column, *sorted(some_values(column, 2))) for column in some_columns()),
        choices=tuple(Choice(column, tuple(some_values(column, 30))) for column in some_columns()[:1]),
        same=tuple(some_columns()),
    )


def random_settings(random, **fixed):
    chosen = {
        "k": int(random.choice([1, 2, 3, 5, 8, 100])),
        "metric": str(random.choice(GAP_METRICS)),
        "scaling": str(random.choice(SCALINGS)),
        "vote": str(random.choice(VOTES)),
        "balanced": bool(random.integers(2)),
    }
    return Settings(**chosen | fixed)


def random_items(random, table, count):
    """Copies of samples, near ones, blends of two, ones far outside the data, and ones with blanks."""
    items, others = table.values[random.integers(len(table.values), size=(2, count))]
    for item, other, kind in zip(items, others, random.integers(6, size=count), strict=True):
        some = table.by_block(random.random(len(item)) < 0.4)
        if kind == 1:
            item += ~table.nominal * np.nan_to_num(other - item) * random.choice([1e-8, 0.05, 0.5])
        elif kind == 2:
            item[some] = other[some]
        elif kind == 3:
            item[some] = np.where(table.nominal, -1, random.choice(_FAR))[some]
        elif kind == 4:
            item[some] = np.nan
    return items


def edit_at_random(random, samples, table):
    """Remove, change and add a few samples, now and then with a value that moves the scales."""
    removed = random.choice(table.ids, random.integers(4))
    ids = np.unique(
        [*random.choice(table.ids, random.integers(3)), *random.integers(table.ids[-1] + 5, size=3)]
    )
    values = random_items(random, table, len(ids))
    values[:, table.nominal] = np.abs(values[:, table.nominal])
    if random.random() < 0.7:
        values = table.values[random.integers(len(table.ids), size=len(ids))] * np.where(
            table.nominal, 1, 0.9
        )
    labels = random.integers(5, size=len(ids))
    kept = ~np.isin(table.ids, [*removed, *ids])
    order = np.argsort([*table.ids[kept], *ids])
    parts = {"ids": ids, "values": values, "labels": labels}
    after = {name: np.concatenate([getattr(table, name)[kept], part])[order] for name, part in parts.items()}
    return samples.edited(removed, ids, values, labels), replace(table, **after)


def assert_as_scan(samples, table, items, settings, where=NO_FILTER):
    """To the last bit, and quick enough to try hundreds of items."""
    unindexed = Samples(replace(samples.body, index=None, distinct=None), samples.rows, samples._moments)
    found, scanned = (
        classify(s, items, settings, table.weights, LABEL_RANK, show=0, where=where)
        for s in (samples, unindexed)
    )
    for name in ("labels", "voter_count", "reach"):
        np.testing.assert_array_equal(getattr(found, name), getattr(scanned, name))


def assert_as_reference(samples, table, items, settings, *, show=None, leave_out=None, where=NO_FILTER):
    """`leave_out` holds rows of the table."""
    ids = None if leave_out is None else table.ids[leave_out]
    answers = classify(
        samples, items, settings, table.weights, LABEL_RANK, show=show, leave_out=ids, where=where
    )
    voters = answers.voters()
    for number, item in enumerate(items):
        own = None if leave_out is None else leave_out[number]
        allowed = np.ones(len(table.ids), bool)
        if where:
            allowed[:] = [
                reference.qualifies(*row, item, where) for row in zip(table.values, table.labels, strict=True)
            ]
        assert answers.qualified[number] == allowed.sum()
        allowed[[] if own is None else own] = False
        if not (table.weights[~np.isnan(item)] > 0).any() or not allowed.any():
            assert answers.labels[number] == -1
            assert not len(answers.neighbours(number)) and number not in voters.items
            continue
        expected = reference.answer(
            table.values,
            table.labels,
            item,
            settings,
            table.types,
            table.weights,
            leave_out=own,
            alphabet=LABEL_RANK.__getitem__,
            allowed=allowed,
        )
        assert_same_vote(answers, number, expected)
        assert_same_neighbours(answers.neighbours(number), table, expected, show, allowed)
        assert_same_voters(voters, number, table, expected)


def assert_same_vote(answers, number, expected):
    assert answers.voter_count[number] == len(expected.votes)
    assert answers.labels[number] == expected.label
    assert TieRule(answers.tie_rule[number]).name == expected.tie_rule
    assert answers.reach[number] == approx(expected.reach, rel=1e-11, abs=0)
    labels, shares = answers.votes(number)
    assert labels[0] == expected.label
    assert dict(zip(labels.tolist(), shares, strict=True)) == approx(expected.shares, rel=1e-10)


def assert_same_voters(voters, number, table, expected):
    own = slice(*voters.starts[number : number + 2])
    rows = table.ids.searchsorted(voters.ids[own]).tolist()
    assert sorted(rows) == sorted(expected.votes)
    assert np.allclose(voters.distances[own], expected.distances[rows], rtol=1e-11, atol=0)
    assert np.allclose(voters.seats[own], [expected.seats[row] for row in rows], rtol=1e-10, atol=0)
    assert np.allclose(voters.votes[own], [expected.votes[row] for row in rows], rtol=1e-10, atol=1e-300)


def assert_same_neighbours(neighbours, table, expected, show, allowed):
    ids, labels, distances, seats, votes = (
        neighbours[part] for part in ("id", "label", "distance", "seat", "vote")
    )
    rows = table.ids.searchsorted(ids)
    nearest = np.sort(expected.distances[allowed])
    nearest = nearest[: min(len(expected.votes), 100) if show is None else show]
    assert len(set(ids)) == len(nearest) and allowed[rows].all()
    assert (table.ids[rows] == ids).all() and (table.labels[rows] == labels).all()
    assert np.allclose(distances, nearest, rtol=1e-11, atol=0)
    assert np.allclose(distances, expected.distances[rows], rtol=1e-11, atol=0)
    assert np.allclose(seats, [expected.seats.get(row, 0) for row in rows], rtol=1e-10, atol=0)
    assert np.allclose(votes, [expected.votes.get(row, 0) for row in rows], rtol=1e-10, atol=1e-300)
    assert (np.lexsort((ids, distances)) == np.arange(len(ids))).all()
