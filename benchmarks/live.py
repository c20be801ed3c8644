"""Editing while serving, on four workers.

At 1,000,000 x 16: their memory together, and the first answer after an edit. At 200,000 samples: adding one
and classifying it, with many labels or nominal values against a few.
"""

from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
import pandas as pd

from benchmarks import workloads
from benchmarks.measure import check, duration, print_table, timed
from benchmarks.served import import_workload, run_job, running
from tests.server import Client, Server

_ROUNDS = 100
_SAMPLES, _FEW = 200_000, 5
# Counts of labels and of nominal values. The labels that are added bring theirs up to the limit.
_TEXT_COUNTS = {
    "a few": (_FEW, _FEW),
    "10,000 labels": (10_000 - _ROUNDS, _FEW),
    "200,000 nominal values": (_FEW, _SAMPLES),
}


def memory(server: Server, api: Client, dataset: str, items: np.ndarray) -> int:
    """Proportional set size, after enough new connections that every worker has answered."""
    for item in items.tolist():
        api.close()
        api.post(f"{dataset}classify/", json={"values": item}).raise_for_status()
    return sum(worker.memory_full_info().pss for worker in server.web_workers())


def answer_times(api: Client, dataset: str, items: np.ndarray) -> tuple[list[float], list[float]]:
    """With no edit before, and after adding, changing or deleting a sample. Each edit must show."""
    stored = [sample["id"] for sample in api.get(f"{dataset}samples/?page_size={_ROUNDS}").json()["results"]]
    plain, after = [], []
    for turn, (sample_id, item) in enumerate(zip(stored, items.tolist(), strict=False)):

        def classify(item: list[float] = item) -> dict:
            return api.post(f"{dataset}classify/", json={"values": item}).json()["neighbours"][0]

        seconds, nearest = timed(classify)
        plain.append(seconds)
        if turn % 3 == 0:
            api.post(f"{dataset}samples/", json={"values": item, "label": "new"})
        elif turn % 3 == 1:
            api.patch(f"{dataset}samples/{sample_id}/", json={"values": item})
        else:
            api.delete(f"{dataset}samples/{nearest['id']}/")
        seconds, now = timed(classify)
        after.append(seconds)
        check(now["id"] != nearest["id"] if turn % 3 == 2 else now["distance"] == 0, "an edit did not show")
    return plain, after


def import_texts(server: Server, api: Client, labels: int, values: int) -> str:
    """Three numeric features and a nominal one. Returns its path in the API."""
    frame = pd.DataFrame(workloads.clusters(_SAMPLES, 3, 0).values, columns=["a", "b", "c"])
    frame["shop"] = [f"shop {row % values}" for row in range(_SAMPLES)]
    frame["label"] = [f"label {row * labels // _SAMPLES}" for row in range(_SAMPLES)]
    path = server.folder / "texts.csv"
    frame.to_csv(path, index=False)
    result = run_job(api, "imports/", path, label="label", tune="false", nominal="shop")
    dataset = f"datasets/{result['dataset']}/"
    run_job(api, f"{dataset}evaluate/")
    return dataset


def add_and_classify(api: Client, dataset: str, values: list[float | str], label: str) -> None:
    added = api.post(f"{dataset}samples/", json={"values": values, "label": label}).json()
    nearest = api.post(f"{dataset}classify/", json={"values": values}).json()["neighbours"][0]
    check((nearest["id"], nearest["label"]) == (added["id"], label), "an added sample did not show")


def adding_rows(api: Client, datasets: dict[str, str]) -> Iterator[list[str]]:
    """The datasets take turns, so that a busy moment slows them all."""
    items = iter(workloads.clusters(_SAMPLES, 3, 2 * _ROUNDS).items.tolist())
    for novelty, texts in (("known", [1] * _ROUNDS), ("new", range(-_ROUNDS, 0))):
        times: dict[str, list[float]] = {name: [] for name in datasets}
        for text, item in zip(texts, items, strict=False):
            for name, dataset in datasets.items():
                work = partial(add_and_classify, api, dataset, [*item, f"shop {text}"], f"label {text}")
                times[name].append(timed(work)[0])
        few = median(times.pop("a few"))
        for name, seconds in times.items():
            work_done = f"Add a sample with a {novelty} label and value, and classify: {name}"
            yield time_row(work_done, few, median(seconds))


def time_row(work: str, baseline: float, measured: float) -> list[str]:
    return [work, duration(baseline), duration(measured), f"{measured / baseline:.2f}"]


def rows(server: Server, api: Client) -> Iterator[list[str]]:
    workload = workloads.clusters(1_000_000, 16, 2_000)
    idle = memory(server, api, "datasets/movies/", workload.items[:100, :2])
    dataset = import_workload(server, api, workload)
    used, size = memory(server, api, dataset, workload.items) - idle, workload.values.nbytes
    megabytes = [f"{each / 1e6:.0f} MB" for each in (size, used)]
    yield ["Memory of four workers above idle", *megabytes, f"{used / size:.1f}"]
    yield time_row("First answer after one edit", *map(median, answer_times(api, dataset, workload.items)))
    # Otherwise the site's own evaluation would run during the next timing.
    run_job(api, f"{dataset}evaluate/")
    yield from adding_rows(api, {name: import_texts(server, api, *of) for name, of in _TEXT_COUNTS.items()})


def main() -> None:
    with running(workers=4) as (server, api):
        print_table(["Work", "Baseline", "Measured", "Times the baseline"], rows(server, api))
