"""Each command from its start to its exit, and the Python class."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.doors.tables import BATCH_ITEMS, FILE_ROWS, Survey
from benchmarks.doors.timing import Timings, prefixed
from benchmarks.measure import best_time, timed
from classifier.knn import KNNClassifier
from tests.server import Server


def sweep(survey: Survey) -> Timings:
    yield from prefixed("Command", _commands(survey))
    yield from prefixed("Python", _python(survey))


def _commands(survey: Survey) -> Timings:
    with tempfile.TemporaryDirectory() as folder, Server(folder, env={"DATABASE_URL": ""}) as site:
        site.stop()
        samples, unknown = survey.write(site.folder)
        item = [f"{name}={value}" for name, value in survey.items[0].items() if value is not None]
        commands: dict[str, list[object]] = {
            "start-up (create_token)": ["create_token", "someone", "--create"],
            "import, untuned": ["import_table", samples, "--label", "kind", "--no-tune"],
            "classify one": ["classify", "survey", *item],
            f"classify a file of {FILE_ROWS:,}": ["classify", "survey", unknown, "-o", "answers.csv"],
            "evaluate": ["evaluate", "survey"],
            "tune": ["tune", "survey"],
            "backup": ["backup", "backup.sqlite3"],
            "restore": ["restore", "backup.sqlite3", "--overwrite"],
        }
        for feature, line in commands.items():
            yield feature, timed(partial(site.command, *line))[0]
        yield (
            "serve, to the first answer",
            timed(
                lambda: (
                    site.start()
                    .client()
                    .post("datasets/movies/classify/", json={"values": [1, 2]})
                    .raise_for_status()
                )
            )[0],
        )


def _python(survey: Survey) -> Timings:
    line = [sys.executable, "-c", "from classifier.knn import KNNClassifier"]
    yield "import the class", best_time(lambda: subprocess.run(line, check=True), runs=2)[0]
    cells = survey.rows.drop_columns(["name", "kind"]).to_pandas().to_numpy()
    labels = np.array(survey.rows["kind"].to_pylist())
    model = KNNClassifier(nominal=range(survey.numeric, cells.shape[1]))
    yield "fit", best_time(lambda: model.fit(cells[: survey.samples], labels[: survey.samples]), runs=2)[0]
    items = cells[survey.samples :]
    model.predict(items)  # The first call ever compiles the kernels.
    yield "predict one", best_time(lambda: model.predict(items[:1]))[0]
    yield f"predict {BATCH_ITEMS:,}", best_time(lambda: model.predict(items[:BATCH_ITEMS]))[0]
