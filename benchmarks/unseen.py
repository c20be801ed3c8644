"""The engine benchmark again, on small real tables outside the seven workloads."""

from functools import partial

import pandas as pd

from benchmarks.engine import compare
from benchmarks.measure import corpus_file
from benchmarks.workloads import Workload, mlbench


def from_corpus(name: str, samples: int) -> Workload:
    frame = pd.read_csv(corpus_file(f"accuracy/{name}.csv")).dropna()
    labels = frame.pop("label").to_numpy()
    return Workload.split(frame.select_dtypes("number").to_numpy(float), labels, samples)


def main() -> None:
    compare(
        {
            "Bank marketing, numeric features": partial(from_corpus, "bank", 2700),
            "Churn, numeric features": partial(from_corpus, "churn", 3000),
            "DNA": partial(mlbench, "DNA", "Class", 2000),
            "Dry beans": partial(from_corpus, "bean", 3000),
        }
    )
