"""Long runs against real servers: `./run test tests/endurance -s`."""

import os
import subprocess

import pytest

from tests.endurance.postgres import Cluster
from tests.endurance.tables import write_clusters
from tests.server import Server


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The arguments that put a Server on each kind of database."""
    if request.param == "sqlite":
        return {"env": {"DATABASE_URL": ""}}
    return {"postgres": request.getfixturevalue("postgres").url}


@pytest.fixture
def server(tmp_path, database):
    with Server(tmp_path, **database) as server:
        yield server


@pytest.fixture(scope="session")
def million(tmp_path_factory):
    """A CSV file of 1,000,000 samples with 16 features."""
    return write_clusters(tmp_path_factory.mktemp("tables") / "million.csv", 1_000_000, 16)


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid():
        pytest.skip("mounting a small disk takes root")
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m,mode=700", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
