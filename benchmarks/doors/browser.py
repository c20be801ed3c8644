"""The pages and the admin, as a browser without JavaScript would use them."""

import re
from pathlib import Path
from typing import Any

from benchmarks.doors.tables import FILE_ROWS, LABELS, Survey
from benchmarks.doors.timing import Timings, once, prefixed, typical, typical_get
from benchmarks.measure import check, timed
from benchmarks.served import running, signed_in
from tests.server import Client, wait_for

SITE, ADMIN = "/datasets/survey/", "/admin/classifier/"
_PAGES = ("samples", "overview", "quality", "review", "history", "share", "api")


def sweep(survey: Survey) -> Timings:
    with running() as (server, _):
        browser, files = signed_in(server), survey.write(server.folder)
        yield from prefixed("Page", _pages(browser, survey, *files))
        yield from prefixed("Admin", _admin(browser))


def browser_job(browser: Client, path: str, data: dict[str, str], file: Path | None = None) -> float:
    def run() -> Any:
        page = browser.post(path, data, files={"file": (file.name, file.read_bytes())} if file else None)
        (job,) = re.findall(r"jobs/[-0-9a-f]+/", page.history[0].headers["Location"])
        return wait_for(
            lambda: (state := browser.get(job).json()["state"]) not in ("queued", "running") and state, 900
        )

    seconds, state = timed(run)
    check(state == "done", f"{path} ended as {state}")
    return seconds


def _hidden(page: Any, name: str) -> str:
    return re.findall(rf'name="{name}" value="([^"]*)"', page.text)[0]


def _pages(browser: Client, survey: Survey, samples: Path, unknown: Path) -> Timings:
    seconds, preview = timed(
        lambda: browser.post("/import/", files={"file": (samples.name, samples.read_bytes())})
    )
    yield "upload and preview", seconds
    choices = {
        "label": str(survey.rows.num_columns),
        "columns": _hidden(preview, "columns"),
        "action": "import",
    }
    yield "import, untuned", browser_job(browser, preview.url, choices)
    yield "evaluate", browser_job(browser, f"{SITE}quality/evaluate/", {})
    yield "tune", browser_job(browser, f"{SITE}quality/tune/", {"goal": "accuracy"})
    items = [{f"f{slot}": value for slot, value in enumerate(item.values())} for item in survey.items]
    yield "classify one", typical(lambda turn: browser.get(SITE, params=items[turn]))
    yield "plot", typical(lambda turn: browser.post(f"{SITE}plot/", items[turn]))
    yield "plot a projection", typical(lambda turn: browser.post(f"{SITE}plot/?view=projection", items[turn]))
    yield f"classify a file of {FILE_ROWS:,}", browser_job(browser, f"{SITE}classify-file/", {}, unknown)
    yield "export csv", once(browser.get, f"{SITE}export/?type=csv")
    yield "home", typical_get(browser, "/")
    for name in _PAGES:
        yield name, typical_get(browser, f"{SITE}{name}/")


def _admin(browser: Client) -> Timings:
    samples = f"{ADMIN}sample/?dataset=survey"
    ids = [sample["id"] for sample in browser.get("datasets/survey/samples/").json()["results"]]
    yield "list samples", typical_get(browser, samples)
    yield "search, finding nothing", typical_get(browser, f"{samples}&q=south", 3)
    yield (
        "add a sample",
        typical(
            lambda turn: browser.post(f"{ADMIN}sample/add/?dataset=survey", {"label": "new", "f0": turn})
        ),
    )
    yield (
        "edit a sample",
        typical(lambda turn: browser.post(f"{ADMIN}sample/{ids[turn]}/change/", {"label": "new"})),
    )
    label = re.findall(
        r"/admin/classifier/label/\d+/change/", browser.get(f"{ADMIN}label/?dataset=survey").text
    )[-1]
    yield "rename a label", typical(lambda turn: browser.post(label, {"label": f"renamed {turn}"}))
    for action in ("relabel", "delete"):
        form = {"action": f"{action}_selected", "select_across": 1, "_selected_action": ids[0]}
        chosen = f"{samples}&label={LABELS[0]}"
        confirmed = form | {"shown": _hidden(browser.post(chosen, form), "shown"), "post": "yes"}
        before = browser.get("datasets/survey/").json()
        yield (
            f"{action} a twelfth of the samples",
            once(browser.post, chosen, confirmed | {"label": LABELS[1]}),
        )
        changed = browser.get("datasets/survey/").json()
        check(LABELS[0] not in changed["labels"], f"{action} left samples behind")
        yield (
            f"undo that {action}",
            once(browser.post, f"{SITE}undo/", {"revision": changed["revision"]}),
        )
        check(browser.get("datasets/survey/").json()["labels"] == before["labels"], "undo changed the counts")
