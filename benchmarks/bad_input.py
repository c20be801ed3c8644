"""Each kind of bad request at two sizes: its time, the reply's size, and the memory that the worker keeps."""

import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from benchmarks.measure import best_time, check, duration, print_table
from classifier.limits import MB
from tests.server import Client, Server

MEMORY_CAP = 1500 * MB
SECONDS_CAP = 20
# Below this, a time is mostly the fixed cost of a request.
NOISE_SECONDS = 0.02
MARKS = "\u0301\u0316"
CLASSIFY, BATCH, SAMPLES = (
    f"datasets/movies/{route}/" for route in ("classify", "classify-batch", "samples")
)


def _many(piece: str, size: int) -> str:
    """About `size` bytes of numbered pieces."""
    return ",".join(piece % number for number in range(size // (len(piece) + 5)))


JSON_BODIES: dict[str, tuple[str, Callable[[int], str]]] = {
    "A number of many digits": (CLASSIFY, lambda size: f'{{"values": {{"fights": "{"1" * size}x"}}}}'),
    "A name of combining marks": (CLASSIFY, lambda size: f'{{"values": {{"a{MARKS * (size // 4)}": 1}}}}'),
    "Unknown names": (CLASSIFY, lambda size: '{"values": {' + _many('"x%d":1', size) + "}}"),
    "A huge unknown key": (CLASSIFY, lambda size: f'{{"{"k" * size}": 1}}'),
    "Too many values": (CLASSIFY, lambda size: '{"values": [' + "0.5," * (size // 4) + "1]}"),
    "Empty lists": (BATCH, lambda size: '{"items": [' + "[]," * (size // 3) + "[]]}"),
    "Deep nesting": (BATCH, lambda size: "[" * size),
    "A batch of unknown names": (
        BATCH,
        lambda size: '{"items": [' + ",".join(["{" + _many('"x%d":1', size // 100) + "}"] * 100) + "]}",
    ),
    "Extra columns": (
        SAMPLES,
        lambda size: '{"label": "a", "values": [1, 1], "extra": {' + _many('"x%d":""', size) + "}}",
    ),
}
FORMS: dict[str, tuple[str, Callable[[int], dict[str, str]]]] = {
    "Form: a number of many digits": ("/datasets/movies/", lambda size: {"f0": "1" * size + "x"}),
    "Form: repeated headings": (
        "/datasets/movies/paste/",
        lambda size: {"row": "fights," * (size // 9) + "\n1"},
    ),
    "Form: a name of combining marks": (
        "/accounts/login/",
        lambda size: {"username": MARKS * (size // 12), "password": "x"},
    ),
}


def _row(
    title: str, worker: psutil.Process, size: int, prepare: Callable[[int], Callable[[], Any]]
) -> list[str]:
    before = worker.memory_info().rss
    (small, _), (large, reply) = (best_time(prepare(each), runs=3) for each in (size // 10, size))
    time.sleep(2.5)
    check(
        reply.status_code < 500 and large < SECONDS_CAP, f"{title}: {reply.status_code} after {large:.0f} s"
    )
    kept = (worker.memory_info().rss - before) / MB
    growth = large / max(small, NOISE_SECONDS)
    return [
        title,
        f"{size / MB:g} MB",
        duration(large),
        f"{growth:.1f}",
        f"{len(reply.content):,}",
        f"{kept:.0f} MB",
    ]


def _rows(server: Server) -> Iterator[list[str]]:
    user: Client = server.client(server.token())
    visitor: Client = server.client()
    visitor.get("/")
    (worker,) = server.web_workers()
    worker.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    for title, (path, body) in JSON_BODIES.items():

        def prepare(size: int, path: str = path, body: Any = body) -> Callable[[], Any]:
            data = body(size).encode()
            return lambda: user.post(path, data=data, headers={"Content-Type": "application/json"})

        yield _row(title, worker, 28 * MB, prepare)
    for title, (path, fields) in FORMS.items():

        def fill(size: int, path: str = path, fields: Any = fields) -> Callable[[], Any]:
            return lambda: visitor.submit(path, **fields(size))

        yield _row(title, worker, 900_000, fill)


def main() -> None:
    header = ["Request", "Size", "Time", "Times a tenth's", "Reply, bytes", "Memory kept"]
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=1) as server:
        print_table(header, _rows(server))
