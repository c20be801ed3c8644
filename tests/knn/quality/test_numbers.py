from dataclasses import replace

import numpy as np
import pytest

from classifier.kinds.base import CODE, NUMBER, block
from classifier.knn.answers import classify
from classifier.knn.estimates import Estimates
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.importance import importance
from classifier.knn.quality.intervals import calibrate_intervals
from classifier.knn.quality.leakage import leaking_duplicates, number_give_aways
from classifier.knn.quality.number_doubts import number_doubts
from classifier.knn.quality.screening import screen
from classifier.knn.quality.tuning import refit_by_fold, tune
from classifier.knn.samples import Samples
from classifier.knn.scores import GONE, NO_SCORES, Scores, Term
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split
from tests.knn.test_estimates import predict, samples_of

TYPES = [NUMBER, NUMBER, CODE, NUMBER, NUMBER]


def houses(count, seed=0):
    """A price goes by area, age and district, each by a factor. The last two features are noise."""
    random = np.random.default_rng(seed)
    area, age, district = (
        random.uniform(30, 300, count),
        random.uniform(0, 80, count),
        random.integers(0, 4, count),
    )
    prices = 2000 * area * 0.99**age * 1.6**district * random.lognormal(0, 0.05, count)
    return np.column_stack([area, age, district, random.normal(size=(count, 2))]), prices


def tuned(values, numbers, types=None, **options):
    """The tuning, and the samples under its scores."""
    chosen = tune(
        samples_of(values, numbers, types=types), Settings(), np.ones(values.shape[1]), None, **options
    )
    return chosen, samples_of(values, numbers, chosen.scores, types)


def evaluated(chosen, samples, **options):
    return evaluate(samples, chosen.settings, chosen.weights, scores=chosen.scores, tuning=chosen, **options)


def predicted(chosen, samples, items):
    return predict(samples, items, chosen.settings, chosen.weights, chosen.scores)


def test_without_scores_tuning_finds_the_features_that_matter_and_adjusts_nothing():
    chosen, samples = tuned(*houses(400), TYPES, try_scores=False)
    assert not chosen.scores
    assert chosen.weights[:3].min() > 3 * chosen.weights[3:].max()
    assert chosen.comparison.gain > 0.3 * chosen.comparison.before
    assert evaluated(chosen, samples).errors.mean_absolute_error == pytest.approx(chosen.comparison.after)


@pytest.fixture(scope="module")
def market():
    return tuned(*houses(600), TYPES)


def test_prices_are_adjusted_by_percentages_and_the_error_shown_is_that_of_new_items(market):
    chosen, samples = market
    items, truth = houses(3000, seed=1)
    error, shown = abs(predicted(*market, items).values - truth).mean(), evaluated(*market).errors
    assert chosen.scores.logarithmic
    assert chosen.scores.weights[0] == 0
    assert error < 0.055 * truth.mean()  # The noise alone makes 0.04.
    assert shown.mean_absolute_error == pytest.approx(error, rel=0.15)
    assert shown.mean_absolute_error == pytest.approx(chosen.comparison.after)
    assert shown.baseline == pytest.approx(abs(houses(600)[1] - shown.median).mean())
    assert shown.r2 > 0.98

    older = samples.take([0])[0][:, :5]
    years, older[0, 1] = 70 - older[0, 1], 70
    adjustments = predicted(*market, older).comparables(0, [0]).adjustments[0]
    assert adjustments == pytest.approx([0, years * np.log(0.99), 0, 0, 0], rel=0.1)


def test_curves_are_flat_outside_the_stored_range(market):
    largest = houses(600)[0][:, 0].max()
    found = predicted(*market, [[area, 10, 1, 0, 0] for area in (largest - 20, largest, 1e9)])
    smaller, at_the_end, beyond = (found.comparables(item, [0]).adjusted[0] for item in range(3))
    assert smaller < at_the_end == beyond


