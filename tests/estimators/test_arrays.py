import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from classifier.errors import BadInput
from classifier.knn import KNNClassifier
from classifier.knn.settings import METRICS, VOTES
from tests.knn.tables import correlated

SCALERS = {"standard": StandardScaler, "range": MinMaxScaler, "none": FunctionTransformer}
THEIR_VOTES = {"uniform": "uniform", "distance": "distance", "steep": lambda distances: distances**-16}
X, Y = [[0, 0], [1, 1], [5, 5]], ["a", "a", "b"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scaling", SCALERS)
@pytest.mark.parametrize("vote", VOTES)
def test_equals_scikit_learn_where_nothing_ties(metric, scaling, vote):
    random = np.random.default_rng(0)
    values, items = np.split(correlated(random, 800, 7), [700])
    labels = random.choice([10, 9], 700)
    ours = KNNClassifier(7, metric, scaling, vote).fit(values, labels)
    scaler = SCALERS[scaling]().fit(values)
    theirs = KNeighborsClassifier(7, metric=metric, weights=THEIR_VOTES[vote])
    theirs.fit(scaler.transform(values), labels)
    scaled = scaler.transform(items)
    assert (ours.classes_ == theirs.classes_).all()
    assert (ours.predict(items) == theirs.predict(scaled)).all()
    assert np.allclose(ours.predict_proba(items), theirs.predict_proba(scaled))
    assert ours.score(items, labels[:100]) == theirs.score(scaled, labels[:100])
    for mine, other in (
        (ours.kneighbors(items, 150), theirs.kneighbors(scaled, 150)),
        (ours.kneighbors(), theirs.kneighbors()),
    ):
        assert np.allclose(mine[0], other[0]) and (mine[1] == other[1]).all()


@pytest.mark.parametrize("table", [list, pd.DataFrame, lambda rows: pd.DataFrame(rows).convert_dtypes()])
def test_text_columns_with_blanks_and_unseen_values(table):
    rows = [[0.0, "Red"], [None, "blue"], [4.0, np.nan]]
    model = KNNClassifier(metric="manhattan", scaling="none", nominal=[1]).fit(table(rows), ["x", "y", "z"])
    distances, found = model.kneighbors(table([[2, " red"], [4, "green"], [np.nan, "BLUE"]]))
    assert found.tolist() == [[0, 1, 2], [2, 1, 0], [1, 0, 2]]
    assert np.allclose(distances, [[2, 3, 3], [1, 1 + 8**0.5, 5], [0, 1, 1]])


def test_nominal_numbers_are_only_equal_or_not():
    model = KNNClassifier(nominal=[0], weights=[2]).fit(
        np.array([[0.25], [0.5], [-700], [np.nan]]), [1, 2, 3, 4]
    )
    assert model.kneighbors([[0.5], [-1]])[0].tolist() == [[0, 2, 2, 2], [2, 2, 2, 2]]


def test_labels_are_compared_as_folded_texts():
    model = KNNClassifier(k=3).fit([[1], [-1], [9], [9]], ["Pear", "apple", "PEAR ", "Apple"])
    assert model.classes_.tolist() == ["Pear", "apple"]
    assert model.predict([[0]]).tolist() == ["apple"]


def test_fit_keeps_a_copy():
    values = np.array(X, float)
    model = KNNClassifier(k=1).fit(values, Y)
    values[:] = values[::-1]
    assert model.predict([[5, 5]]).tolist() == ["b"]


def test_parameters_set_after_fitting_count_at_once():
    model = KNNClassifier(k=1, scaling="none").fit([[0, 9], [1, 8], [5, 0]], Y)

    assert model.predict([[0, 0]]).tolist() == ["b"]
    assert model.set_params(weights=[1, 0]).predict([[0, 0]]).tolist() == ["a"]
    assert model.set_params(weights=None, k=3).predict([[0, 0]]).tolist() == ["a"]


def test_neighbours_can_be_filtered():
    model = KNNClassifier(k=1).fit([[0, 1], [1, 2], [2, 1], [3, 2]], list("abcd"))

    assert model.kneighbors([[0.1, 2]], 2, same="x1")[1].tolist() == [[1, 3]]
    assert model.kneighbors(same=["x1"])[1].tolist() == [[2], [3], [0], [1]]
    assert model.predict([[0, 1]], where={"label": np.array(["c", "d"])}).tolist() == ["c"]
    with pytest.raises(BadInput, match="Only 2 samples qualify for row 0"):
        model.kneighbors([[0, 1]], 3, same="x1")
    with pytest.raises(BadInput, match="Only 1 samples qualify for row 0"):
        model.kneighbors(n_neighbors=2, same="x1")
    with pytest.raises(BadInput, match="Row 1 of X: No sample"):
        model.predict([[0, 1], [0, 7]], same="x1")


def test_grid_search_and_pickle():
    values = correlated(np.random.default_rng(0), 300, 5)
    labels = values[:, 0] > 0
    search = GridSearchCV(KNNClassifier(), {"k": [3, 100]}, scoring="neg_brier_score", cv=3).fit(
        values, labels
    )
    assert search.best_params_ == {"k": 3}
    assert (
        pickle.loads(pickle.dumps(search.best_estimator_)).predict(values) == search.predict(values)
    ).all()


@pytest.mark.parametrize(
    ("parameters", "values", "labels", "message"),
    [
        ({"k": 0}, X, Y, "k must be"),
        ({"nominal": [2]}, X, Y, "nominal must be a whole number from 0 to 1"),
        ({"nominal": [True, False]}, X, Y, "nominal must be"),
        ({"weights": [1]}, X, Y, "each of the 2 columns"),
        ({"weights": [1, -1]}, X, Y, "weight must be"),
        ({}, [1, 2, 3], Y, "rows and columns"),
        ({}, [[1], [2, 3], [4]], Y, "differ in length"),
        ({}, np.empty((0, 2)), [], "at least one sample"),
        ({}, [[1, "red"]], ["a"], "Column 1 of X: “red” is not a number"),
        ({}, [[1j]], ["a"], "not a number"),
        ({}, [[1, np.nan], [1, -np.inf]], Y[:2], "Row 1, column 1"),
        ({}, X, Y[:2], "each of the 3 rows"),
        ({}, X, ["a", None, "b"], "Row 1 of y is blank"),
        ({}, X, [1, 2, np.nan], "Row 2 of y is blank"),
    ],
)
def test_bad_samples(parameters, values, labels, message):
    with pytest.raises(BadInput, match=message):
        KNNClassifier(**parameters).fit(values, labels)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([1, 2], r"pass \[item\]"),
        ([[1, 2, 3]], "3 features"),
        ([[1, 1e101]], "at most 1e100"),
        ([[1, 2], [None, np.nan]], "Row 1 of X gives no value"),
        (pd.DataFrame(X, columns=["y", "z"]), "no column for “x”"),
    ],
)
def test_bad_items(items, message):
    with pytest.raises(BadInput, match=message):
        KNNClassifier().fit(pd.DataFrame(X, columns=["x", "y"]), Y).predict(items)


def test_not_fitted():
    with pytest.raises(ValueError, match="call fit"):
        KNNClassifier().predict(X)
