import os

import numpy as np
import pytest

from classifier.knn import store
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from tests.knn.tables import Table, assert_as_reference, correlated, random_items


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    return Table.of(random, correlated(random, 500, 9))


@pytest.fixture
def path(table, tmp_path):
    store.save(table.samples().indexed(Settings(), table.weights), tmp_path / "samples")
    return tmp_path / "samples"


def test_loaded_samples_keep_their_index_and_edits(table, path):
    table.values[7] += 1
    store.save(
        store.load(path).edited([], table.ids[7:8], table.values[7:8], table.labels[7:8]),
        path.with_name("next"),
    )
    samples = store.load(path.with_name("next"))
    assert not samples.needs_rebuild(Settings(), table.weights)
    items = np.vstack([table.values[7], random_items(np.random.default_rng(0), table, 20)])
    assert_as_reference(samples, table, items, Settings())


def test_no_samples(tmp_path):
    store.save(Samples.from_arrays([], [], [], [True, False]), tmp_path / "empty")
    samples = store.load(tmp_path / "empty")
    assert (len(samples), samples.nominal.tolist()) == (0, [True, False])


def test_any_damage_is_noticed(path):
    sound = path.read_bytes()
    places = [*range(48), *range(48, len(sound), 997), len(sound) - 1]
    flipped = [sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :] for place in places]
    for content in [b"", sound[:20], sound[:-1], sound + b"\0", bytes(len(sound)), *flipped]:
        path.write_bytes(content)
        with pytest.raises(store.DamagedCache):
            store.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(store.DamagedCache):
        store.load(tmp_path / "absent")


@pytest.mark.parametrize("harm", [lambda file: file.truncate(100), lambda file: file.write(b"overwritten")])
def test_harm_to_a_mapped_file_is_noticed(path, harm):
    os.utime(path, (1, 1))
    samples = store.load(path).edited([10], [], [], [])
    assert samples.intact()
    with path.open("r+b") as file:
        harm(file)
    assert not samples.intact()


def test_a_deleted_file_stays_usable(table, path):
    samples = store.load(path)
    path.unlink()
    assert samples.intact()
    assert (samples.take(table.ids)[0] == table.values).all()


def test_a_large_table_is_stored_in_well_under_twice_its_values():
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 260_000, 16))
    assert table.samples().indexed(Settings(), table.weights).nbytes < 1.75 * table.values.nbytes
