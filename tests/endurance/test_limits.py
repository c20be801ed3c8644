"""Each limit, at its default size, on a server whose processes may not take much memory."""

import io
import re
import socket
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import xlsxwriter

from tests.endurance.tables import MOVIE, as_csv, imported, upload, wait_until_tidy
from tests.server import Server, wait_for

MEMORY_CAP = 2_000_000_000
PATIENCE = 10
CLASSIFY, BATCH = "datasets/movies/classify/", "datasets/movies/classify-batch/"


@contextmanager
def capped_server(folder):
    # A batch of 20 s would take a dataset too large for the cap.
    env = {"DATABASE_URL": "", "KNNSITE_MAX_BATCH_SECONDS": 1}
    with Server(folder, env=env) as server:
        wait_for(server.job_worker)
        server.processes = psutil.Process(server.process.pid).children()
        for process in server.processes:
            process.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        server.api = server.client(server.token())
        yield server


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("capped")) as server:
        yield server


@pytest.fixture
def newly_capped(tmp_path):
    """The cap counts address space, which earlier jobs leave reserved after giving its memory back."""
    with capped_server(tmp_path) as server:
        yield server


def peak_megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


@pytest.fixture
def refused(capped):
    return refusals_of(capped)


def refusals_of(capped):
    """refused(send, words): the request or its job fails quickly, says `words`, and leaves nothing."""

    def check(send, words):
        stored = "SELECT id, revision FROM classifier_dataset WHERE state = 'live'"
        before, began = capped.query(stored), time.monotonic()
        reply = send()
        error = (capped.api.finish(reply) if reply.status_code == 202 else reply.json())["error"]
        seconds = time.monotonic() - began
        print(f"\n{seconds:.2f} s, peak {max(map(peak_megabytes, capped.processes))} MB: {error['message']}")
        assert words in error["message"]
        assert seconds < PATIENCE
        assert capped.query(stored) == before
        assert all(process.is_running() for process in capped.processes)
        wait_for(lambda: not any(capped.data_dir.glob("uploads/*/*")), 5)

    return check


