"""The engine benchmark again, on real tables that played no part in tuning the search."""

import pandas as pd

from benchmarks.engine import compare
from benchmarks.measure import corpus_file
from benchmarks.workloads import Workload, mlbench


def dry_beans() -> Workload:
    frame = pd.read_csv(corpus_file("accuracy/bean.csv"))
    labels = frame.pop("label").to_numpy()
    return Workload.split(frame.to_numpy(float), labels, 3000)


def main() -> None:
    compare({"DNA": lambda: mlbench("DNA", "Class", 2000), "Dry beans": dry_beans})
