"""The same three folds on ten tables that played no part in any choice, with three peers run beside them."""

from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier

from benchmarks.accuracy import held_out_and_shown
from benchmarks.accuracy_tables import FOLDS, Table
from benchmarks.measure import print_table
from benchmarks.r_tables import shuffled_from_r
from benchmarks.served import running
from benchmarks.tuning import grid_search

ROWS = 1500
# Each table's R package, and expressions for its features and its label, where `d` is the table.
TABLES = {
    "mayonnaise": ("pls", "unclass(d$NIR)", "d$oil.type"),
    "meats": ("modeldata", "d[1:100]", "d$fat > 20"),
    "musk": ("kernlab", "d[1:166]", "d$Class"),
    "ad_data": ("modeldata", "d[names(d) != 'Class']", "d$Class"),
    "birthwt": ("MASS", "d[2:9]", "d$low"),
    "promotergene": ("kernlab", "d[-1]", "d$Class"),
    "Soybean": ("mlbench", "d[-1]", "d$Class"),
    "credit_data": ("modeldata", "d[-1]", "d$Status"),
    "cells": ("modeldata", "d[-(1:2)]", "d$class"),
    "spam": ("kernlab", "d[1:57]", "d$type"),
}


def read(tables: dict[str, tuple[str, str, str]]) -> dict[str, pd.DataFrame]:
    return {name: shuffled_from_r(name, *source)[:ROWS] for name, source in tables.items()}


def as_table(frame: pd.DataFrame) -> Table:
    return Table(list(frame), frame.astype(str).mask(frame.isna(), "").to_numpy().tolist())


def peer_scores(frame: pd.DataFrame) -> list[float]:
    """LightGBM has its own handling of blanks and categories. The others get means and one-hot columns."""
    labels, features = pd.factorize(frame["label"])[0], frame.drop(columns="label")
    native = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    plain, right = pd.get_dummies(native, dtype=float), np.zeros(3)
    for fold in range(FOLDS):
        held_out = np.arange(len(labels)) % FOLDS == fold
        filled = plain.fillna(plain[~held_out].mean()).to_numpy()
        peers: list[tuple[Any, Any]] = [
            (grid_search(), filled),
            (RandomForestClassifier(300, random_state=0, n_jobs=-1), filled),
            (LGBMClassifier(n_estimators=200, learning_rate=0.05, n_jobs=1, verbose=-1), native),
        ]
        for at, (model, values) in enumerate(peers):
            answers = model.fit(values[~held_out], labels[~held_out]).predict(values[held_out])
            right[at] += np.sum(answers == labels[held_out])
    return (100 * right / len(labels)).tolist()


def main() -> None:
    frames, scores = read(TABLES), {}
    with running(workers=1) as (_, api):
        for name, frame in frames.items():
            size = f"{name}, {len(frame):,} x {frame.shape[1] - 1}"
            scores[size] = [*peer_scores(frame), *held_out_and_shown(api, as_table(frame))]
    scores["Mean"] = np.mean(list(scores.values()), axis=0).tolist()
    print_table(
        ["Table", "Grid search", "Forest", "LightGBM", "knnsite", "Shown"],
        ([name, *(f"{score:.1f}" for score in row)] for name, row in scores.items()),
    )
