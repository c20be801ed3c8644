"""The same three folds on four tables that played no part in any choice, with three peers run beside them."""

from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.accuracy_tables import FOLDS
from benchmarks.accuracy_unseen import as_table, read
from benchmarks.measure import print_table
from benchmarks.numbers import held_out
from benchmarks.served import running
from benchmarks.tuning import grid_search

_WEATHER = "d[grep('^(date|humidity|pressure|wind|gust|percip|weather)', names(d))]"
# Each table's R package, and expressions for its features and its label, where `d` is the table.
TABLES = {
    "car_prices": ("modeldata", "d[names(d) != 'Price']", "d$Price"),
    "stackoverflow": ("modeldata", "d[names(d) != 'Salary']", "d$Salary"),
    "Ozone": ("mlbench", "d[!is.na(d$V4), -4]", "d$V4[!is.na(d$V4)]"),
    "Chicago": ("modeldata", _WEATHER, "d$temp_min"),  # in Fahrenheit, with zeros and negative values
}


def peer_errors(frame: pd.DataFrame) -> list[float]:
    """LightGBM has its own handling of blanks and categories. The others get means and one-hot columns."""
    labels, features = frame["label"].to_numpy(float), frame.drop(columns="label")
    if "date" in features:
        dates = pd.to_datetime(features.pop("date"))
        features = features.assign(
            elapsed=(dates - dates.min()).dt.days, weekday=dates.dt.weekday, day=dates.dt.dayofyear
        )
    native = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    plain, errors = pd.get_dummies(native, dtype=float), np.zeros(3)
    for fold in range(FOLDS):
        rest = np.arange(len(labels)) % FOLDS == fold
        filled = plain.fillna(plain[~rest].mean()).to_numpy()
        knn = grid_search().set_params(
            estimator__knn=KNeighborsRegressor(), scoring="neg_mean_absolute_error"
        )
        peers: list[tuple[Any, Any]] = [
            (knn, filled),
            (RandomForestRegressor(100, max_features=0.5, random_state=0, n_jobs=-1), filled),
            (LGBMRegressor(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1), native),
        ]
        for at, (model, values) in enumerate(peers):
            errors[at] += abs(
                model.fit(values[~rest], labels[~rest]).predict(values[rest]) - labels[rest]
            ).sum()
    return (errors / len(labels)).tolist()


def main() -> None:
    frames, rows, ratios = read(TABLES), [], []
    with running(workers=1) as (_, api):
        for name, frame in frames.items():
            outcome = held_out(api, as_table(frame), label_kind="number")
            errors = [*peer_errors(frame), outcome.error]
            size = f"{name}, {len(frame):,} x {frame.shape[1] - 1}"
            rows.append([size, *(f"{error:,.5g}" for error in errors), *outcome.cells()])
            ratios.append([error / errors[1] for error in errors])
    means = [f"{geometric_mean(column):.3f}" for column in zip(*ratios, strict=True)]
    print_table(
        ["Table", "Tuned KNN", "Forest", "LightGBM", "knnsite", "Shown / held-out", "Coverage", "Split"],
        [*rows, ["Ratio to the forest", *means, "", "", ""]],
    )
