"""Made-up tables, and ways to send them."""

import os
import time
from contextlib import contextmanager, suppress
from threading import Event, Thread

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tests.server import wait_for

MOVIE = {"values": [18, 90]}


def as_csv(values, **texts):
    columns = {f"x{column}": values[:, column] for column in range(values.shape[1])}
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns | texts), sink)
    return sink.getvalue().to_pybytes()


def write_clusters(path, samples, features):
    random = np.random.default_rng(0)
    cluster = random.integers(20, size=samples)
    values = 2 * random.normal(size=(20, features))[cluster] + random.normal(size=(samples, features))
    path.write_bytes(as_csv(values.round(4), kind=np.char.add("kind ", cluster.astype(str))))
    return path


def upload(api, content, filename="table.csv", **fields):
    """Start an import: of a new dataset unless `dataset` is given, and untuned unless `tune` is."""
    new = {} if "dataset" in fields else {"label": "kind", "tune": "false"}
    return api.post("imports/", files={"file": (filename, content)}, data=new | fields)


def imported(api, content, **fields):
    job = api.finish(upload(api, content, **fields), 600)
    assert job["state"] == "done", job
    return job["result"]["dataset"]


def wait_until_tidy(site):
    """Skip the minutes that housekeeping leaves things alone for, then see that nothing is left over."""
    site.query("UPDATE classifier_batch SET touched = '2001-01-01'")
    site.query("UPDATE classifier_dataset SET created = '2001-01-01'")
    for path in site.data_dir.glob("uploads/*/*"):
        with suppress(FileNotFoundError):
            os.utime(path, (0, 0))
    hidden = (
        "SELECT 1 FROM classifier_batch WHERE state IN ('staging', 'doomed') "
        "UNION SELECT 1 FROM classifier_dataset WHERE state <> 'live'"
    )
    wait_for(lambda: not site.query(hidden) and not any(site.data_dir.glob("uploads/*/*")), 120, 0.5)
    assert not site.query(
        "SELECT 1 FROM classifier_sample WHERE batch_id NOT IN (SELECT id FROM classifier_batch)"
    )


@contextmanager
def repeating(*steps, pause=0.0):
    """Call each step over and over, in a thread of its own, while the block runs."""
    stop, errors = Event(), []

    def repeat(step):
        try:
            while not stop.is_set():
                step()
                stop.wait(pause)
        except BaseException as error:
            errors.append(error)

    threads = [Thread(target=repeat, args=[step]) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


class Probe:
    """A user who sends one request again and again, and notes how long each took."""

    def __init__(self, api, path, body):
        self.api, self.path, self.body, self.seconds = api, path, body, []

    def __call__(self):
        began = time.monotonic()
        reply = self.api.post(self.path, json=self.body)
        assert reply.ok, reply.text
        self.seconds.append(time.monotonic() - began)

    def __str__(self):
        median, high, slowest = 1000 * np.percentile(self.seconds, [50, 99, 100])
        return f"{len(self.seconds)} sent: median {median:.1f}, 99% {high:.0f}, slowest {slowest:.0f} ms"
