"""20 million rows through a real Dask scheduler on loopback: speed, memory, and a worker killed midway."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import check, duration, print_table
from classifier.knn import KNNClassifier
from tests.server import Site, wait_for

ROWS = int(os.environ.get("KNNSITE_BENCH_ROWS", 20_000_000))
_FILES = 40
_SAMPLES = 20_000
_FEATURES = ["length", "width", "weight"]
_LABELS = np.array(["ash", "beech", "cedar", "elm"])


def table(count: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    codes = random.integers(len(_LABELS), size=count)
    centres = np.random.default_rng(0).normal(size=(len(_LABELS), len(_FEATURES))) * 2
    values = (centres[codes] + random.normal(size=(count, len(_FEATURES)))).round(3)
    return pd.DataFrame(values, columns=_FEATURES).assign(tree=_LABELS[codes])


def digest(batches: Iterator[tuple[np.ndarray, np.ndarray]]) -> str:
    """Of each row's label code and nearest distance, in order."""
    of_labels, of_distances = hashlib.sha256(), hashlib.sha256()
    for codes, distances in batches:
        of_labels.update(codes.astype(np.int8).tobytes())
        of_distances.update(distances.astype(np.float32).tobytes())
    return of_labels.hexdigest() + of_distances.hexdigest()


def in_one_process(samples: pd.DataFrame, files: list[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    model = KNNClassifier().fit(samples[_FEATURES].to_numpy(), _LABELS.searchsorted(samples["tree"]))
    for items in (pd.read_parquet(file).to_numpy() for file in files):
        yield model.predict(items), model.kneighbors(items, 1)[0][:, 0]


def as_written(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for file in sorted(folder.glob("*.parquet")):
        rows = pq.read_table(file, columns=["predicted label", "nearest distance"])
        yield pc.index_in(rows[0], pa.array(_LABELS)).to_numpy(), rows[1].to_numpy()


@contextmanager
def cluster(site: Site, count: int) -> Iterator[tuple[str, list[psutil.Popen]]]:
    """Each worker has one core, and nothing starts it again."""
    found = site.folder / "scheduler.json"
    found.unlink(missing_ok=True)
    with ExitStack() as stack:

        def start(*arguments: str) -> psutil.Popen:
            options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            line = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", str(found)]
            process = stack.enter_context(psutil.Popen(line, env=site.env, stderr=subprocess.DEVNULL))
            stack.callback(lambda: process.poll() is None and process.kill())
            return process

        start("scheduler", "--port", "0")
        wait_for(lambda: found.exists() and found.read_text().endswith("}"))
        workers = []
        for core in sorted(os.sched_getaffinity(0))[:count]:
            workers.append(start("worker", "--nthreads", "1", "--no-nanny"))
            workers[-1].cpu_affinity([core])
        yield json.loads(found.read_text())["address"], workers


def run(site: Site, source: Path, count: int, *, kill: bool = False) -> tuple[float, int, Path]:
    """The seconds, the most memory that a worker held, and the folder written."""
    target, peak = Path(tempfile.mkdtemp(dir=site.folder)), 0
    with cluster(site, count) as (address, workers):
        line = [*site.program, "classify", "trees", source, "-o", target, "--scheduler", address]
        began, command = time.monotonic(), subprocess.Popen(line, env=site.env, stdout=subprocess.DEVNULL)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(worker.memory_info().rss for worker in workers))
            if kill and len(list(target.glob("*.parquet"))) >= _FILES / 2:
                workers.pop().kill()
                kill = False
            time.sleep(0.1)
    check(command.returncode == 0 and not kill, "the command failed, or ended before the kill")
    return time.monotonic() - began, peak, target


def rows(site: Site) -> Iterator[list[str]]:
    samples, whole, fifth = table(_SAMPLES, 1), site.folder / "whole", site.folder / "fifth"
    samples.to_csv(site.folder / "trees.csv", index=False)
    site.command("import_table", "trees.csv", "--label", "tree", "--no-tune")
    site.command("evaluate", "trees")
    whole.mkdir()
    fifth.mkdir()
    files = [whole / f"{number:02}.parquet" for number in range(_FILES)]
    for number, file in enumerate(files):
        table(ROWS // _FILES, number + 2)[_FEATURES].to_parquet(file)
        if number < _FILES / 5:
            (fifth / file.name).hardlink_to(file)
    expected = {each: digest(in_one_process(samples, sorted(each.iterdir()))) for each in (fifth, whole)}
    for source, count, kill in ((fifth, 2, False), (whole, 1, False), (whole, 2, False), (whole, 2, True)):
        seconds, peak, target = run(site, source, count, kill=kill)
        check(digest(as_written(target)) == expected[source], "the answers are not those of one process")
        size = ROWS if source == whole else ROWS // 5
        workers = f"{count}, one killed midway" if kill else str(count)
        yield [f"{size:,}", workers, duration(seconds), f"{size / seconds:,.0f}", f"{peak / 1e6:,.0f} MB"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        print_table(["Rows", "Workers", "Time", "Rows a second", "Most memory in a worker"], rows(site))
