import dataclasses
import os
from pathlib import Path

import hypothesis
import pytest
from rest_framework.test import APIClient

from classifier.kinds import KINDS
from classifier.knn.kernels import compiler
from classifier.models import Membership, Role
from classifier.services.installation.examples import load_movies, load_penguins
from classifier.services.people.tokens import create_token
from classifier.services.store.datasets import create_dataset
from classifier.services.store.samples import add_samples
from tests.kinds.point import Point

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernels_get_one_type_of_each_argument():
    """Outside the tests, the search relies on that without looking."""
    compiler.ALWAYS_CHECK = True
    yield
    assert [kernel.__name__ for kernel in compiler.KERNELS if len(kernel.signatures) > 1] == []


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's data files, which the project does not carry."""
    if not os.environ.get("KNNSITE_TEST_CORPUS"):
        pytest.skip("KNNSITE_TEST_CORPUS does not name a folder of real tables")
    return Path(os.environ["KNNSITE_TEST_CORPUS"])


@pytest.fixture(autouse=True)
def own_folders(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    settings.CACHE_DIR, settings.UPLOAD_DIR = folder / "cache", folder / "uploads"
    settings.UPLOAD_DIR.mkdir()


@pytest.fixture
def limit(settings):
    """limit(samples=3) lowers a size limit for one test."""

    def lower(**limits):
        settings.LIMITS = dataclasses.replace(settings.LIMITS, **limits)

    return lower


@pytest.fixture
def owner(django_user_model):
    return django_user_model.objects.create_user("owner")


@pytest.fixture
def editor(django_user_model):
    return django_user_model.objects.create_user("editor")


@pytest.fixture
def viewer(django_user_model):
    return django_user_model.objects.create_user("viewer")


@pytest.fixture
def outsider(django_user_model):
    return django_user_model.objects.create_user("outsider")


@pytest.fixture
def movies(db):
    return load_movies()


@pytest.fixture
def penguins(db):
    return load_penguins()


@pytest.fixture
def make_dataset(owner, editor, viewer):
    """A private dataset of `owner`, shared with `editor` and `viewer`.

    `features` is {name: kind}, and each row is a sample's values and then its label.
    """

    def make(features, rows=(), *, name="Table", **fields):
        listed = [{"name": feature, "kind": kind} for feature, kind in features.items()]
        dataset = create_dataset(user=owner, data={"name": name, "features": listed, **fields})
        Membership.objects.create(dataset=dataset, user=editor, role=Role.EDITOR)
        Membership.objects.create(dataset=dataset, user=viewer, role=Role.VIEWER)
        add_samples(
            user=owner, dataset=dataset, samples=[{"values": row, "label": label} for *row, label in rows]
        )
        return dataset

    return make


@pytest.fixture
def point_kind(monkeypatch):
    """Registers `point`, a kind of feature that takes two of the engine's columns."""
    monkeypatch.setitem(KINDS, "point", Point)


@pytest.fixture
def fruit(make_dataset):
    rows = [
        (150, "red", "apple"),
        (170, "green", "apple"),
        (120, "yellow", "banana"),
        (None, "yellow", "banana"),
    ]
    return make_dataset({"grams": "numeric", "colour": "nominal"}, rows, name="Fruit", settings={"k": 1})


@pytest.fixture
def api(db):
    """api(user) is a client that sends JSON with that user's token; api() is a visitor's."""

    def client_for(user=None):
        client = APIClient()
        client.default_format = "json"
        if user:
            client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token(user=user, name='test')}")
        return client

    return client_for
