"""`KNNClassifier.predict` on a batch, k = 5, Euclidean and unscaled, against the peers' bare searches."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean

from benchmarks.measure import duration, print_table, ratio
from benchmarks.peers import print_thread_pools, race
from benchmarks.workloads import ENGINE, Workload


def compare(workloads: dict[str, Callable[[], Workload]]) -> None:
    ratios = []

    def rows() -> Iterator[list[str]]:
        for name, load in workloads.items():
            workload = load()
            ours, peers = race(workload)
            peer = min(peers, key=peers.__getitem__)
            ratios.append(peers[peer] / ours)
            times = [duration(peers["scikit-learn"]), f"{peer} {duration(peers[peer])}", duration(ours)]
            yield [name, workload.shape, f"{len(workload.items):,}", *times, ratio(peers[peer], ours)]

    print_table(
        ["Workload", "Samples x features", "Items", "scikit-learn", "Fastest peer", "Ours", "Ratio"], rows()
    )
    print(f"Geometric mean {geometric_mean(ratios):.1f}, lowest {min(ratios):.1f}\n")
    print_thread_pools()


def main() -> None:
    compare(ENGINE)
