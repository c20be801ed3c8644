"""The classes keep scikit-learn's conventions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from classifier.knn import KNNClassifier, KNNRegressor
from tests.knn.tables import correlated

TIES = "A level vote goes to the nearest voter, where the check wants the first of the classes"


@pytest.mark.filterwarnings(
    "ignore:Estimator .* does not inherit", "ignore::sklearn.exceptions.SkipTestWarning"
)
@pytest.mark.parametrize(
    ("estimator", "exceptions"),
    [
        (KNNClassifier(), {"check_classifiers_train": TIES}),
        # Votes by distance are never level there, so that the rest of that check is made.
        (KNNClassifier(vote="distance"), {}),
        (KNNRegressor(), {}),
    ],
    ids=["classifier", "classifier-by-distance", "regressor"],
)
def test_check_estimator(estimator, exceptions):
    results = check_estimator(estimator, on_fail=None)

    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert failed.keys() == exceptions.keys(), failed
    assert sum(each["status"] == "passed" for each in results) >= 48


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_the_regressor_equals_scikit_learns_where_nothing_ties(metric, vote):
    random = np.random.default_rng(0)
    values, items = np.split(correlated(random, 800, 7), [700])
    numbers, masses = random.normal(size=700), random.random(100)
    ours = KNNRegressor(7, metric, vote=vote).fit(values, numbers)
    theirs = make_pipeline(StandardScaler(), KNeighborsRegressor(7, metric=metric, weights=vote))
    predicted = theirs.fit(values, numbers).predict(items)

    assert np.allclose(ours.predict(items), predicted)
    assert ours.score(items, numbers[:100], masses) == pytest.approx(
        r2_score(numbers[:100], predicted, sample_weight=masses)
    )


def test_searching_and_cross_validating_on_a_table_with_texts():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"colour": random.choice(["red", "green"], 120), "size": random.normal(size=120)})
    prices = table["size"] + 5 * (table["colour"] == "red")
    grid = {"k": np.array([2, 60]), "balanced": np.array([True, False])}

    search = GridSearchCV(KNNClassifier(), grid, cv=3, error_score="raise").fit(table, table["size"] > 1)
    folds = cross_val_score(KNNRegressor(), table, prices, groups=np.arange(120) // 4, cv=GroupKFold(3))

    assert search.best_params_["k"] == 2
    assert search.feature_names_in_.tolist() == ["colour", "size"]
    assert folds.min() > 0.95
