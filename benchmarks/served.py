"""A real server holding a workload, as a user would set it up."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import check
from benchmarks.workloads import Workload
from tests.server import Client, Server


@contextmanager
def running(*, workers: int = 2) -> Iterator[tuple[Server, Client]]:
    """The server, and a client with an administrator's token."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=workers) as server:
        yield server, server.client(server.token())


def write_csv(workload: Workload, path: Path) -> Path:
    columns = {f"f{column}": values for column, values in enumerate(workload.values.T)}
    pyarrow.csv.write_csv(pa.table(columns | {"label": workload.labels}), path)
    return path


def result_of(api: Client, path: str, **request: Any) -> dict[str, Any]:
    """Start a job and wait for it. It must succeed."""
    job = api.finish(api.post(path, **request), seconds=900)
    check(job["state"] == "done", f"{path} ended with {job['error']}")
    return job["result"]


def run_job(api: Client, path: str, file: Path | None = None, **data: Any) -> dict[str, Any]:
    return result_of(api, path, data=data, files={"file": (file.name, file.read_bytes())} if file else None)


def import_workload(server: Server, api: Client, workload: Workload) -> str:
    """Import it untuned and unscaled, with every column a feature. Returns its path in the API."""
    path = write_csv(workload, server.folder / "workload.csv")
    numeric = [f"f{column}" for column in range(workload.values.shape[1])]
    result = run_job(api, "imports/", path, label="label", tune="false", numeric=numeric)
    path.unlink()
    dataset = f"datasets/{result['dataset']}/"
    api.patch(dataset, json={"settings": {"scaling": "none"}}).raise_for_status()
    # Otherwise the site's own evaluation would run during the timing.
    run_job(api, f"{dataset}evaluate/")
    return dataset


def signed_in(server: Server) -> Client:
    """A browser's session as the administrator that `running` made."""
    password = "a benchmark's own"
    code = f"user = User.objects.get(username='admin'); user.set_password({password!r}); user.save()"
    server.command("shell", "-c", code)
    browser = server.client()
    browser.get("/accounts/login/")
    form = {"username": "admin", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post("/accounts/login/", form)
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    return browser
