import multiprocessing
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from classifier.knn import KNNClassifier, store, threads
from classifier.knn.answers import classify, classify_variants, gaps
from classifier.knn.filters import Filter
from classifier.knn.kernels import compiler
from classifier.knn.settings import Settings
from classifier.knn.warmup import warm_up
from tests.knn.tables import LABEL_RANK, Table, correlated, mixed, random_items, with_blocks
from tests.server import ROOT


def run_python(code, folder=ROOT, **env):
    subprocess.run([sys.executable, "-c", code], check=True, cwd=folder, env=os.environ | env)


def test_warming_up_compiles_every_kernel_and_starts_no_thread():
    code = """
import threading
from classifier.knn.warmup import warm_up
from classifier.knn.kernels.compiler import KERNELS
warm_up()
assert threading.active_count() == 1
assert KERNELS and all(len(kernel.signatures) == 1 for kernel in KERNELS)
"""
    run_python(code)


@pytest.mark.parametrize("width", [1, 6, 40])
def test_no_call_needs_another_compilation(tmp_path, width):
    warm_up()
    random = np.random.default_rng(width)
    rotatable, noise = correlated(random, 200, width), random.normal(size=(2000, width))
    tables = [
        Table.of(random, rotatable),
        Table.of(random, noise),
        mixed(random, Table.of(random, noise.copy())),
        with_blocks(random, Table.of(random, rotatable), correlated, (2, 40)),
    ]
    for number, table in enumerate(tables):
        store.save(table.samples().indexed(Settings(), table.weights), tmp_path / str(number))
        mapped = store.load(tmp_path / str(number))
        edited = mapped.edited([10], [1], table.values[:1], [0])
        items = random_items(random, table, 30)
        for samples in (table.samples(), mapped, edited, edited.indexed(Settings(), table.weights)):
            for given in (
                items[:0],
                items[:1],
                np.asfortranarray(items),
                items[::2].tolist(),
                samples.body.values[:9],
            ):
                classify(samples, given, Settings(), table.weights, LABEL_RANK).shares(np.arange(5))
            classify(
                samples, items, Settings(), table.weights, LABEL_RANK, where=Filter(labels=(0, 1))
            ).voters()
            classify_variants(
                samples, items, [Settings()], table.weights, LABEL_RANK, leave_out=table.ids[:30]
            )
            gaps(samples, items[0], samples.body.values[:3], Settings(), table.weights)
    assert [kernel.__name__ for kernel in compiler.KERNELS if len(kernel.signatures) != 1] == []


def double(number):
    return 2 * number


def test_cached_code_is_used_only_while_it_and_all_the_sources_are_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler, "KERNELS", [])

    def came_from_the_cache():
        kernel = compiler.kernel(double)
        assert kernel(21) == 42
        return bool(kernel.stats.cache_hits)

    assert [came_from_the_cache(), came_from_the_cache()] == [False, True]
    (path,) = tmp_path.rglob("*.kernel")
    sound = path.read_bytes()
    for damaged in (b"", sound[:-9], sound[:900] + b"\xcc" * 8 + sound[908:]):
        path.write_bytes(damaged)
        assert [came_from_the_cache(), came_from_the_cache()] == [False, True]
    stamp = compiler._STAMP.copy()
    stamp.update(b"an edit to another kernel's module")
    monkeypatch.setattr(compiler, "_STAMP", stamp)
    assert not came_from_the_cache()


def test_the_learner_starts_with_an_empty_cache_file(tmp_path):
    code = "from classifier.knn.quality import learner; learner.warm_up()"
    run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    path.write_bytes(b"")
    run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    run_python(f"{code}; assert learner._slope.stats.cache_hits", NUMBA_CACHE_DIR=str(tmp_path))


def test_the_engine_needs_no_folder_that_it_can_write(tmp_path):
    shutil.copytree(
        ROOT / "classifier", tmp_path / "classifier", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not stop root, but a file in the folder's place does.
    for package in list(tmp_path.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    code = """
from classifier.knn import KNNClassifier
from classifier.knn.quality import learner
learner.warm_up()
assert learner._slope.stats.cache_path is None
"""
    run_python(code, tmp_path, NUMBA_CACHE_DIR="", HOME=os.devnull, XDG_CACHE_HOME=os.devnull)


def meet_a_helper():
    """Only returns if two threads take a chunk each."""
    barrier = threading.Barrier(2, timeout=20)
    threads.in_chunks(lambda start, stop: barrier.wait(), 2, 1)


needs_two_cores = pytest.mark.skipif(threads.CORES < 2, reason="one core has no pool")


@needs_two_cores
def test_a_forked_child_has_a_working_pool():
    meet_a_helper()
    child = multiprocessing.get_context("fork").Process(target=meet_a_helper)
    child.start()
    child.join()
    assert child.exitcode == 0


@needs_two_cores
def test_a_batch_does_not_wait_for_another_that_fills_the_pool():
    values = np.random.default_rng(0).normal(size=(5000, 4))
    all_busy, finish = threading.Barrier(threads.CORES + 1, timeout=20), threading.Event()

    def hold(start, stop):
        all_busy.wait()
        finish.wait(20)

    long_batch = threading.Thread(target=threads.in_chunks, args=(hold, threads.CORES, 1))
    long_batch.start()
    all_busy.wait()
    predicted = KNNClassifier(k=1).fit(values, np.arange(5000)).predict(values)
    assert long_batch.is_alive()
    finish.set()
    assert (predicted == np.arange(5000)).all()
