import numpy as np
import pytest

from classifier.knn.answers import classify
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores, Term
from classifier.knn.settings import SCALINGS, VOTES, Settings
from tests.knn import reference
from tests.knn.tables import GAP_METRICS, LABEL_RANK, correlated


def random_case(random):
    """Values with blanks and codes, which are nominal, and scores of them."""
    count, width, score_count = random.integers(20, 400), random.integers(1, 9), random.integers(1, 4)
    values, nominal = correlated(random, count, width), random.random(width) < 0.3
    values[:, nominal] = random.integers(0, 5, (count, nominal.sum()))
    values[random.random(values.shape) < 0.1] = np.nan
    terms = []
    for column in range(width):
        points = (
            np.flatnonzero(random.random(5) < 0.6)
            if nominal[column]
            else random.normal(size=random.integers(1, 9))
        )
        amounts = random.normal(size=(len(points), score_count))
        terms.append(
            Term(column, nominal[column], np.sort(points) * 1.0, amounts, random.random(score_count))
        )
    return values, nominal, Scores(tuple(terms), random.uniform(0.5, 5, score_count), np.arange(score_count))


def with_reference_scores(scores, values):
    def score(row, at):
        return reference.score(
            [
                (
                    None if np.isnan(row[column]) else row[column],
                    points.tolist(),
                    amounts[:, at],
                    nominal,
                    spreads[at],
                )
                for column, nominal, points, amounts, spreads, *_ in scores.terms
            ]
        )

    return np.array([[*row, *(score(row, at) for at in range(len(scores)))] for row in values])


@pytest.mark.parametrize("seed", range(25))
def test_answers_with_scores_are_the_references_when_indexed_and_edited(seed):
    random = np.random.default_rng(seed)
    values, nominal, scores = random_case(random)
    settings = Settings(
        int(random.integers(1, 9)), *(str(random.choice(each)) for each in (GAP_METRICS, SCALINGS, VOTES))
    )
    nominal, weights = scores.extend_types(nominal) > 0, scores.extend_weights(np.ones(len(nominal)))
    items, values = values[:6][~np.isnan(values[:6]).all(axis=1)], values[4:]
    labels, ids = random.integers(5, size=len(values)), np.arange(len(values))
    samples = Samples.from_arrays(scores.extend(values[:-5]), labels[:-5], ids[:-5], nominal)
    samples = samples.indexed(settings, weights).edited([], ids[-5:], scores.extend(values[-5:]), labels[-5:])

    answers = classify(samples, scores.extend(items), settings, weights, LABEL_RANK)

    stored = with_reference_scores(scores, values)
    np.testing.assert_allclose(scores.extend(values), stored, atol=1e-12)
    for at, item in enumerate(with_reference_scores(scores, items)):
        expected = reference.answer(
            stored, labels, item, settings, nominal, weights, alphabet=LABEL_RANK.__getitem__
        )
        assert answers.labels[at] == expected.label
        assert dict(zip(*answers.votes(at), strict=True)) == pytest.approx(expected.shares)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_scores_the_same_to_the_bit_in_any_batch(seed):
    values, _, scores = random_case(np.random.default_rng(seed))
    alone = np.concatenate([scores.of(row[None]) for row in values])
    np.testing.assert_array_equal(alone, scores.of(np.asfortranarray(values[::-1]))[::-1])


def test_the_example_in_the_manual():
    length = Term(0, False, np.array([4.0, 5, 7]), np.array([[-1], [0.2], [0.8]]), np.array([0.8]))
    doors = Term(1, True, np.array([0.0, 1]), np.array([[0.5], [-0.3]]), np.array([0.4]))
    scores = Scores((length, doors), np.array([3.0]), np.array([0]))
    rows = np.array([[5.5, 0], [4.5, 0], [9, 2], [6, np.nan], [np.nan, 0]])
    np.testing.assert_allclose(scores.of(rows)[:, 0], [0.85, 0.1, 0.8, 0.5, np.nan])
    assert len(scores.on(np.array([True, False])).terms) == 1
    assert not scores.on(np.array([False, True]))
