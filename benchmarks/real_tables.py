"""Three whole public tables on which nothing was tuned: the search alone, then the site with its defaults."""

from functools import partial

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.accuracy_tables import evaluation_of, imported
from benchmarks.accuracy_unseen import as_table
from benchmarks.engine import compare
from benchmarks.measure import duration, print_table, timed
from benchmarks.r_tables import shuffled_from_r
from benchmarks.served import result_of, running
from benchmarks.workloads import Workload
from tests.server import Client

ITEMS = 2500
# Each table's R package, and expressions for its features and its label, where `d` is the table.
TABLES = {
    "CPS1988": ("AER", "d[names(d) != 'parttime']", "d$parttime"),
    "Hsb82": ("mlmRev", "d[c('sx', 'ses', 'mAch', 'meanses', 'sector')]", "d$minrty"),
    "ticdata": ("kernlab", "d[names(d) != 'CARAVAN']", "d$CARAVAN"),
}


def as_numbers(frame: pd.DataFrame) -> Workload:
    """For the peers, which take neither categories nor blanks."""
    plain = pd.get_dummies(frame.drop(columns="label"), dtype=float, drop_first=True)
    return Workload.split(
        plain.fillna(plain.mean()).to_numpy(), frame["label"].to_numpy(), len(frame) - ITEMS
    )


def through_the_site(api: Client, frame: pd.DataFrame) -> list[str]:
    samples, items = as_table(frame[:-ITEMS]), as_table(frame[-ITEMS:])
    importing, dataset = timed(lambda: imported(api, samples))
    answering, result = timed(lambda: result_of(api, f"{dataset}classify-file/", files=items.as_upload()))
    workload = as_numbers(frame)
    forest = RandomForestClassifier(300, random_state=0, n_jobs=-1)
    fitting, _ = timed(lambda: forest.fit(workload.values, workload.labels))
    accuracies = (
        evaluation_of(api, dataset)["accuracy"],
        result["accuracy"],
        forest.score(workload.items, workload.item_labels),
    )
    return [*map(duration, (importing, fitting, answering)), *(f"{100 * share:.1f}" for share in accuracies)]


def main() -> None:
    frames = {name: shuffled_from_r(name, *source) for name, source in TABLES.items()}
    compare({name: partial(as_numbers, frame) for name, frame in frames.items()})
    print()
    with running() as (_, api):
        print_table(
            ["Table", "Import and tune", "Fit a forest", "Classify a file", "Shown", "Held out", "Forest"],
            ([name, *through_the_site(api, frame)] for name, frame in frames.items()),
        )
