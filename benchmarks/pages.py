"""Every page at 1,000,000 samples, against the same page at 1,000. Each size has a real server to itself."""

import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.csv

from benchmarks.measure import check, duration, print_table, timed
from benchmarks.workloads import clusters
from tests.server import Server

SIZES = (1_000, 1_000_000)
FEATURES = 16
ROUNDS = 15
_PASSWORD = "a benchmark's own"

Pages = dict[str, Callable[[int], Any]]


def main() -> None:
    with _site(SIZES[0]) as small, _site(SIZES[1]) as large:
        times = {name: _median_times(small[name], large[name]) for name in small}
    print_table(
        ["Page", *(f"{size:,} samples" for size in SIZES), "Times as long"],
        [(name, duration(few), duration(many), f"{many / few:.2f}") for name, (few, many) in times.items()],
    )
    print(f"At worst {max(many / few for few, many in times.values()):.2f} times as long; the target is 3.")


def _median_times(*requests: Callable[[int], Any]) -> list[float]:
    """Turn about, so that both sizes meet the same noise. Each round classifies another item."""
    times: list[list[float]] = [[] for _ in requests]
    for turn in range(ROUNDS):
        for request, taken in zip(requests, times, strict=True):
            seconds, reply = timed(partial(request, turn))
            check(reply.status_code == 200 and not reply.history, f"{reply.url} gave {reply.status_code}")
            taken.append(seconds)
    return [statistics.median(taken) for taken in times]


@contextmanager
def _site(size: int) -> Iterator[Pages]:
    workload = clusters(size, FEATURES, ROUNDS)
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=1) as server:
        table = Path(folder, "clusters.csv")
        columns = {f"x{column}": values.round(4) for column, values in enumerate(workload.values.T)}
        pyarrow.csv.write_csv(pyarrow.table(columns | {"cluster": workload.labels}), table)
        api = server.client(server.token("ann"))
        with table.open("rb") as upload:
            started = api.post("imports/", data={"label": "cluster", "tune": "false"}, files={"file": upload})
        for job in (api.finish(started), api.finish(api.post("datasets/clusters/evaluate/"))):
            check(job["state"] == "done", str(job["error"]))
        first = api.get("datasets/clusters/samples/?page_size=1").json()["results"][0]["id"]
        items = [{f"f{slot}": value for slot, value in enumerate(item.round(4))} for item in workload.items]
        yield _pages(_signed_in(server), items, late=first + size - 200, job=job["id"])


def _signed_in(server: Any) -> Any:
    code = f"user = User.objects.get(username='ann'); user.set_password({_PASSWORD!r}); user.save()"
    server.command("shell", "-c", code)
    browser = server.client()
    browser.get("/accounts/login/")
    form = {"username": "ann", "password": _PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post("/accounts/login/", form)
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    return browser


def _pages(browser: Any, items: list[dict[str, float]], *, late: int, job: str) -> Pages:
    site, admin = "/datasets/clusters/", "/admin/classifier/"
    (edit,) = re.findall(r'"(/admin/classifier/dataset/\d+/change/)"', browser.get(site).text)
    paths = {
        "Home": "/",
        "Blank form": site,
        "A stored sample's answer": f"{site}?sample={late}",
        "Samples": f"{site}samples/",
        "Samples, a late page": f"{site}samples/?after={late}",
        "Samples of one label": f"{site}samples/?label=7",
        "Overview": f"{site}overview/",
        "Quality": f"{site}quality/",
        "Review": f"{site}review/",
        "History": f"{site}history/",
        "Import": f"{site}import/",
        "Classify a file": f"{site}classify-file/",
        "Share": f"{site}share/",
        "API snippets": f"{site}api/",
        "Copy": f"{site}copy/",
        "Job": f"/jobs/{job}/",
        "Admin: home": "/admin/",
        "Admin: datasets": f"{admin}dataset/",
        "Admin: a dataset": edit,
        "Admin: delete a dataset": edit.replace("change", "delete"),
        "Admin: labels": f"{admin}label/?dataset=clusters",
        "Admin: all samples": f"{admin}sample/",
        "Admin: a dataset's samples": f"{admin}sample/?dataset=clusters",
        "Admin: samples of one label": f"{admin}sample/?dataset=clusters&label=7",
        "Admin: a sample": f"{admin}sample/{late}/change/",
        "Admin: add a sample": f"{admin}sample/add/?dataset=clusters",
    }
    return {
        "An answer": lambda turn: browser.get(site, params=items[turn]),
        "Its plot": lambda turn: browser.post(f"{site}plot/?view=projection", items[turn]),
        **{name: partial(lambda path, turn: browser.get(path), path) for name, path in paths.items()},
    }
