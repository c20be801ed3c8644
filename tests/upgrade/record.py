"""Has a release of knnsite write a small database, and records it with that release's replies.

    python -m tests.upgrade.record CHECKOUT FOLDER

The checkout's own requirements must be installed. With DATABASE_URL set, the site is on that PostgreSQL
server. The folder 0.1.0 was made from commit 524b5b3, once on each database.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.server import Server, wait_for

PASSWORD = "correct horse"
PARTS = """code,title,length,grade,shelf,kind
P-1,Short bolt,10.5,1,A1,bolt
P-2,,12,1,A2,bolt
P-3,Long bolt,19,2.0,A3,bolt
P-4,Écrou,4,2.0,B1,nut
P-5,Wing nut,,3,,nut
P-6,Flat washer,1.5,3,C1,washer
"""
PARTS_BY_KEY = "code,title,length,grade,shelf,kind\nP-2,Hex bolt,13,1,A9,bolt\nP-7,,2,3,C2,washer\n"
PARTS_ANEW = "code,title,length,grade,shelf,kind\nN-1,,5,1,D1,rivet\nN-2,,50,3,D2,rod\n"
SHELL = """
from django.contrib.auth.models import User
from classifier.models import Dataset, Role
from classifier.services.people.sharing import share
from classifier.services.store.curation import relabel_samples, rename_label
parts = {"user": User.objects.get(username="owner"), "dataset": Dataset.objects.get(slug="parts")}
"""


def seeds():
    """Two overlapping labels, a feature that is only noise, and one sample with the wrong label."""
    rows = [
        f"{n * 7 % 13 / 4 + n % 2 * 3},{n * 37 % 101},{'wheat' if n % 2 or n == 0 else 'rye'}\n"
        for n in range(40)
    ]
    return "width,noise,crop\n" + "".join(rows)


def checked(reply):
    assert reply.ok, reply.text
    return reply


def run_job(api, path, **request):
    job = api.finish(api.post(path, **request))
    assert job["state"] == "done", job
    return job["id"]


def run_import(api, table, **options):
    return run_job(api, "imports/", files={"file": ("table.csv", table.encode())}, data=options)


def edit_parts(server, api):
    """Leaves every kind of undo step standing."""

    def call(code):
        server.command("shell", "-c", SHELL + code)

    roles = {"key": "code", "name_column": "title", "nominal": "grade", "extra": "shelf"}
    run_import(api, PARTS, name="Parts", label="kind", tune=False, **roles)
    call("share(**parts, usernames=['editor'], role=Role.EDITOR)")
    call("share(**parts, usernames=['viewer'], role=Role.VIEWER)")
    call(f"user = parts['user']; user.set_password({PASSWORD!r}); user.save()")
    samples = "datasets/parts/samples/"
    ids = [sample["id"] for sample in api.get(samples).json()["results"]]
    # The import stored 2.0 as 2, and the API stores it as another value.
    checked(api.post(samples, json={"label": "nut", "values": [6, "2.0"], "extra": {"note": "loose"}}))
    run_import(api, PARTS_ANEW, dataset="parts", mode="replace")
    checked(api.post("datasets/parts/undo/", json={}))
    checked(api.patch(f"{samples}{ids[2]}/", json={"key": "P-33", "values": {"length": 20}}))
    checked(api.delete(f"{samples}{ids[0]}/"))
    run_import(api, PARTS_BY_KEY, dataset="parts")
    call(f"relabel_samples(**parts, selection=[{ids[4]}], label='clip')")
    call("rename_label(**parts, label='bolt', to='screw')")
    call("rename_label(**parts, label='clip', to='washer')")
    features = [{"name": "grade", "weight": 2}, {"name": "mass"}]
    checked(api.patch("datasets/parts/", json={"features": features, "description": "In stock"}))
    checked(api.patch("datasets/parts/", json={"settings": {"k": 3, "vote": "distance"}}))


def fill(server):
    """Returns the users' tokens, and the ids of the jobs to ask about."""
    tokens = {
        user: server.token(user, admin=user == "admin") for user in ("admin", "owner", "editor", "viewer")
    }
    api = server.client(tokens["owner"])
    checked(server.client(tokens["admin"]).delete("datasets/penguins/"))
    edit_parts(server, api)
    jobs = [run_import(api, seeds(), name="Seeds", label="crop", tune=False)]
    jobs += [run_job(api, f"datasets/seeds/{work}/", json={}) for work in ("tune", "evaluate")]
    doubted = api.get("datasets/seeds/doubts/").json()["results"][-1]["id"]
    checked(api.post(f"datasets/seeds/doubts/{doubted}/keep/"))
    run_import(api, PARTS, name="Replaced", label="kind", key="code", tune=False)
    run_import(api, PARTS_ANEW, dataset="replaced", mode="replace")
    for slug in ("movies", "parts", "replaced"):
        run_job(api, f"datasets/{slug}/evaluate/", json={})
    wait_for(lambda: not server.query("SELECT 1 FROM classifier_dataset WHERE state = 'deleted'"))
    return tokens, jobs


