import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from classifier.kinds.base import CODE, NUMBER
from classifier.knn import estimates as estimating
from classifier.knn.answers import classify
from classifier.knn.estimates import ONE_LABEL, Estimates, means_by_variant
from classifier.knn.filters import Filter, Range
from classifier.knn.samples import Samples
from classifier.knn.scores import GONE, NO_SCORES, Scores, Term
from classifier.knn.settings import Settings
from tests.knn import reference

TYPES = np.array([NUMBER, NUMBER, CODE])


def columns_of(values, numbers, scores):
    return np.column_stack([scores.extend(np.array(values, float)), numbers])


def samples_of(values, numbers, scores=NO_SCORES, types=None):
    types = [NUMBER] * len(values[0]) if types is None else types
    ids, all_types = np.arange(len(values)), [*types, *[NUMBER] * (len(scores) + 1)]
    return Samples.from_arrays(columns_of(values, numbers, scores), 0 * ids, ids, all_types)


def predict(samples, items, settings, weights, scores=NO_SCORES, **options):
    items = columns_of(items, np.full(len(items), np.nan), scores)
    answers = classify(samples, items, settings, [*weights, *scores.weights, 0], ONE_LABEL, **options)
    return Estimates(samples, items, answers, scores)


def random_scores(random, logarithmic):
    """The first score adjusts, and the second is measured."""
    points = [np.array([0.0, 1, 3]), np.array([0.5, 2.5]), np.array([0.0, 2])]
    terms = tuple(
        Term(column, column == 2, own, random.normal(size=(len(own), 2)), random.uniform(0.3, 1, 2))
        for column, own in enumerate(points)
    )
    return Scores(terms, np.array([0, 0.7]), np.array([GONE, GONE]), 0.3, logarithmic)


def coarse_values(random, count, levels):
    values = random.integers(0, levels, (count, 3)).astype(float)
    values[random.random(values.shape) < 0.15] = np.nan
    return values


def term_of(term, given, score=0):
    if math.isnan(given):
        return 0
    return reference.term(given, term.points.tolist(), term.amounts[:, score].tolist(), term.nominal)


def plain_adjustments(item, sample, scores):
    return [
        0 if math.isnan(given) else scores.unit * (term_of(term, given) - term_of(term, theirs))
        for term, given, theirs in zip(scores.terms, item, sample, strict=True)
    ]


def plain_value(values, numbers, item, settings, weights, scores, allowed=None):
    """The definition: the value, and each voter's adjusted label by row."""
    rows = np.arange(len(values)) if allowed is None else np.flatnonzero(allowed)
    measured, nominal = scores.extend(np.vstack([values, item])), [*(TYPES == CODE), False, False]
    apart = reference.distances(measured[:-1], measured[-1], settings, nominal, [*weights, *scores.weights])
    unscaled = replace(settings, metric="manhattan", scaling="none")
    votes = reference.answer(apart[rows, None], 0 * rows, [0], unscaled).votes
    totals = {rows[at]: sum(plain_adjustments(item, values[rows[at]], scores)) for at in votes}
    adjusted = {
        row: numbers[row] * math.exp(total) if scores.logarithmic else numbers[row] + total
        for row, total in totals.items()
    }
    pairs = list(zip(votes.values(), adjusted.values(), strict=True))
    if scores.logarithmic and min(adjusted.values()) > 0:
        return math.prod(number**vote for vote, number in pairs), adjusted
    mean = sum(vote * number for vote, number in pairs)
    return max(mean, 0) if min(numbers) >= 0 else mean, adjusted


