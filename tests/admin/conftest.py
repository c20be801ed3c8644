import pytest
from django.test import Client

from tests.admin.pages import Page


@pytest.fixture
def client_of(db):
    def signed_in(user):
        client = Client()
        if user:
            client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def visit(client_of, editor):
    """visit(address) is that page as `editor` sees it, or as the user given."""

    def page(address, user=editor):
        client = client_of(user)
        return Page(client, client.get(address))

    return page


@pytest.fixture
def numbers(make_dataset):
    """Three pages of samples."""
    rows = [(number, "odd" if number % 2 else "even") for number in range(250)]
    return make_dataset({"n": "numeric"}, rows, name="Numbers")