def ask(api, path, body):
    reply = api.get(path) if body is None else api.post(path, json=body)
    is_json = reply.headers["Content-Type"].startswith("application/json")
    return reply.status_code, reply.json() if is_json else reply.content.decode()


def converse(server, tokens, jobs):
    """The requests to repeat after an upgrade, with their replies. The later ones undo every change."""
    exchanges = []

    def note(path, body=None, user="owner", leave_out=()):
        status, reply = ask(server.client(tokens.get(user)), path, body)
        for key in leave_out:
            reply.pop(key, None)
        exchanges.append({"user": user, "path": path, "body": body, "status": status, "reply": reply})
        return status

    for user in (*tokens, "visitor"):
        note("datasets/", user=user)
        note("datasets/parts/history/?page_size=1", user=user, leave_out=["next"])
    for job in jobs:
        note(f"jobs/{job}/")
    for slug in ("parts", "seeds", "replaced"):
        for part in ("samples/", "history/", "quality/", "doubts/", "export/?type=csv"):
            note(f"datasets/{slug}/{part}")
    note("datasets/movies/classify/", {"values": [18, 90]}, user="visitor")
    note("datasets/seeds/classify/", {"values": [3.1, 50], "explain": True})
    for grade in ("1", "2", "2.0"):
        note("datasets/parts/classify/", {"values": {"grade": grade}})
    for slug, item in (("parts", {"grade": "3"}), ("seeds", [3.1, 50]), ("replaced", {"length": 5})):
        while note(f"datasets/{slug}/undo/", {}) == 200:
            note(f"datasets/{slug}/")
            note(f"datasets/{slug}/export/?type=csv")
            # These two depend on whether the worker has evaluated the change yet.
            unsettled = ["plausible_labels", "notes"]
            note(f"datasets/{slug}/classify/", {"values": item, "show": 2}, leave_out=unsettled)
    return exchanges


def dump(server):
    if url := server.env.get("DATABASE_URL"):
        line = ["pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=1000", url]
        lines = subprocess.run(line, check=True, capture_output=True, text=True).stdout.splitlines()
        return "postgresql", [line for line in lines if line and not line.startswith(("--", "\\"))]
    with closing(sqlite3.connect(server.data_dir / "knnsite.sqlite3")) as database:
        return "sqlite", list(database.iterdump())


def record(checkout, folder):
    program = (sys.executable, checkout / "manage.py")
    with tempfile.TemporaryDirectory() as scratch, Server(scratch, workers=1, program=program) as server:
        tokens, jobs = fill(server)
        server.stop()
        vendor, statements = dump(server)
        exchanges = converse(server.start(), tokens, jobs)
    folder.mkdir(exist_ok=True)
    (folder / f"{vendor}.sql").write_text("\n".join(statements) + "\n")
    lines = [json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in (tokens, *exchanges)]
    (folder / f"{vendor}.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    record(*(Path(argument).resolve() for argument in sys.argv[1:]))
