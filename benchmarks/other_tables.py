"""The engine benchmark again, on more real tables that the search was profiled on."""

from functools import partial

import pandas as pd

from benchmarks.engine import compare
from benchmarks.measure import corpus_file
from benchmarks.r_tables import shuffled_from_r
from benchmarks.real_tables import as_numbers
from benchmarks.workloads import Workload, mlbench


def from_corpus(name: str, samples: int) -> Workload:
    frame = pd.read_csv(corpus_file(f"accuracy/{name}.csv")).dropna()
    labels = frame.pop("label").to_numpy()
    return Workload.split(frame.select_dtypes("number").to_numpy(float), labels, samples)


def from_r(*source: str) -> Workload:
    return as_numbers(shuffled_from_r(*source))


def main() -> None:
    compare(
        {
            "Bank marketing, numeric features": partial(from_corpus, "bank", 2700),
            "Churn, numeric features": partial(from_corpus, "churn", 3000),
            "DNA": partial(mlbench, "DNA", "Class", 2000),
            "Dry beans": partial(from_corpus, "bean", 3000),
            "flchain": partial(from_r, "flchain", "survival", "d[1:8]", "d$death"),
            "Chem97": partial(
                from_r, "Chem97", "mlmRev", "d[c('lea', 'gender', 'age', 'gcsescore')]", "d$score"
            ),
            "Fertility": partial(from_r, "Fertility", "AER", "d[-1]", "d$morekids"),
        }
    )
