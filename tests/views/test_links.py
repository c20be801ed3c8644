import base64
import html
import random
import re
import zlib
from urllib.parse import urlsplit

import pytest

from classifier.forms import links
from classifier.models import Dataset
from classifier.services.access import OPERATOR
from classifier.services.store.datasets import update_dataset
from tests.views.test_classify import IN_PLACE, MOVIES, distances

TRACKERS = "utm_source=mail&mc_eid=1&_gl=1*x&igshid=2&ref=news&si=3"


def shared_link(page):
    return html.unescape(re.search(r'id="share" href="([^"]*)"', page.text)[1])


def item(page):
    return {name: text for name, text in page.context["result"].typed.items() if text}


@pytest.fixture
def named(make_dataset):
    def make(*names):
        rows = [(*[number] * len(names), "ab"[number]) for number in range(2)]
        return make_dataset(dict.fromkeys(names, "numeric"), rows, public=True).get_absolute_url()

    return make


def test_a_link_keeps_the_settings_and_the_dataset_keeps_its_own(client, movies):
    page = client.post(MOVIES, {"f0": "18", "f1": "90", "k": "5", "metric": "manhattan"}, headers=IN_PLACE)
    again = client.get(shared_link(page))
    assert (distances(again)[0], again.context["result"].answer.voter_count) == (26, 5)
    assert Dataset.objects.get().k == 3


def test_a_link_outlasts_the_datasets_settings_and_tells_of_new_weights(client, movies):
    page = client.get(f"{MOVIES}?f0=18&f1=90")
    changed = {"k": 1, "metric": "chebyshev", "scaling": "range", "vote": "distance", "balanced": True}
    update_dataset(user=OPERATOR, dataset=movies, data={"settings": changed})
    again = client.get(shared_link(page))
    assert again.context["result"].answer.neighbours == page.context["result"].answer.neighbours
    assert "weights have changed" not in again.text
    weighted = [{"name": "fights"}, {"name": "kisses", "weight": 2}]
    update_dataset(user=OPERATOR, dataset=movies, data={"features": weighted})
    again = client.get(shared_link(page))
    assert "weights have changed" in again.text
    assert "weights have changed" not in client.get(shared_link(again)).text


@pytest.mark.parametrize(
    "query",
    ["f0=18&f1=90", "fights=18&Kisses=90", "f0=18&kisses=90", f"item={links.pack({0: '18', 1: '90'})}"],
)
def test_a_link_of_any_form_survives_tracking_parameters(client, movies, query):
    page = client.get(f"{MOVIES}?{query}&k=5&{TRACKERS}")
    assert (distances(page)[0], page.context["result"].answer.voter_count) == (18.868, 5)
    assert "no such feature" not in page.text


def test_a_tracking_parameter_does_not_fill_a_feature_of_its_name(client, named):
    link = shared_link(client.post(named("x", "ref"), {"f0": "1"}, headers=IN_PLACE))
    assert item(client.get(f"{link}&{TRACKERS}")) == {"x": "1"}


@pytest.mark.parametrize(("query", "answered"), [("f0=18&f9=90", 0), ("f0=18&kicks=90", 1), ("kicks=90", 0)])
def test_an_unknown_feature_is_not_passed_over(client, movies, query, answered):
    page = client.get(f"{MOVIES}?{query}")
    assert "no such feature" in page.text
    assert bool(page.context["result"]) == answered


@pytest.mark.parametrize(
    "names", [("f1", "f2", "f3"), ("f2", "f1", "f0"), ("k", "item", "sample"), ("link", "vote", "x")]
)
def test_features_may_be_named_like_the_forms_fields(client, named, names):
    url = named(*names)
    for given in (dict(zip(names, "789", strict=True)), dict(zip(names[1:], "89", strict=True))):
        page = client.get(url, given)
        assert item(page) == item(client.get(shared_link(page))) == given


def test_an_unmarked_link_by_field_still_opens_where_features_are_named_like_fields(client, named):
    url = named("f1", "f2", "f3")
    assert item(client.get(f"{url}?f0=7&f1=8&f2=9")) == {"f1": "7", "f2": "8", "f3": "9"}
    either = client.get(f"{url}?f1=8&f2=9")
    other = html.unescape(re.search(r'href="([^"]*)">read it by their positions', either.text)[1])
    assert (item(either), item(client.get(other))) == ({"f1": "8", "f2": "9"}, {"f2": "8", "f3": "9"})


@pytest.mark.parametrize(("width", "carried_in"), [(300, "query"), (1500, "fragment")])
def test_a_wide_item_has_a_link(client, make_dataset, width, carried_in):
    draw = random.Random(0)
    *rows, values = [[round(draw.random(), 4) for _ in range(width)] for _ in range(4)]
    features = {f"x{n}": "numeric" for n in range(width)}
    url = make_dataset(features, [(*row, "a") for row in rows], public=True).get_absolute_url()
    page = client.post(url, {f"f{n}": value for n, value in enumerate(values)}, follow=True)
    link = urlsplit(shared_link(page))
    assert len(link.query) < 4000
    opened = client.post(url, getattr(link, carried_in), "application/x-www-form-urlencoded", follow=True)
    assert distances(opened) == distances(page)
    assert len(opened.context["form"].leading_fields()) == 10


@pytest.mark.parametrize(
    "packed",
    [
        "",
        "é",
        "AAAA",
        links.pack({0: "18", 1: "90"})[:-8],
        links.pack({0: "1" * 1_000_000}),
        base64.urlsafe_b64encode(zlib.compress(b"[[]]")).decode(),
    ],
    ids=lambda packed: packed[:12],
)
def test_a_damaged_link_says_so(client, movies, packed):
    page = client.get(MOVIES, {"item": packed})
    assert (page.status_code, "This link is damaged" in page.text) == (400, True)
