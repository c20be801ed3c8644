"""Import 1,000,000 x 16 from CSV, untuned, to the first answer, against pandas `read_csv` and `to_sql`."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np
import pandas
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import check, duration, print_table, timed
from tests.server import Server

ROWS, FEATURES = 1_000_000, 16
NAMES = [f"x{at}" for at in range(FEATURES)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "table.csv"
        values = _write_table(file)
        baseline = min(timed(lambda: _pandas(file, folder / "pandas.sqlite3"))[0] for _ in range(2))
        seconds, memory = _ours(file, folder, values)
        size = file.stat().st_size
    print_table(
        ["File", "pandas", "knnsite", "Times as long", "Peak memory above idle", "Times the file"],
        [
            [
                _mb(size),
                duration(baseline),
                duration(seconds),
                f"{seconds / baseline:.2f}",
                _mb(memory),
                f"{memory / size:.1f}",
            ]
        ],
    )


def _mb(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def _write_table(file: Path) -> np.ndarray:
    random = np.random.default_rng(0)
    clusters = random.integers(20, size=ROWS)
    values = (random.normal(0, 2, (20, FEATURES))[clusters] + random.normal(size=(ROWS, FEATURES))).round(6)
    columns = dict(zip(NAMES, values.T, strict=True)) | {"kind": np.char.add("c", clusters.astype(str))}
    pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(quoting_style="none"))
    return values


def _pandas(file: Path, database: Path) -> None:
    database.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as connection:
        pandas.read_csv(file).to_sql("samples", connection, index=False)


def _ours(file: Path, folder: Path, values: np.ndarray) -> tuple[float, int]:
    """Over HTTP, upload included, on a server that has imported a few rows before."""
    few = folder / "few.csv"
    with file.open() as lines:
        few.write_text("".join(next(lines) for _ in range(5000)))
    with Server(folder, workers=2) as server:
        api = server.client(server.token("bench"))
        _first_answer(api, few, values[0])
        with _peak_memory(server.job_worker()) as readings:
            seconds, answer = timed(lambda: _first_answer(api, file, values[-1]))
    nearest = answer["neighbours"][0]
    check(
        nearest["distance"] == 0 and [*nearest["values"].values()] == [*values[-1]],
        "the last row is not stored",
    )
    return seconds, max(readings) - readings[0]


def _first_answer(api: Any, file: Path, item: np.ndarray) -> dict[str, Any]:
    with file.open("rb") as upload:
        job = api.finish(
            api.post("imports/", files={"file": upload}, data={"label": "kind", "tune": "false"})
        )
    check(job["state"] == "done" and not job["result"]["skipped"], f"the import ended as {job}")
    return api.post(f"datasets/{job['result']['dataset']}/classify/", json={"values": item.tolist()}).json()


@contextmanager
def _peak_memory(process: psutil.Process) -> Iterator[list[int]]:
    readings, ended = [process.memory_info().rss], Event()

    def watch() -> None:
        while not ended.wait(0.02):
            readings.append(process.memory_info().rss)

    Thread(target=watch).start()
    try:
        yield readings
    finally:
        ended.set()
