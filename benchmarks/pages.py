"""Every page at 1,000,000 samples, against the same page at 1,000. Each size has a real server to itself."""

import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from benchmarks.measure import check, duration, print_table, timed
from benchmarks.served import import_workload, running, signed_in
from benchmarks.workloads import clusters

SIZES = (1_000, 1_000_000)
FEATURES = 16
ROUNDS = 15

Pages = dict[str, Callable[[int], Any]]


def main() -> None:
    with _site(SIZES[0]) as small, _site(SIZES[1]) as large:
        times = {name: _median_times(small[name], large[name]) for name in small}
    print_table(
        ["Page", *(f"{size:,} samples" for size in SIZES), "Times as long"],
        [(name, duration(few), duration(many), f"{many / few:.2f}") for name, (few, many) in times.items()],
    )
    print(f"At worst {max(many / few for few, many in times.values()):.2f} times as long; the target is 2.")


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
    with running(workers=1) as (server, api):
        dataset = import_workload(server, api, workload)
        job = api.finish(api.post(f"{dataset}evaluate/"))
        first = api.get(f"{dataset}samples/?page_size=1").json()["results"][0]["id"]
        items = [{f"f{slot}": value for slot, value in enumerate(item)} for item in workload.items]
        yield _pages(signed_in(server), items, late=first + size - 200, job=job["id"])


def _pages(browser: Any, items: list[dict[str, float]], *, late: int, job: str) -> Pages:
    site, admin = "/datasets/workload/", "/admin/classifier/"
    (edit,) = re.findall(r'"(/admin/classifier/dataset/\d+/change/)"', browser.get(site).text)
    one_label = {"on0": "label", "is0": "is", "to0": "7"}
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
        "Jobs": f"{site}jobs/",
        "Job": f"/jobs/{job}/",
        "Admin: home": "/admin/",
        "Admin: datasets": f"{admin}dataset/",
        "Admin: a dataset": edit,
        "Admin: delete a dataset": edit.replace("change", "delete"),
        "Admin: labels": f"{admin}label/?dataset=workload",
        "Admin: all samples": f"{admin}sample/",
        "Admin: a dataset's samples": f"{admin}sample/?dataset=workload",
        "Admin: samples of one label": f"{admin}sample/?dataset=workload&label=7",
        "Admin: a sample": f"{admin}sample/{late}/change/",
        "Admin: add a sample": f"{admin}sample/add/?dataset=workload",
    }
    return {
        "An answer": lambda turn: browser.get(site, params=items[turn]),
        "Its plot": lambda turn: browser.post(f"{site}plot/?view=projection", items[turn]),
        "A filtered answer": lambda turn: browser.get(site, params=items[turn] | one_label),
        **{name: partial(lambda path, turn: browser.get(path), path) for name, path in paths.items()},
    }