def test_a_copy_is_judged_under_scores_that_its_samples_had_no_part_in():
    random = np.random.default_rng(0)
    values = random.normal(size=(1200, 40))
    numbers = values[:, :20].sum(axis=1) + 2 * random.normal(size=1200)
    chosen, samples = tuned(values[:200], numbers[:200])
    refit = refit_by_fold(samples, chosen.settings, chosen.weights, chosen.scores, ROWS, numeric=True)
    error = abs(predicted(chosen, samples, values[200:]).values - numbers[200:]).mean()
    flattered = evaluated(replace(chosen, by_fold=()), samples).errors.mean_absolute_error
    assert flattered < 0.9 * error < evaluated(refit, samples).errors.mean_absolute_error < 1.3 * error


def test_a_label_of_zero_or_less_added_after_tuning_in_logarithms_gets_the_plain_mean(market):
    chosen, samples = market
    values = samples.take([0, 1])[0]
    values[:, -1] = [0, -50_000]
    edited = samples.edited([], [1000, 1001], values, [0, 0])
    items = values[:, :5] + [1, 0, 0, 0, 0]
    found = predict(
        edited, items, replace(chosen.settings, k=2, vote="uniform"), chosen.weights, chosen.scores
    )
    for item in range(2):
        comparables = found.comparables(item, [item, 1000 + item])
        factor = np.exp(comparables.adjustments[0].sum())
        assert found.values[item] == pytest.approx(factor * comparables.labels.mean())
    assert not found.geometric.any()

    predictions = evaluated(chosen, edited)
    assert np.isfinite(predictions.intervals.around(predictions.answered, predictions.spreads)).all()
    doubted = number_doubts(edited, predictions.review, screen(edited, chosen.weights))
    assert {each.id for each in doubted} == {1000, 1001}
    again = tune(edited, chosen.settings, chosen.weights, None, scores=chosen.scores, earlier=chosen)
    assert again.scores.logarithmic
    values, prices = houses(200)
    assert not tuned(values, prices * (np.arange(200) > 10), TYPES)[0].scores.logarithmic


def test_differences_are_added_where_the_label_is_a_sum_in_any_unit():
    values = np.random.default_rng(0).exponential(size=(300, 3))
    numbers = 1 + values @ [5, 3, 1]
    for unit, offset in [(1, 0), (1e-12, 0), (1e12, -8e12)]:
        chosen, samples = tuned(values, numbers * unit + offset)
        assert not chosen.scores.logarithmic
        adjustments = predicted(chosen, samples, [[1, 1, 1]]).comparables(0, [7]).adjustments[0]
        assert adjustments / unit == pytest.approx((1 - values[7]) * [5, 3, 1], abs=0.01)


def test_shuffled_numbers_get_no_score_and_show_no_skill():
    values, prices = houses(300)
    chosen, samples = tuned(values, np.random.default_rng(0).permutation(prices), TYPES)
    errors = evaluated(chosen, samples).errors
    assert not chosen.scores
    assert errors.mean_absolute_error > 0.98 * errors.baseline


def test_rows_of_one_group_do_not_judge_one_another():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    values = random.normal(size=(40, 4))[groups] + random.normal(0, 0.01, (240, 4))
    split = Split.of(np.arange(240), groups=groups * 1.0)
    predictions = evaluated(*tuned(values, random.normal(size=40)[groups], split=split), split=split)
    assert predictions.errors.mean_absolute_error > 0.85 * predictions.errors.baseline
    assert predictions.figure(predictions.answered_by_all) < predictions.errors.mean_absolute_error


