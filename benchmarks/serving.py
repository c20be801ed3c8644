"""One item over HTTP with a token: requests a second, beside Flask and scikit-learn. Two workers each."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.measure import check, print_table
from benchmarks.served import import_workload, running
from benchmarks.workloads import Workload
from tests.server import Client

_ITEMS = 500
_CHECKED = 25
_SECONDS = 3
_CONNECTIONS = (4, 8, 4, 8, 4)
_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "Letter": workloads.letter,
    "Clusters": lambda: workloads.clusters(1_000_000, 16, _ITEMS),
    "Fashion-MNIST": workloads.fashion,
}


def requests_a_second(
    url: str, workload: Workload, folder: Path, authorization: object = "none"
) -> list[float]:
    """For several runs of wrk after a warm-up, each with kept connections going through the items in turn."""
    script, bodies = folder / "items.lua", folder / "items.json"
    script.write_text(_SCRIPT)
    bodies.write_text("\n".join(json.dumps({"values": item}) for item in workload.items[:_ITEMS].tolist()))
    headers = ["-H", "Content-Type: application/json", "-H", f"Authorization: {authorization}"]
    command = ["wrk", "-t1", f"-d{_SECONDS}s", "-s", str(script), *headers, url, "--", str(bodies)]
    rates = []
    for connections in (8, *_CONNECTIONS):
        printed = subprocess.run(
            [*command[:2], f"-c{connections}", *command[2:]], capture_output=True, text=True, check=True
        ).stdout
        check("Non-2xx" not in printed, printed)
        rates += re.findall(r"Requests/sec: *([\d.]+)", printed)
    return [float(rate) for rate in rates[1:]]


@contextmanager
def flask_peer(workload: Workload, folder: Path) -> Iterator[str]:
    np.savez(folder / "peer.npz", values=workload.values, labels=workload.labels)
    app = f"benchmarks.flask_peer:create({str(folder / 'peer.npz')!r})"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = [
            "--workers=2",
            "--no-control-socket",
            "--log-level=error",
            f"--bind=fd://{listener.fileno()}",
        ]
        # Each worker gets half the cores. Given all, they fight over them and serve far fewer requests.
        threads = str(max(1, (os.cpu_count() or 2) // 2))
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, app],
            pass_fds=[listener.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads},
        ) as peer:
            try:
                Client(url).post("/", json={"values": workload.items[0].tolist()}).raise_for_status()
                yield f"{url}/"
            finally:
                peer.terminate()


def check_exact(api: Client, dataset: str, workload: Workload) -> None:
    for item in workload.items[:_CHECKED]:
        answer = api.post(f"{dataset}classify/", json={"values": item.tolist(), "show": 5}).json()
        nearest = np.sort(np.partition(np.linalg.norm(workload.values - item, axis=1), 5)[:5])
        found = [neighbour["distance"] for neighbour in answer["neighbours"]]
        check(np.allclose(found, nearest, rtol=1e-12, atol=0), f"distances {found}, not {nearest}")


def row(name: str) -> list[str]:
    workload = WORKLOADS[name]()
    with running() as (server, api):
        dataset = import_workload(server, api, workload)
        check_exact(api, dataset, workload)
        url = f"{server.url}/api/v1/{dataset}classify/"
        ours = requests_a_second(url, workload, server.folder, api.headers["Authorization"])
        server.stop()
        with flask_peer(workload, server.folder) as url:
            peer = requests_a_second(url, workload, server.folder)
    spans = [f"{min(rates):,.0f} to {max(rates):,.0f}" for rates in (peer, ours)]
    return [name, workload.shape, *spans, f"{min(ours) / np.median(peer):.2f}"]


def main() -> None:
    if not shutil.which("wrk"):
        raise SystemExit("wrk is missing. On Debian or Ubuntu: sudo apt-get install wrk")
    print_table(
        ["Workload", "Samples x features", "Flask + scikit-learn", "knnsite", "Our worst over its median"],
        map(row, WORKLOADS),
    )