def test_upload(capped):
    with socket.create_connection(("127.0.0.1", capped.port), timeout=PATIENCE) as link:
        link.sendall(
            b"POST /api/v1/imports/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 501000000\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
        assert link.recv(12) == b"HTTP/1.1 413"


def test_upload_from_a_client_that_sends_it_all_before_it_listens(capped, refused):
    refused(lambda: upload(capped.api, bytes(501_000_000)), "500 MB")


def test_workbook(capped, refused):
    small, large = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(small) as workbook:
        workbook.add_worksheet().write_row(0, 0, ["x", "kind"])
    with (
        zipfile.ZipFile(small) as parts,
        zipfile.ZipFile(large, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as whole,
    ):
        for name in parts.namelist():
            with whole.open(name, "w") as part:
                part.write(parts.read(name))
                for _ in range(1001 * name.endswith("sheet1.xml")):
                    part.write(b" " * 1_000_000)
    refused(lambda: upload(capped.api, large.getvalue(), "large.xlsx"), "unpack")


def heading(features):
    return ",".join([*(f"x{n}" for n in range(features)), "kind\n"]).encode()


@pytest.mark.parametrize(
    ("words", "make"),
    [
        ("10,000,000", lambda: heading(1) + b"1.5,a\n2.5,b\n" * 5_000_001),
        ("32,768", lambda: heading(32_769) + b"1," * 32_769 + b"a\n" + b"2," * 32_769 + b"b\n"),
        ("250,000,000", lambda: heading(1000) + (b"1,," * 500 + b"a\n" + b",2," * 500 + b"b\n") * 125_001),
        (
            "10,000",
            lambda: heading(1) + "".join(f"{n % 7}.5,kind {n // 3}\n" for n in range(30_003)).encode(),
        ),
    ],
    ids=["samples", "features", "cells", "labels"],
)
def test_dataset_size(capped, refused, words, make):
    content = make()
    refused(lambda: upload(capped.api, content), words)


@pytest.mark.parametrize(
    ("signed_in", "path", "body", "words"),
    [
        (True, BATCH, {"items": [[1, 2]] * 4_100_000}, "32 MB"),
        (True, BATCH, {"items": [[]] * 7_900_000}, "100,000 lists"),
        (True, BATCH, {"items": [[1, 2]] * 10_001}, "10,000 items"),
        (True, "datasets/movies/samples/", [{**MOVIE, "label": "a"}] * 10_001, "10,000"),
        (False, BATCH, {"items": [[1, 2]] * 130_000}, "1 MB"),
        (False, BATCH, {"items": [[1, 2]] * 101}, "100"),
        (
            True,
            "datasets/penguins/classify-batch/",
            {"items": [{"sex": "male"}] * 9000, "show": 100},
            "5,000,000",
        ),
        (
            True,
            "datasets/",
            {"name": "Wide", "features": [{"name": f"x{n}"} for n in range(32_769)]},
            "32,768",
        ),
        (True, "datasets/movies/samples/", {**MOVIE, "label": "a" * 201}, "200"),
        (
            True,
            "datasets/movies/samples/",
            {**MOVIE, "label": "a", "extra": {"note": "a" * 10_001}},
            "10,000",
        ),
        (True, "datasets/movies/samples/", {**MOVIE, "label": "a\0"}, "NUL"),
        (True, CLASSIFY, {"values": [1e101, 1]}, "1e100"),
    ],
)
def test_json(capped, refused, signed_in, path, body, words):
    api = capped.api if signed_in else capped.client()
    refused(lambda: api.post(path, json=body), words)


def test_batch_time_and_bulk_edit(newly_capped):
    """Noise cannot be pruned, so each item is measured against every sample."""
    capped, refused = newly_capped, refusals_of(newly_capped)
    noise = np.random.default_rng(0).integers(1000, size=(130_000, 100)) / 10
    slug = imported(capped.api, as_csv(noise[:120_000], kind=["a", "b"] * 60_000))
    batch = {"items": noise[120_000:].tolist(), "metric": "manhattan", "k": 100}
    refused(lambda: capped.api.post(f"datasets/{slug}/classify-batch/", json=batch), "classify-file")

    browser = capped.client()
    browser.join(capped.administrator_link)
    everything = {"action": "delete_selected", "select_across": "1", "_selected_action": "1"}
    samples = f"/admin/classifier/sample/?dataset={slug}"
    (shown,) = re.findall(r'name="shown" value="(\w+)"', browser.submit(samples, **everything).text)
    assert "at most 100,000" in browser.submit(samples, **everything, shown=shown, post="yes").text
    assert capped.api.get(f"datasets/{slug}/").json()["sample_count"] == 120_000


def test_waiting_jobs_and_cancelling_them(tmp_path):
    with Server(tmp_path, env={"DATABASE_URL": ""}, arguments=["--no-jobs"]) as server:
        api = server.client(server.token())
        *waiting, refused = (upload(api, b"x,kind\n1.5,a\n") for _ in range(21))
        assert (refused.status_code, "20 jobs" in refused.text) == (429, True)
        for job in waiting:
            assert api.post(f"jobs/{job.json()['id']}/cancel/").json()["state"] == "cancelled"
        assert not any(server.data_dir.glob("uploads/*/*"))


def test_an_import_cancelled_half_way_leaves_nothing(newly_capped, million):
    capped = newly_capped
    before = capped.query("SELECT count(*) FROM classifier_sample")
    started = upload(capped.api, million.read_bytes())
    wait_for(lambda: capped.query("SELECT 1 FROM classifier_batch WHERE state = 'staging'"), pause=0.01)
    capped.api.post(f"jobs/{started.json()['id']}/cancel/")
    wait_for(lambda: not capped.query("SELECT 1 FROM classifier_batch WHERE state = 'staging'"))
    wait_until_tidy(capped)
    assert capped.query("SELECT count(*) FROM classifier_sample") == before
    assert "Traceback" not in capped.log
