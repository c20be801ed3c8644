"""The tables of `records` through the API, the pages and the commands. One site serves all three."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.doors.api import job
from benchmarks.doors.browser import ADMIN, browser_job
from benchmarks.doors.records import GROUP, LABEL, SAME, SLUG, WHERE, Records
from benchmarks.doors.tables import BATCH_ITEMS, FILE_ROWS
from benchmarks.doors.timing import Timings, once, prefixed, typical, typical_get
from benchmarks.measure import check, timed
from benchmarks.served import running, signed_in
from tests.server import Client, Server

API, SITE = f"datasets/{SLUG}/", f"/datasets/{SLUG}/"
_WHERE_NAME, _WHERE_LEAST = WHERE.split(">=")
_FILTERS: dict[str, dict[str, Any]] = {
    "": {},
    ", with where": {"where": {_WHERE_NAME: {"min": _WHERE_LEAST}}},
    ", with same": {"same": [SAME]},
}


def sweep(records: Records) -> Timings:
    with running(workers=1) as (server, api):
        samples, unknown = records.write(server.folder)
        yield from prefixed("API", _api_jobs(api, samples, unknown))
        yield from prefixed("API", _api_answers(api, records))
        yield from prefixed("Page", _pages(signed_in(server), records, samples, unknown))
        yield from prefixed("API", _api_edits(api, records))
        server.stop()
        yield from prefixed("Command", _commands(server, records, samples, unknown))


def _api_jobs(api: Client, samples: Path, unknown: Path) -> Timings:
    yield "import, untuned", job(api, "imports/", samples, name=SLUG, label=LABEL, group=GROUP, tune="false")
    yield "evaluate", job(api, f"{API}evaluate/")
    yield "tune, by groups", job(api, f"{API}tune/")
    check(api.get(f"{API}quality/").json()["evaluation"]["split"] == "groups", "the groups were not used")
    classify = partial(job, api, f"{API}classify-file/", unknown)
    yield f"classify a file of {FILE_ROWS:,}, to Parquet", classify(type="parquet")
    yield "the same, filtered, to CSV", classify(where=WHERE, same=SAME)
    for kind in ("csv", "parquet"):
        yield f"export {kind}", once(api.get, f"{API}export/?type={kind}", timeout=900)


def _api_answers(api: Client, records: Records) -> Timings:
    for title, options in _FILTERS.items():
        yield f"classify one{title}", _one(api, records, **options)
        yield f"classify {BATCH_ITEMS:,}{title}", _batch(api, records, **options)
    yield "classify one, explained", _one(api, records, explain=True)
    for name in ("samples", "scores", "doubts"):
        yield f"list the {name}", typical_get(api, f"{API}{name}/")
    yield "search, finding nothing", typical_get(api, f"{API}samples/?search=zzz", 3)


def _one(api: Client, records: Records, **options: Any) -> float:
    return typical(lambda turn: api.post(f"{API}classify/", json={"values": records.items[turn], **options}))


def _batch(api: Client, records: Records, **options: Any) -> float:
    return typical(lambda _: api.post(f"{API}classify-batch/", json={"items": records.items, **options}), 3)


def _api_edits(api: Client, records: Records) -> Timings:
    def answer_after(method: str, path: str, body: object = None) -> Any:
        api.request(method, f"{API}{path}", json=body).raise_for_status()
        return api.post(f"{API}classify/", json={"values": records.items[-1]})

    yield (
        "add, and classify",
        typical(lambda turn: answer_after("POST", "samples/", records.new_sample(turn))),
    )
    yield "undo, and classify", typical(lambda _: answer_after("POST", "undo/"))
    yield "scores off, and classify", once(answer_after, "PATCH", "scores/", {"enabled": False})
    yield "undo that, and classify", once(answer_after, "POST", "undo/")
    features = api.get(API).json()["features"]
    numeric = [{"name": each["name"], "weight": int(each["kind"] == "numeric")} for each in features]
    cosine = {"features": numeric, "settings": {"metric": "cosine"}}
    yield "switch to cosine, and classify", once(answer_after, "PATCH", "", cosine)
    yield "classify one, by cosine", _one(api, records)
    yield f"classify {BATCH_ITEMS:,}, by cosine", _batch(api, records)
    yield "undo the switch, and classify", once(answer_after, "POST", "undo/")


def _pages(browser: Client, records: Records, samples: Path, unknown: Path) -> Timings:
    slots = sorted(map(int, re.findall(r'name="f(\d+)"', browser.get(SITE).text)))
    fields = {name: f"f{slot}" for name, slot in zip(records.items[0], slots, strict=True)}
    items = [{fields[name]: str(value) for name, value in item.items()} for item in records.items]
    same = {"on0": fields[SAME], "is0": "same"}
    for title, rows in (("", {}), (", with same", same)):
        yield f"classify one{title}", _answer(browser, [item | rows for item in items])
        yield f"plot{title}", typical(partial(_plot, browser, [item | rows for item in items]))
    for name in ("samples", "overview", "quality", "review", "history", "api"):
        yield name, typical_get(browser, f"{SITE}{name}/")
    yield "samples in the admin", typical_get(browser, f"{ADMIN}sample/?dataset={SLUG}")
    yield (
        "upload and preview",
        once(browser.post, "/import/", files={"file": (samples.name, samples.read_bytes())}),
    )
    yield f"classify a file of {FILE_ROWS:,}", browser_job(browser, f"{SITE}classify-file/", {}, unknown)


def _answer(browser: Client, items: list[dict[str, str]]) -> float:
    check('id="answer"' in browser.get(SITE, params=items[-1]).text, "the page has no answer")
    return typical(lambda turn: browser.get(SITE, params=items[turn]))


def _plot(browser: Client, items: list[dict[str, str]], turn: int) -> Any:
    return browser.post(f"{SITE}plot/", items[turn])


def _commands(site: Server, records: Records, samples: Path, unknown: Path) -> Timings:
    item = [f"{name}={value}" for name, value in records.items[0].items()]
    commands: dict[str, list[object]] = {
        "classify one, filtered": ["classify", SLUG, *item, "--where", WHERE, "--same", SAME],
        f"classify a file of {FILE_ROWS:,}": ["classify", SLUG, unknown, "-o", "answers.parquet"],
        "import, untuned": ["import_table", samples, "--label", LABEL, "--group", GROUP, "--no-tune"],
    }
    for feature, line in commands.items():
        yield feature, timed(partial(site.command, *line))[0]
