"""A batch of texts against scikit-learn's TF-IDF with cosine neighbours, and the cost of many texts."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.accuracy_tables import Table, imported
from benchmarks.importing import _peak_memory as peak_memory
from benchmarks.measure import best_time, check, duration, print_table, ratio, timed
from benchmarks.served import result_of, running
from benchmarks.texts import read_texts
from classifier.kinds.base import block
from classifier.kinds.text import TEXT_WIDTH
from classifier.knn.answers import classify
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.tuning import tune
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, rescored
from classifier.knn.settings import Settings

SIZES, ITEMS = (10_000, 100_000), 1000
_CHECKED_ITEMS = 10


def many_texts(count: int) -> tuple[Table, list[str]]:
    """Samples that each join the halves of two bank queries of one label, and other queries as items."""
    rows, random = read_texts("banking").rows, np.random.default_rng(0)
    by_label: dict[str, list[list[str]]] = {}
    for text, label in rows[ITEMS:]:
        by_label.setdefault(label, []).append(text.split())
    made = []
    for at in random.integers(ITEMS, len(rows), count):
        first, others = rows[at][0].split(), by_label[rows[at][1]]
        second, share = others[random.integers(len(others))], random.uniform(0.3, 0.7)
        made.append(
            [" ".join(first[: round(share * len(first))] + second[int(share * len(second)) :]), rows[at][1]]
        )
    return Table(["text", "label"], made), [text for text, _ in rows[:ITEMS]]


def batch_rows(count: int) -> Iterator[list[str]]:
    table, items = many_texts(count)
    texts, labels = [text for text, _ in table.rows], np.unique(table.labels, return_inverse=True)[1]
    peer = make_pipeline(TfidfVectorizer(), KNeighborsClassifier(5, metric="cosine", n_jobs=-1))
    theirs, _ = best_time(partial(peer.fit(texts, labels).predict, items), budget=10)

    def texts_of(ids: np.ndarray) -> dict[int, list[str | None]]:
        return {0: [texts[at] for at in ids]}

    ids, rank, ones = np.arange(count), np.arange(labels.max() + 1), np.ones(TEXT_WIDTH)
    values = NO_SCORES.extend(np.zeros((count, TEXT_WIDTH)), texts_of(ids))
    samples = Samples.from_arrays(values, labels, ids, block(TEXT_WIDTH))
    tuned = tune(samples, Settings(), ones, rank, texts=texts_of)
    for name, chosen in (("Untuned", TunedSettings(Settings(), ones)), ("Tuned", tuned)):
        ours = _batch_time(rescored(samples, TEXT_WIDTH, chosen.scores, texts_of), chosen, items, rank)
        yield [f"{name}, k = {chosen.settings.k}", duration(theirs), duration(ours), ratio(theirs, ours)]


def _batch_time(samples: Samples, chosen: TunedSettings, items: list[str], rank: np.ndarray) -> float:
    settings, weights = chosen.settings, chosen.scores.extend_weights(chosen.weights)
    samples = samples.indexed(settings, weights)

    def encoded() -> np.ndarray:
        return chosen.scores.extend(np.zeros((len(items), TEXT_WIDTH)), {0: list(items)})

    seconds, answers = best_time(
        lambda: classify(samples, encoded(), settings, weights, rank, show=0), budget=10
    )
    values = samples.body.values
    factors = weights / np.append(np.ones(TEXT_WIDTH), values[:, TEXT_WIDTH:].std(axis=0))
    for item, reach in zip(encoded()[:_CHECKED_ITEMS], answers.reach, strict=False):
        distances = np.sort(np.linalg.norm((values - item) * factors, axis=1))
        check(np.isclose(distances[settings.k - 1], reach), "a neighbour is not among the nearest")
    return seconds


def served_row(count: int) -> list[str]:
    table, items = many_texts(count)
    with running(workers=1) as (server, api), peak_memory(server.job_worker()) as readings:
        importing, dataset = timed(lambda: imported(api, table, tune="false"))
        tuning, _ = timed(lambda: result_of(api, f"{dataset}tune/"))
        times = [
            timed(partial(api.post, f"{dataset}classify/", json={"values": [item]})) for item in items[:100]
        ]
        check(all(reply.ok for _, reply in times), "an item got no answer")
        cached = max(path.stat().st_size for path in server.data_dir.rglob("*.knn"))
    answering = float(np.median([seconds for seconds, _ in times]))
    sizes = (f"{size / 1e6:,.0f} MB" for size in (max(readings) - readings[0], cached))
    return [f"{count:,}", *map(duration, (importing, tuning, answering)), *sizes]


def main() -> None:
    print(f"{ITEMS:,} texts among {SIZES[-1]:,} in 77 labels, encoding included. The target is 3 times.\n")
    print_table(["knnsite", "scikit-learn", "Ours", "Times faster"], batch_rows(SIZES[-1]))
    header = ["Texts", "Import", "Tune and evaluate", "One answer", "Peak memory of jobs", "Held for answers"]
    print_table(header, map(served_row, SIZES))