@pytest.mark.parametrize("vote", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_untuned_it_equals_scikit_learn(metric, vote):
    random = np.random.default_rng(0)
    values, numbers = random.normal(size=(700, 4)) * [1, 10, 100, 0.1], random.normal(size=700)
    items, settings = np.vstack([values[500:], values[:5]]), Settings(7, metric, vote=vote)
    peer = make_pipeline(StandardScaler(), KNeighborsRegressor(7, weights=vote, metric=metric))
    samples = samples_of(values[:500], numbers[:500]).indexed(settings, [1, 1, 1, 1, 0])
    expected = peer.fit(values[:500], numbers[:500]).predict(items)
    assert predict(samples, items, settings, [1] * 4).values == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize(("count", "levels", "k"), [(3, 4, 5), (80, 5, 4), (1500, 2, 3)])
@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_it_equals_the_reference_with_ties_blanks_and_edits(monkeypatch, vote, count, levels, k, logarithmic):
    monkeypatch.setattr(estimating, "_VOTERS_AT_ONCE", 150)
    monkeypatch.setattr(estimating, "_CELLS_AT_ONCE", 300)
    random, settings, weights = np.random.default_rng(count), Settings(k, "manhattan", vote=vote), [1, 2, 0.5]
    scores = random_scores(random, logarithmic)
    values, numbers = coarse_values(random, count + 2, levels), random.lognormal(size=count + 2)
    samples = samples_of(values[:count], numbers[:count], scores, TYPES)
    samples = samples.indexed(settings, [*weights, *scores.weights, 0])
    values[1], numbers[[1, count]] = values[count + 1], [0, -2]
    edited = np.array([1, count, count + 1])
    samples = samples.edited([0], edited, columns_of(values[edited], numbers[edited], scores), 0 * edited)
    items = np.vstack([coarse_values(random, 12, levels), [[9, -9, -1]], values[edited]])
    items = items[~np.isnan(items).all(axis=1)]

    found, most_voters = predict(samples, items, settings, weights, scores), 0
    for place, item in enumerate(items):
        value, adjusted = plain_value(values[1:], numbers[1:], item, settings, weights, scores)
        assert found.values[place] == pytest.approx(value, rel=1e-9, abs=1e-12)
        assert found.geometric[place] == (logarithmic and min(adjusted.values()) > 0)
        rows = np.array(list(adjusted))
        comparables = found.comparables(place, rows + 1)
        assert comparables.labels.tolist() == numbers[rows + 1].tolist()
        assert comparables.adjusted == pytest.approx(list(adjusted.values()))
        assert comparables.adjustments[0] == pytest.approx(
            plain_adjustments(item, values[rows[0] + 1], scores)
        )
        most_voters = max(most_voters, len(rows))
    assert most_voters > 100 or count < 1500


@pytest.mark.parametrize("logarithmic", [False, True])
def test_an_item_equal_to_a_sample_gets_its_very_label(logarithmic):
    random = np.random.default_rng(0)
    scores, values = random_scores(random, logarithmic), random.uniform(0, 3, (50, 3)).round(1)
    values[:, 2], numbers = random.integers(0, 3, 50), random.lognormal(12, size=50).round(2)
    samples = samples_of(values, numbers, scores, TYPES)
    found = predict(samples, values, Settings(vote="distance"), [1, 1, 1], scores)
    assert found.values.tolist() == numbers.tolist()
    assert not found.spreads.any()


def test_a_value_is_negative_only_while_some_label_is():
    slope = Term(0, False, np.array([0.0, 10]), np.array([[-1.0], [1]]), np.ones(1))
    scores = Scores((slope,), np.zeros(1), np.array([GONE]), 50.0)
    samples = samples_of([[4], [5], [10]], [10, 30, 90], scores)
    found = predict(samples, [[0], [2.75]], Settings(2), [1], scores)
    assert found.comparables(0, [0, 1]).adjusted == pytest.approx([-30, -20])
    assert found.values == pytest.approx([0, 2.5])
    assert found.spreads == pytest.approx([25, 5])
    in_debt = samples.edited([], [3], columns_of([[10]], [-1], scores), [0])
    assert predict(in_debt, [[0]], Settings(2), [1], scores).values == pytest.approx([-25])
    assert predict(in_debt.edited([3], [], [], []), [[0]], Settings(2), [1], scores).values == [0]


def test_an_item_with_nothing_to_go_on_has_no_value_and_no_item_is_no_error():
    samples = samples_of([[1], [2], [4]], [10, 20, 60])
    found = predict(samples, [[np.nan], [1.4]], Settings(2), [1])
    assert np.array_equal(found.values, [np.nan, 15], equal_nan=True)
    assert found.spreads[1] == 5
    assert predict(samples, np.empty((0, 1)), Settings(2), [1]).values.shape == (0,)


def test_one_search_gives_the_values_under_many_settings():
    random = np.random.default_rng(0)
    scores, ids = random_scores(random, True), np.arange(60)
    samples = samples_of(coarse_values(random, 200, 4), random.lognormal(size=200), scores, TYPES)
    variants = [Settings(k, vote=vote) for k in (1, 4, 30) for vote in ("distance", "uniform", "steep")]
    weights = np.array([1, 1, 1, 0, 0.7, 0])
    together = means_by_variant(samples, ids, variants, weights, scores)
    for variant, means in zip(variants, together, strict=True):
        answers, alone = estimating.left_out(samples, ids, variant, weights, scores)
        assert means.value == pytest.approx(alone.values, nan_ok=True)
        assert means.reach == pytest.approx(answers.reach, nan_ok=True)


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize(("count", "k"), [(25, 9), (3000, 3)])
def test_a_filtered_value_equals_the_reference_however_few_qualify(count, k, logarithmic):
    random, settings, weights = np.random.default_rng(count), Settings(k, vote="distance"), [1, 2, 0.5]
    scores, where = random_scores(random, logarithmic), Filter(ranges=(Range(0, 1, 2),), same=(2,))
    values, numbers = coarse_values(random, count, 3), random.lognormal(size=count)
    samples = samples_of(values, numbers, scores, TYPES).indexed(settings, [*weights, *scores.weights, 0])
    items = np.vstack([coarse_values(random, 10, 3), [[1, 1, -1], [np.nan, np.nan, 1]]])
    found, voter_counts = predict(samples, items, settings, weights, scores, where=where), []
    for item, value in zip(items, found.values, strict=True):
        allowed = (values[:, 0] >= 1) & (values[:, 0] <= 2) & (values[:, 2] == item[2])
        if allowed.any():
            expected, adjusted = plain_value(values, numbers, item, settings, weights, scores, allowed)
            assert value == pytest.approx(expected, rel=1e-9)
            voter_counts.append(len(adjusted))
        else:
            assert np.isnan(value)
    assert max(voter_counts) < k if count == 25 else max(voter_counts) > 100
