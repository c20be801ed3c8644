"""Classifying a folder of files of any size, at one revision, on Dask."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.conf import settings

from classifier.bulk.folders import SUFFIXES, FolderJob, find_files, finish, held_titles
from classifier.errors import BadInput, Conflict
from classifier.knn.model import Model
from classifier.models import Dataset
from classifier.services.arrays import snapshots
from classifier.services.files.file_answers import answerer_of, summary_of
from classifier.services.files.file_reading import destination_of
from classifier.services.files.results import ClassifiedFile
from classifier.tables.options import ClassifyOptions
from classifier.tables.wording import quoted
from classifier.values import counted, listed


def classify_folder(
    *,
    dataset: Dataset,
    source: Path,
    target: Path,
    options: ClassifyOptions,
    scheduler: str | None = None,
    workers: int | None = None,
    report: Callable[[float], None],
) -> ClassifiedFile:
    """The paths are the operator's own, so no request may reach this."""
    if not find_spec("distributed"):
        raise BadInput("Classifying a folder needs Dask: install knnsite with its extra, [dask].")
    from classifier.bulk import cluster

    source, target = source.resolve(), target.resolve()
    files, others = find_files(source)
    _check(source, files, target, options)
    model, job = _packed_job(dataset, source, target, options)
    with cluster.connected(scheduler, workers) as client:
        target.mkdir(parents=True, exist_ok=True)
        totals = cluster.run_job(client, job, files, report)
    finish(target)
    if others:
        names = quoted([str(path.relative_to(source)) for path in others])
        totals.messages.append(f"Passed over {counted(len(others), 'file')} of other types: {names}.")
    result = summary_of(model, totals)
    result.download = str(target)
    return result


def _check(source: Path, files: list[Path], target: Path, options: ClassifyOptions) -> None:
    if not files:
        raise BadInput(f"{source} holds no file whose name ends in {listed(list(SUFFIXES))}.")
    if options.rank_by or options.type != "parquet":
        raise BadInput("A folder's answers are written as Parquet, in the order of its rows.")
    if target.is_relative_to(source):
        raise BadInput("The output would lie inside the folder being classified. Choose another place.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Conflict(f"{target} is not an empty folder. Choose another name, or delete it.")


def _packed_job(
    dataset: Dataset, source: Path, target: Path, options: ClassifyOptions
) -> tuple[Model, bytes]:
    """Pickled while the snapshot is pinned, because that reads the samples' texts."""
    with snapshots.pinned(dataset) as snapshot:
        answerer, ids = answerer_of(snapshot, options), snapshot.samples.ids()
        parts = np.array_split(ids, len(ids) // 50_000 + 1)
        titles = pa.chunked_array([answerer.titles(part) for part in parts], pa.string())
        held = replace(answerer, titles=partial(held_titles, ids, titles))
        job = FolderJob(held, destination_of(snapshot), options, settings.LIMITS, source, target)
        return answerer.model, pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
