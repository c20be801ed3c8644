"""1,000,000 x 16 on four workers: their memory together, and the first answer after an edit."""

from statistics import median

import numpy as np

from benchmarks import workloads
from benchmarks.measure import check, duration, print_table, timed
from benchmarks.served import import_workload, running
from tests.server import Client, Server

_ROUNDS = 100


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


def main() -> None:
    workload = workloads.clusters(1_000_000, 16, 2_000)
    with running(workers=4) as (server, api):
        idle = memory(server, api, "datasets/movies/", workload.items[:100, :2])
        dataset = import_workload(server, api, workload)
        used = memory(server, api, dataset, workload.items) - idle
        plain, after = map(median, answer_times(api, dataset, workload.items))
    size = workload.values.nbytes
    print_table(
        ["Work", "Baseline", "Measured", "Times the baseline"],
        [
            ["First answer after one edit", duration(plain), duration(after), f"{after / plain:.1f}"],
            [
                "Memory of four workers above idle",
                f"{size / 1e6:.0f} MB",
                f"{used / 1e6:.0f} MB",
                f"{used / size:.1f}",
            ],
        ],
    )
