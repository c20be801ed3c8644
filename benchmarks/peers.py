"""The libraries that the engine is timed against, each with all cores and its preferred type of number."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info

from benchmarks.measure import best_time, check
from benchmarks.workloads import Workload
from classifier.knn import KNNClassifier
from classifier.knn.threads import CORES
from classifier.knn.warmup import warm_up

K = 5
_CHECKED_ITEMS = 50
# Enough runs to outlast the BLAS threads of whatever ran before, which spin for a while after their work.
_RUNS, _SECONDS = 2000, 1.0
# Past this a k-d tree visits nearly every sample, and takes minutes.
_MAX_TREE_FEATURES = 40


def searches(workload: Workload) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    """Each peer's bare Euclidean search, ready to run. It gives distances [item, neighbour]."""
    import faiss
    import napf
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    values, items = workload.values, workload.items
    values32, items32 = values.astype(np.float32), items.astype(np.float32)
    flat = faiss.IndexFlatL2(values.shape[1])
    flat.add(values32)
    yield "faiss", lambda: np.sqrt(flat.search(items32, K)[0].clip(0))
    model = NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(values)
    yield "scikit-learn", lambda: model.kneighbors(items)[0]
    if values.shape[1] <= _MAX_TREE_FEATURES:
        tree, light_tree = cKDTree(values), KDTree(values32)
        yield "SciPy", lambda: tree.query(items, K, workers=-1)[0]
        yield "pykdtree", lambda: light_tree.query(items32, K)[0]
        nano_tree = napf.KDT(values32, metric=2)
        yield "nanoflann", lambda: np.sqrt(nano_tree.knn_search(items32, K, nthread=CORES)[0])


def race(workload: Workload) -> tuple[float, dict[str, float]]:
    """The seconds that our `predict` takes, and each peer's search. Ours must agree with all of them."""
    model = KNNClassifier(k=K, scaling="none").fit(workload.values, workload.labels)
    # Otherwise the first call may compile the kernels, and use up the time for all the calls.
    warm_up()
    ours, predicted = best_time(lambda: model.predict(workload.items), runs=_RUNS, budget=_SECONDS)
    distances = check_exact(model, workload, predicted, "euclidean")
    times = {}
    for name, search in searches(workload):
        # A flat scan of 10^11 pairs takes minutes, where the trees take a fraction of a second.
        if name == "faiss" and len(workload.values) * len(workload.items) > 1e10:
            continue
        times[name], theirs = best_time(search, runs=_RUNS, budget=_SECONDS)
        # faiss expands the square in float32, which is right only to a share of the values' own size.
        rough = np.linalg.norm(workload.items, axis=1, keepdims=True) * (2e-3 if name == "faiss" else 1e-6)
        check(
            (np.abs(distances - theirs) <= rough + 1e-5 * distances).all(), f"distances differ from {name}'s"
        )
    return ours, times


def check_exact(model: KNNClassifier, workload: Workload, predicted: np.ndarray, metric: str) -> np.ndarray:
    """Check some items' distances by brute force, and every label that is not a matter of ties."""
    distances, rows = model.kneighbors(workload.items, K + 1)
    for item in np.linspace(0, len(predicted) - 1, _CHECKED_ITEMS, dtype=int):
        every = cdist(workload.items[[item]], workload.values, metric)[0]
        nearest = np.sort(np.partition(every, K)[: K + 1])
        check(np.allclose(distances[item], nearest, rtol=1e-12, atol=0), f"item {item} missed a neighbour")
    voters = workload.labels[rows[:, :K]]
    most = (voters[:, :, None] == voters[:, None, :]).sum(axis=2).max(axis=1)
    untied = distances[:, K] > distances[:, K - 1] * (1 + 1e-8)
    check(((voters == predicted[:, None]).sum(axis=1) == most)[untied].all(), "a label lacks the most votes")
    return distances[:, :K]


def print_thread_pools() -> None:
    for pool in threadpool_info():
        print(
            pool["prefix"],
            pool["version"] or "",
            pool.get("architecture", ""),
            f"{pool['num_threads']} threads",
        )
