"""A batch of 384-wide embeddings among 100,000, as one vector feature, against faiss `IndexFlatIP`."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import best_time, check, duration, print_table, ratio
from benchmarks.peers import K, print_thread_pools
from classifier.kinds.base import block
from classifier.knn.answers import classify
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

SAMPLES, ITEMS, WIDTH, LABELS = 100_000, 2_000, 384, 100
_CHECKED_ITEMS = 50


def embeddings(pull: float) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and their labels. Each is noise, plus its label's own direction times `pull`."""
    random = np.random.default_rng(0)
    labels = random.integers(LABELS, size=SAMPLES + ITEMS)
    vectors = random.normal(size=(len(labels), WIDTH)) + pull * random.normal(size=(LABELS, WIDTH))[labels]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), labels


def race(vectors: np.ndarray, labels: np.ndarray) -> list[str]:
    import faiss

    stored, items = np.split(vectors, [SAMPLES])
    settings, weights, rank = Settings(k=K), np.ones(WIDTH), np.arange(LABELS)
    samples = Samples.from_arrays(stored, labels[:SAMPLES], np.arange(SAMPLES), block(WIDTH))
    samples = samples.indexed(settings, weights)
    ours, answers = best_time(lambda: classify(samples, items, settings, weights, rank, show=K), budget=6)
    one, _ = best_time(lambda: classify(samples, items[:1], settings, weights, rank))
    flat, items32 = faiss.IndexFlatIP(WIDTH), items.astype(np.float32)
    flat.add(stored.astype(np.float32))
    theirs, (cosines, _) = best_time(lambda: flat.search(items32, K), budget=6)

    ids, distances = answers.nearest()
    check(np.allclose(1 - distances**2 / 2, cosines, rtol=0, atol=1e-5), "cosines differ from faiss's")
    nearest = np.argsort(-items[:_CHECKED_ITEMS] @ stored.T, axis=1)[:, :K]
    check((ids[:_CHECKED_ITEMS] == nearest).all(), "an item missed a neighbour")
    return [
        duration(theirs),
        duration(ours),
        ratio(theirs, ours),
        duration(one),
        f"{samples.nbytes / 1e6:,.0f} MB",
    ]


def main() -> None:
    def rows() -> Iterator[list[str]]:
        for name, pull in (("Noise", 0), ("100 topics", 1)):
            yield [name, *race(*embeddings(pull))]

    print_table(["Embeddings", "faiss", "Ours", "Ratio", "One item", "Memory"], rows())
    print_thread_pools()
