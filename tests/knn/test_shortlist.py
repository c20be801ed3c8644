"""A guess at the reach only saves time: a wrong one changes no answer."""

import numpy as np
import pytest

from classifier.knn import search
from classifier.knn.answers import classify
from classifier.knn.measure import Measure
from classifier.knn.settings import METRICS, Settings
from tests.knn.tables import (
    GAP_METRICS,
    LABEL_RANK,
    Table,
    assert_as_reference,
    assert_as_scan,
    correlated,
    every_shape,
    generator,
    random_items,
    with_blocks,
)


@pytest.fixture
def calls(monkeypatch):
    """For each call of the kernel: whether it guessed, and how many items it left unfinished."""
    made, answer_items = [], search.answer_items

    def noting(*given):
        made.append((given[3].guessed > 0, answer_items(*given)))
        return made[-1][1]

    monkeypatch.setattr(search, "answer_items", noting)
    return made


def guesses_that_fell_short(calls):
    return sum(unfinished for guessed, unfinished in calls if guessed)


@pytest.mark.parametrize("metric", GAP_METRICS)
@pytest.mark.parametrize("width", [2, 7, 20])
@pytest.mark.parametrize("leaving_out", [False, True])
def test_guesses_are_made_and_hold_on_an_ordinary_table(metric, width, leaving_out, calls):
    random = np.random.default_rng(width)
    table, settings = Table.of(random, random.normal(size=(3000, width))), Settings(metric=metric)
    samples = table.samples().indexed(settings, table.weights)
    leave_out = table.ids[:500] if leaving_out else None
    classify(samples, table.values[:500], settings, table.weights, LABEL_RANK, leave_out=leave_out)
    assert calls and all(guessed for guessed, _ in calls)
    assert guesses_that_fell_short(calls) == 0


def test_a_guess_from_removed_samples_is_found_out(monkeypatch, calls):
    monkeypatch.setattr(search, "_RARELY", np.inf)
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 1000, 4))
    samples = table.samples().indexed(Settings(), table.weights).edited(table.ids[::2], [], [], [])
    table.values, table.labels, table.ids = table.values[1::2], table.labels[1::2], table.ids[1::2]
    assert_as_reference(samples, table, random_items(random, table, 40), Settings())
    assert guesses_that_fell_short(calls) > 10


def test_a_guess_from_more_samples_than_are_left_is_found_out(monkeypatch, calls):
    monkeypatch.setattr(search, "_RARELY", np.inf)
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 100, 4))
    samples = table.samples().indexed(Settings(), table.weights).edited(table.ids[3:], [], [], [])
    table.values, table.labels, table.ids = table.values[:3], table.labels[:3], table.ids[:3]
    assert_as_reference(samples, table, correlated(random, 10, 4), Settings())
    assert guesses_that_fell_short(calls) > 0


@every_shape
@pytest.mark.parametrize("metric", METRICS)
def test_guessing_from_bounds_that_leave_much_out_changes_nothing(shape, metric, monkeypatch, calls):
    monkeypatch.setattr(Measure, "is_tight", lambda _, sketch: len(sketch.leaves) > 0)
    random = generator(shape, METRICS.index(metric))
    table, settings = Table.of(random, shape(random, 900, 3)), Settings(k=4, metric=metric)
    if metric != "cosine":
        table = with_blocks(random, table, shape, (3, 40))
    samples = table.samples().indexed(settings, table.weights)
    assert_as_scan(samples, table, random_items(random, table, 150), settings)
