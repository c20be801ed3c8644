"""5,000 items through classify-batch, beside the same through `predict`.

The request is timed from its first byte sent to the reply's last byte read. That includes the token, parsing
the JSON, and each answer's votes, plausible labels and notes, but not the client's own JSON work.
`predict` is given a ready array and returns the labels alone.
"""

from contextlib import closing
from http.client import HTTPConnection
from statistics import median

import orjson

from benchmarks import workloads
from benchmarks.measure import check, duration, print_table, timed
from benchmarks.served import import_workload, running
from benchmarks.workloads import Workload
from classifier.knn import KNNClassifier

_ROUNDS = 30


def row(port: int, authorization: str, dataset: str, workload: Workload) -> list[str]:
    """Medians. The two take turns, so that a busy moment slows both."""
    model = KNNClassifier(scaling="none").fit(workload.values, workload.labels)
    body = orjson.dumps({"items": workload.items.tolist()})
    headers = {"Authorization": authorization, "Content-Type": "application/json"}
    direct, served = [], []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:

        def post() -> bytes:
            connection.request("POST", f"/api/v1/{dataset}classify-batch/", body, headers)
            return connection.getresponse().read()

        for _ in range(_ROUNDS):
            seconds, labels = timed(lambda: model.predict(workload.items))
            direct.append(seconds)
            seconds, reply = timed(post)
            served.append(seconds)
            answers = [answer["label"] for answer in orjson.loads(reply)["results"]]
            check(answers == labels.astype(str).tolist(), "classify-batch and predict gave different labels")
    return [
        workload.shape,
        f"{len(body) / 1e6:.1f} MB in, {len(reply) / 1e6:.1f} MB out",
        duration(median(direct)),
        duration(median(served)),
        f"{median(served) / median(direct):.2f}",
    ]


def main() -> None:
    workload = workloads.clusters(50_000, 12, 5_000)
    with running() as (server, api):
        dataset = import_workload(server, api, workload)
        print_table(
            ["Samples x features", "JSON", "predict", "classify-batch", "Times as long"],
            [row(server.port, str(api.headers["Authorization"]), dataset, workload)],
        )
