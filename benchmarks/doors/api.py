from pathlib import Path
from typing import Any

from benchmarks.doors.tables import BATCH_ITEMS, FILE_ROWS, LABELS, Survey
from benchmarks.doors.timing import Timings, once, typical, typical_get
from benchmarks.measure import timed
from benchmarks.served import run_job, running
from tests.server import Client

SURVEY = "datasets/survey/"


def job(api: Client, path: str, file: Path | None = None, **data: Any) -> float:
    return timed(lambda: run_job(api, path, file, **data))[0]


def sweep(survey: Survey) -> Timings:
    with running() as (server, api):
        samples, unknown = survey.write(server.folder)
        yield "Import, untuned", job(api, "imports/", samples, label="kind", tune="false")
        yield "Evaluate", job(api, f"{SURVEY}evaluate/")
        yield from _reads(api, survey)
        yield f"Classify a file of {FILE_ROWS:,}", job(api, f"{SURVEY}classify-file/", unknown)
        yield "Tune", job(api, f"{SURVEY}tune/")
        yield from _writes(api, survey)
        yield "Import, replacing all", job(api, "imports/", samples, dataset="survey", mode="replace")
        yield "Undo that import", once(api.post, f"{SURVEY}undo/")
        yield (
            "First answer after that",
            once(api.post, f"{SURVEY}classify/", json={"values": survey.items[0]}),
        )
        yield "Copy the dataset", job(api, f"{SURVEY}copy/")
        yield "Delete the dataset", once(api.delete, SURVEY)


def _reads(api: Client, survey: Survey) -> Timings:
    items = survey.items
    yield "Classify one", typical(lambda turn: api.post(f"{SURVEY}classify/", json={"values": items[turn]}))
    yield (
        "Classify one, with another metric",
        typical(
            lambda turn: api.post(f"{SURVEY}classify/", json={"values": items[turn], "metric": "chebyshev"})
        ),
    )
    batch = {"items": [list(item.values()) for item in items]}
    yield (
        f"Classify a batch of {BATCH_ITEMS:,}",
        typical(lambda _: api.post(f"{SURVEY}classify-batch/", json=batch), 3),
    )
    yield (
        "List 100 samples",
        typical(lambda turn: api.get(f"{SURVEY}samples/", params={"label": LABELS[turn]})),
    )
    yield "Search, finding nothing", typical_get(api, f"{SURVEY}samples/?search=south", 3)
    yield "List the doubts", typical_get(api, f"{SURVEY}doubts/")
    for kind in ("csv", "xlsx"):
        yield f"Export {kind}", once(api.get, f"{SURVEY}export/?type={kind}", timeout=900)


def _writes(api: Client, survey: Survey) -> Timings:
    new = [{"label": LABELS[0], "values": list(item.values())} for item in survey.items]
    ids = [sample["id"] for sample in api.get(f"{SURVEY}samples/").json()["results"]]
    yield "Add a sample", typical(lambda turn: api.post(f"{SURVEY}samples/", json=new[turn]))
    yield "Edit a sample", typical(lambda turn: api.patch(f"{SURVEY}samples/{ids[turn]}/", json=new[turn]))
    yield "Delete a sample", typical(lambda turn: api.delete(f"{SURVEY}samples/{ids[turn]}/"))
    yield "Undo an edit", typical(lambda _: api.post(f"{SURVEY}undo/"))
    yield f"Add {BATCH_ITEMS:,} samples", once(api.post, f"{SURVEY}samples/", json=new)
