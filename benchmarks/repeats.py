"""Import and tune 30,000 rows that repeat, as a survey's do, against as many distinct ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import check, duration, print_table, timed
from benchmarks.served import run_job, running
from tests.server import Client

ROWS = 30_000


def tables(label_kind: str) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(ROWS, 3)).round(6), columns=["a", "b", "c"])
    signal = ((numbers > 0) @ [3, 2, 1] + random.normal(size=ROWS)).round(3)
    label = signal if label_kind == "number" else np.where(signal > 3, "high", "low")
    answers = (numbers > 0).replace({True: "yes", False: "no"})
    # One row differs, or no column would be left to measure.
    identical = pd.DataFrame("yes", index=numbers.index, columns=numbers.columns)
    identical.iloc[0] = "no"
    kinds = {"Distinct numbers": numbers, "Three yes/no columns": answers, "Identical rows": identical}
    return {name: frame.assign(label=label) for name, frame in kinds.items()}


def seconds(api: Client, file: Path, frame: pd.DataFrame, label_kind: str) -> float:
    frame.to_csv(file, index=False)
    taken, result = timed(lambda: run_job(api, "imports/", file, label="label", label_kind=label_kind))
    check(not result["skipped"] and result["tuning"], f"the import ended as {result}")
    return taken


def main() -> None:
    def rows(api: Client, file: Path) -> Iterator[list[str]]:
        for kind in ("category", "number"):
            frames = tables(kind)
            seconds(api, file, frames["Distinct numbers"][:2000], kind)
            times = {name: seconds(api, file, frame, kind) for name, frame in frames.items()}
            for name, taken in times.items():
                yield [kind, name, duration(taken), f"{taken / times['Distinct numbers']:.1f}"]

    with running() as (server, api):
        print_table(["Label", "Table", "Time", "Times as long"], rows(api, server.folder / "table.csv"))
