"""Filters that keep half, or a thousandth, of 1,000,000 samples, against no filter."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import best_time, check, duration, print_table, timed
from benchmarks.peers import K
from benchmarks.workloads import clusters
from classifier.kinds.base import CODE, NUMBER
from classifier.knn.answers import Answers, classify
from classifier.knn.filters import NO_FILTER, Choice, Filter, Range
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

SAMPLES, DISTRICTS = 1_000_000, 1000
_SINGLE_ITEMS, _CHECKED_ITEMS = 200, 10


class Table:
    """Gaussian clusters, and a last column of no weight: a district, drawn at random."""

    def __init__(self, width: int, items: int):
        workload, random = clusters(SAMPLES, width, items), np.random.default_rng(1)
        self.values, self.items = (
            np.column_stack([each, random.integers(DISTRICTS, size=len(each))])
            for each in (workload.values, workload.items)
        )
        self.labels, self.width = workload.labels, width
        self.settings, self.weights = Settings(k=K, scaling="none"), np.append(np.ones(width), 0)
        samples = Samples.from_arrays(self.values, self.labels, np.arange(SAMPLES), [NUMBER] * width + [CODE])
        self.samples = samples.indexed(self.settings, self.weights)

    def filters(self) -> dict[str, Filter]:
        middle, top = np.quantile(self.values[:, 0], [0.5, 0.999]).tolist()
        return {
            "None": NO_FILTER,
            "Half, at random": Filter(ranges=(Range(self.width, high=DISTRICTS // 2 - 1),)),
            "Half, by a feature": Filter(ranges=(Range(0, low=middle),)),
            "A thousandth, at random": Filter(choices=(Choice(self.width, (7,)),)),
            "A thousandth, by a feature": Filter(ranges=(Range(0, low=top),)),
            "A thousandth, by `same`": Filter(same=(self.width,)),
        }

    def classify(self, items: np.ndarray, where: Filter) -> Answers:
        return classify(self.samples, items, self.settings, self.weights, range(20), show=K, where=where)

    def times(self, where: Filter) -> tuple[float, float, float]:
        """Of the first item under a new filter, of the batch, and of each item of a series."""
        first, _ = timed(lambda: self.classify(self.items[:1], where))
        batch, answers = best_time(lambda: self.classify(self.items, where))
        singles = self.items[:_SINGLE_ITEMS, None]
        series, _ = best_time(lambda: [self.classify(each, where) for each in singles])
        self.check_exact(answers, where)
        return first, batch, series / _SINGLE_ITEMS

    def check_exact(self, answers: Answers, where: Filter) -> None:
        allowed, distances = where.allows(self.values, self.labels), answers.nearest()[1]
        for number, item in enumerate(self.items[:_CHECKED_ITEMS]):
            kept = self.values[allowed & (self.values[:, where.same] == item[list(where.same)]).all(axis=1)]
            nearest = np.sort(np.linalg.norm((kept - item)[:, :-1], axis=1))[:K]
            check(answers.qualified[number] == len(kept), "the count that qualified is wrong")
            check(np.allclose(distances[number], nearest, rtol=1e-12, atol=0), "an item missed a neighbour")


def rows(width: int, items: int) -> Iterator[list[object]]:
    table = Table(width, items)
    times = {name: table.times(where) for name, where in table.filters().items()}
    _, plain_batch, plain_one = times["None"]
    for name, (first, batch, one) in times.items():
        slower = f"{batch / plain_batch:.1f}", f"{one / plain_one:.1f}"
        yield [
            width,
            name,
            f"{items:,}",
            duration(batch),
            slower[0],
            duration(one),
            slower[1],
            duration(first),
        ]


def main() -> None:
    header = [
        "Features",
        "Filter",
        "Items",
        "Batch",
        "Times as long",
        "One item",
        "Times as long",
        "First item",
    ]
    print_table(header, [*rows(3, 100_000), *rows(16, 2_000)])
