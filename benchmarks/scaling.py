"""How the cost of building, keeping and searching an index grows with the number of samples."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import best_time, check, duration, print_table
from benchmarks.workloads import clusters
from classifier.knn import store
from classifier.knn.answers import classify
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from classifier.knn.warmup import warm_up

ITEMS = 2000


def costs(count: int, width: int, path: Path) -> list[float]:
    """Seconds to build; bytes stored; seconds for a batch, for one item, and for an edit and one item."""
    values, labels, items, _ = clusters(count, width, ITEMS)
    settings, weights, rank = Settings(), np.ones(width), np.arange(20, dtype=np.int32)
    plain = Samples.from_arrays(values, labels, np.arange(count), np.zeros(width, bool))
    build, built = best_time(lambda: plain.indexed(settings, weights), runs=3)
    store.save(built, path)
    samples = store.load(path)
    batch, answers = best_time(lambda: classify(samples, items, settings, weights, rank, show=0))
    scanned = classify(plain, items[:20], settings, weights, rank)
    check(np.allclose(answers.reach[:20], scanned.reach, rtol=1e-12, atol=0), "the index differs from a scan")
    singles = items[:200, None]

    def one_by_one() -> None:
        for item in singles:
            classify(samples, item, settings, weights, rank)

    def edit_and_answer() -> None:
        for number, item in enumerate(singles):
            classify(samples.edited([], [number], singles[number - 1], [0]), item, settings, weights, rank)

    each = [best_time(work)[0] / len(singles) for work in (one_by_one, edit_and_answer)]
    return [build, path.stat().st_size, batch, *each]


def main() -> None:
    warm_up()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for width in (3, 16):
            by_count = {
                count: costs(count, width, Path(folder, f"{count}x{width}")) for count in (100_000, 1_000_000)
            }
            for count, (build, size, *searches) in by_count.items():
                stored = f"{size / 1e6:.1f} MB ({size / (8 * count * width):.2f})"
                rows.append([f"{count:,} x {width}", duration(build), stored, *map(duration, searches)])
            rows.append(
                ["Growth", *(f"{large / small:.1f}" for small, large in zip(*by_count.values(), strict=True))]
            )
    print_table(
        [
            "Clusters",
            "Build",
            "File (times the values)",
            f"{ITEMS:,} items",
            "One item",
            "One edit and one item",
        ],
        rows,
    )