@pytest.mark.parametrize(
    "numbers", [[5] * 60, [0] * 59 + [1], [1] * 50 + [1e90] * 10, [1e-90, 1] * 30, [3, 4], list(range(31))]
)
@pytest.mark.parametrize("by_time", [False, True])
def test_odd_labels_are_tuned_and_evaluated(numbers, by_time):
    numbers, ids = np.array(numbers, float), np.arange(len(numbers))
    values = np.column_stack([numbers.argsort().argsort(), ids % 3, np.full(len(ids), np.nan)])
    split = Split.of(ids, times=ids * 1.0) if by_time else ROWS
    chosen, samples = tuned(values, numbers, [NUMBER, CODE, NUMBER], split=split)
    predictions = evaluated(chosen, samples, split=split)
    assert np.isfinite(
        [*predictions.answered, predictions.errors.margin, *map(predictions.figure, predictions.by_k.value)]
    ).all()
    assert (predictions.errors.r2 is None) == (np.ptp(predictions.truth) == 0)
    assert (predictions.intervals is None) == (len(predictions.ids) < 40)


def test_a_vector_and_a_text_each_make_one_adjustment():
    random, count = np.random.default_rng(0), 240
    vectors = random.normal(size=(count, 6))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) * 2**0.5
    grand, sizes = random.integers(0, 2, count), random.normal(size=count)
    words = [f"{['shabby', 'grand'][each]} flat {random.integers(999)}" for each in grand]
    numbers = 10 * grand + 10 * vectors[:, 0] + 3 * sizes + random.normal(0, 0.1, count)
    values = np.column_stack([np.full((count, 512), np.nan), vectors, sizes])
    ids, types = np.arange(count), [*block(512), *block(6), NUMBER]

    def texts(ids):
        return {0: [words[each] for each in ids]}

    def under(scores):
        columns = np.column_stack([scores.extend(values, texts(ids)), numbers])
        return Samples.from_arrays(columns, 0 * ids, ids, [*scores.extend_types(types), NUMBER])

    chosen = tune(under(NO_SCORES), Settings(), np.ones(519), None, texts=texts)
    samples, scores = under(chosen.scores), chosen.scores
    errors = evaluated(chosen, samples, texts=texts).errors
    assert errors.mean_absolute_error < 0.1 * errors.baseline
    assert importance(samples, chosen.settings, chosen.weights, np.array([0, 512, 518]), scores).min() > 0.05

    shabby, own = int(grand.argmin()), {0: ["grand flat 1", None]}
    items = np.pad(scores.extend(values[[shabby, shabby]], own), [(0, 0), (0, 1)], constant_values=np.nan)
    answers = classify(samples, items, chosen.settings, [*chosen.weights, *scores.weights, 0], [0])
    found = Estimates(samples, items, answers, scores, own, texts)
    adjustments = found.comparables(0, [shabby]).adjustments[0]
    assert adjustments == pytest.approx([10, *[0] * 518], abs=1.5)
    assert not found.comparables(1, [shabby]).adjustments.any()
    for item in range(2):
        voters = answers.voters(item, item + 1)
        assert found.values[item] == pytest.approx(
            voters.votes @ found.comparables(item, voters.ids).adjusted
        )


def test_intervals_cover_and_widen_where_the_neighbours_disagree():
    random = np.random.default_rng(0)
    values = random.uniform(-1, 1, (8000, 1))
    numbers = random.normal(size=8000) * np.where(values[:, 0] > 0, 10, 1)
    samples, settings = samples_of(values[:2000], numbers[:2000]), Settings(15)
    predictions, found = (
        evaluate(samples, settings, np.ones(1)),
        predict(samples, values[2000:], settings, [1]),
    )
    low, high = predictions.intervals.around(found.values, found.spreads).T
    covered, noisy = (low <= numbers[2000:]) & (numbers[2000:] <= high), values[2000:, 0] > 0
    assert 0.94 < covered.mean() < 0.97
    assert predictions.coverage == pytest.approx(covered.mean(), abs=0.015)
    assert covered[noisy].mean() > 0.9
    assert np.median((high - low)[noisy]) > 3 * np.median((high - low)[~noisy])


