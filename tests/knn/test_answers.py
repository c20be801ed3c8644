import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

from classifier.errors import BadInput
from classifier.knn.answers import TieRule, classify, classify_variants, gaps, left_out_as_constant
from classifier.knn.samples import Samples
from classifier.knn.settings import VOTES, Settings
from tests.knn import reference
from tests.knn.tables import LABEL_RANK, Table, correlated, grid, mixed, random_items, random_settings

nan = np.nan


def samples_of(values, labels, nominal=None):
    values = np.array(values, float).reshape(len(labels), -1)
    return Samples.from_arrays(values, labels, np.arange(len(labels)), nominal or [False] * values.shape[1])


def ask(samples, item, *, rank=None, weights=None, show=None, **settings):
    rank = np.arange(len(samples.label_counts)) if rank is None else rank
    settings = Settings(**{"scaling": "none"} | settings)
    return classify(samples, [item], settings, weights or [1] * len(item), rank, show=show)


def test_the_unknown_movie_is_a_romance():
    movies = samples_of([[3, 104], [2, 100], [1, 81], [101, 10], [99, 5], [98, 2]], [1, 1, 1, 0, 0, 0])
    answers = ask(movies, [18, 90], k=3, show=6)
    ids, labels, distances, votes = (
        answers.neighbours(0)[part] for part in ("id", "label", "distance", "vote")
    )
    assert (answers.labels[0], answers.voter_count[0], answers.tie_rule[0]) == (1, 3, TieRule.NONE)
    assert (ids.tolist(), labels.tolist()) == ([1, 2, 0, 3, 4, 5], [1, 1, 1, 0, 0, 0])
    assert distances == approx([18.868, 19.235, 20.518, 115.278, 117.414, 118.929], abs=5e-4)
    assert votes == approx([1 / 3] * 3 + [0] * 3)


def test_samples_level_with_the_kth_share_the_seats_left():
    answers = ask(samples_of([0.5, 2, -2, 2, 9], [0, 1, 1, 2, 2]), [0], k=2)
    assert answers.neighbours(0)["vote"] == approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])
    labels, shares = answers.votes(0)
    assert labels.tolist() == [0, 1, 2] and shares == approx([1 / 2, 1 / 3, 1 / 6])


@pytest.mark.parametrize(
    ("values", "labels", "rank", "winner", "rule"),
    [
        ([2, -1], [0, 1], [0, 1], 1, TieRule.NEAREST),
        ([1, -1, 9], [0, 1, 1], [0, 1], 1, TieRule.COMMONEST),
        ([1, -1], [0, 1], [1, 0], 1, TieRule.ALPHABET),
        ([1, -1, 1, 9], [0, 1, 2, 2], [0, 1, 2], 2, TieRule.COMMONEST),
        ([1, -1, 1, 9, 9], [1, 2, 0, 1, 2], [0, 2, 1], 2, TieRule.ALPHABET),
    ],
)
def test_level_votes(values, labels, rank, winner, rule):
    answers = ask(samples_of(values, labels), [0], k=2, rank=rank)
    assert (answers.labels[0], answers.votes(0)[0][0], answers.tie_rule[0]) == (winner, winner, rule)


def test_only_exact_matches_vote_by_distance():
    answers = ask(samples_of([5, 5.001, 5.002], [1, 0, 0]), [5], vote="distance")
    assert (answers.labels[0], answers.voter_count[0], answers.neighbours(0)["distance"].tolist()) == (
        1,
        1,
        [0],
    )


def test_no_samples_is_an_error():
    with pytest.raises(BadInput, match="no samples"):
        ask(samples_of([1], [0]).edited([0], [], [], []), [1])


@pytest.mark.parametrize(("item", "weights"), [([nan, nan], [1, 1]), ([1, nan], [0, 1])])
def test_an_item_with_nothing_to_measure_gets_no_label(item, weights):
    answers = ask(samples_of([[1, 2]], [0]), item, weights=weights, show=1)
    assert answers.labels[0] == -1
    assert not answers.votes(0)[0].size and not answers.neighbours(0).size


def test_when_every_feature_is_left_out_all_samples_tie_at_zero():
    answers = ask(samples_of([7] * 30, [0] * 10 + [1] * 20), [8], k=1, scaling="standard")
    assert (answers.labels[0], answers.voter_count[0], answers.reach[0], answers.many_tied[0]) == (
        1,
        30,
        0,
        False,
    )