def test_an_interval_is_not_negative_unless_a_sample_is():
    values, spreads, units = np.linspace(0, 5, 100), np.ones(100), np.arange(100)
    truth = np.random.default_rng(0).poisson(values) * 1.0
    lows = [
        calibrate_intervals(truth + shift, values + shift, spreads, units)[0].around(values, spreads)[0, 0]
        for shift in (0, -1)
    ]
    assert lows[0] == 0 > lows[1]


def test_slipped_zeros_are_doubted_and_their_neighbours_are_not(market):
    chosen, clean = market
    values, prices = houses(600)
    wrong = prices.copy()
    wrong[[3, 50, 400]] *= [0.1, 10, 1000]
    values[9, 0] = 1e7
    samples = samples_of(values, wrong, chosen.scores, TYPES)
    doubted = {
        each.id: each
        for each in number_doubts(samples, evaluated(chosen, samples).review, screen(samples, chosen.weights))
    }
    assert (doubted[9].reason, doubted.pop(9).column) == ("extreme", 0)
    assert {key: each.suggested for key, each in doubted.items()} == pytest.approx(
        {key: prices[key] for key in (3, 50, 400)}
    )
    assert next(iter(doubted)) == 400
    assert not list(number_doubts(clean, evaluated(*market).review, screen(clean, chosen.weights)))


def test_a_number_like_its_neighbours_own_is_not_doubted_for_a_bad_adjustment():
    values = np.append(np.linspace(0, 1, 99), 1.2)[:, None]
    term = Term(0, False, np.array([1, 1.2]), np.array([[0.0], [-1]]), np.ones(1))
    scores = Scores((term,), np.zeros(1), np.array([GONE]), unit=500)
    samples = samples_of(values, 100 + np.arange(100) % 3, scores)
    review = evaluate(samples, Settings(), np.ones(1), scores=scores).review
    assert review.expected[-1] == 0
    assert not list(number_doubts(samples, review, screen(samples, np.ones(1))))


def test_a_column_that_restates_the_number_and_copied_rows_are_found():
    values, prices = houses(300)
    with_tax = samples_of(np.column_stack([values, prices * 1.2]), prices, types=[*TYPES, NUMBER])
    assert number_give_aways(with_tax, np.ones(6)) == [5]

    def duplicates(rows):
        samples = samples_of(values[rows], prices[rows], types=TYPES)
        predictions = evaluate(samples, Settings(1), np.ones(5))
        return leaking_duplicates(predictions, screen(samples, np.ones(5))), predictions.errors

    found, errors = duplicates(np.arange(450) % 300)
    assert found.share == pytest.approx(2 / 3)
    assert found.accuracy_without == pytest.approx(3 * errors.mean_absolute_error)
    assert duplicates(np.arange(300))[0] is None


def test_a_missing_zero_is_doubted_among_noisy_prices_and_a_count_of_none_is_not():
    random = np.random.default_rng(0)
    areas = random.uniform(50, 250, (900, 1))
    prices = 2000 * areas[:, 0] * random.lognormal(0, 0.25, 900)
    prices[:9] /= 10

    def doubted(numbers):
        samples = samples_of(areas, numbers)
        review = evaluate(samples, Settings(), np.ones(1)).review
        return {each.id for each in number_doubts(samples, review, screen(samples, np.ones(1)))}

    assert doubted(prices) == set(range(9))
    assert not doubted(random.poisson(areas[:, 0] / 50))


def test_the_error_on_rows_that_repeat_is_that_of_their_real_answers():
    random = np.random.default_rng(0)
    values = random.integers(0, 2, (3000, 2)) * 1.0
    numbers = values @ [5, 2] + random.exponential(size=3000)
    samples = samples_of(values, numbers)
    error = abs(predict(samples, values, Settings(), [1, 1]).values - numbers).mean()
    shown = evaluate(samples, Settings(), np.ones(2)).errors.mean_absolute_error
    assert shown == pytest.approx(error, rel=0.03)