@pytest.mark.parametrize(("count", "many"), [(20, False), (21, True)])
def test_many_tied(count, many):
    assert ask(samples_of([7] * count, [0] * count), [8], k=2).many_tied[0] == many


@pytest.mark.parametrize(
    ("item", "weights", "rank"), [([1], [1, 1], [0]), ([1, 2], [1], [0]), ([1, 2], [1, 1], [])]
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(item, weights, rank):
    with pytest.raises(ValueError):
        ask(samples_of([[1, 2]], [0]), item, weights=weights, rank=rank)


def test_ties_among_ten_thousand_labels_stay_in_bounded_memory():
    samples = samples_of(np.ones(20_000), np.arange(20_000) % 10_000).indexed(Settings(), [1])
    tracemalloc.start()
    answers = classify(samples, np.zeros((300, 1)), Settings(scaling="none"), [1], np.arange(10_000)[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 10_000 * 4
    assert (answers.labels == 9999).all() and (answers.voter_count == 20_000).all()
    assert answers.votes(7)[0].tolist() == list(range(9999, -1, -1))
    assert answers.neighbours(7)["id"].tolist() == list(range(100))


def test_a_large_batch_gives_every_vote_of_a_wide_tie():
    samples = samples_of([0, 0, 0, 0, 5], [0, 1, 2, 3, 4])
    answers = classify(samples, [[0], [5]] * 60, Settings(k=1), [1], LABEL_RANK)
    assert answers.shares(np.arange(5)).tolist() == [[0.25] * 4 + [0], [0] * 4 + [1]] * 60


@pytest.mark.parametrize("seed", range(6))
def test_variants_from_one_search_equal_separate_searches(seed):
    random = np.random.default_rng(seed)
    table = mixed(random, Table.of(random, grid(random, 300, 5)))
    samples, first = table.samples().indexed(Settings(), table.weights), random_settings(random)
    variants = [
        Settings(k, first.metric, first.scaling, vote, balanced)
        for k in (4, 1, 30)
        for vote in VOTES
        for balanced in (False, True)
    ]
    ballots = classify_variants(
        samples, table.values, variants, table.weights, LABEL_RANK, leave_out=table.ids
    )
    for number, variant in enumerate(variants):
        alone = classify(samples, table.values, variant, table.weights, LABEL_RANK, leave_out=table.ids)
        shares = alone.shares(np.arange(5))
        assert (ballots.label[number] == alone.labels).all()
        assert (ballots.voter_count[number] == alone.voter_count).all()
        assert np.allclose(ballots.own_share[number], shares[np.arange(300), table.labels])
        assert np.allclose(ballots.squared_shares[number], (shares**2).sum(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_gaps_are_the_references(seed):
    random = np.random.default_rng(seed)
    table, settings = mixed(random, Table.of(random, correlated(random, 20, 11))), random_settings(random)
    for item in random_items(random, table, 5):
        expected = reference.gaps(table.values, item, settings, table.nominal, table.weights)
        assert np.allclose(
            gaps(table.samples(), item, table.values, settings, table.weights), expected, atol=0
        )


def test_constant_features_on_which_an_item_differs():
    samples = samples_of(
        [[0.3, 1, nan, 0, 4], [0.3, 2, nan, 0, 4]], [0, 0], [False, False, False, True, False]
    )
    items, weights = [[9, 9, 9, -1, 9], [0.1 + 0.2, 1, 1, 0, 4], [nan] * 5], [1, 1, 1, 1, 0]
    assert np.argwhere(left_out_as_constant(samples, items, Settings(), weights)).tolist() == [[0, 0]]
    assert not left_out_as_constant(samples, items, Settings(scaling="none"), weights).any()


def test_threads_share_samples():
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 5000, 10))
    samples = table.samples().indexed(Settings(), table.weights)

    def reach(count):
        return classify(samples, table.values[:count] + 0.1, Settings(), table.weights, LABEL_RANK).reach

    expected = reach(2000)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            (found == expected[: len(found)]).all() for found in pool.map(reach, [2000, 1, 700, 1] * 8)
        )
