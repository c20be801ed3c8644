import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from classifier.models import Dataset
from classifier.services.store.samples import add_samples

PAGES = ["", "?f0=1&f1=red", "samples/", "samples/?label=apple", "overview/", "history/", "api/", "copy/"]


def names(page):
    return [row.name for row in page.context["rows"]]


def test_samples_page_forwards_and_back(client, penguins):
    url = "/datasets/penguins/samples/"
    first = client.get(url, {"label": "Gentoo"})
    second = client.get(url, {"label": "Gentoo", "after": first.context["page"].after})
    assert names(first) + names(second) == [f"Penguin {n}" for n in range(153, 253)]
    assert "label=Gentoo&amp;after=" in second.text
    back = client.get(url, {"label": "Gentoo", "before": second.context["page"].before})
    assert (names(back), back.context["page"].before) == (names(first), None)


def test_samples_are_searched(client, movies):
    assert names(client.get("/datasets/movies/samples/?q=slayer")) == ["Robo Slayer 3000"]
    assert "No sample matches" in client.get("/datasets/movies/samples/?q=zzz").text


@pytest.mark.parametrize("query", ["after=x", "before=-1", "q=%00", "label=%00", f"after={'9' * 30}"])
def test_a_bad_query_is_a_clear_error(client, movies, query):
    assert client.get(f"/datasets/movies/samples/?{query}").status_code == 400


@pytest.mark.parametrize("path", PAGES)
def test_pages_of_an_empty_dataset_open_and_are_private(client, make_dataset, owner, outsider, path):
    url = make_dataset({"grams": "numeric", "colour": "nominal"}).get_absolute_url() + path
    for user, status in ((owner, 200), (outsider, 404)):
        client.force_login(user)
        assert client.get(url).status_code == status


def test_tabs_follow_the_role(client, fruit, viewer, editor, owner):
    for user, shown in ((viewer, []), (editor, ["History"]), (owner, ["History", "Share"])):
        client.force_login(user)
        page = client.get("/datasets/fruit/overview/").text
        assert [tab for tab in ("History", "Share") if f">{tab}</a>" in page] == shown
        assert 'aria-current="page">Overview' in page


def test_query_counts_do_not_grow_with_the_samples(client, fruit, editor):
    client.force_login(editor)

    def count(request):
        request()
        with CaptureQueriesContext(connection) as queries:
            assert request().status_code == 200
        return len(queries)

    def counts():
        pages = {path: count(lambda path=path: client.get(f"/datasets/fruit/{path}")) for path in PAGES}
        plot = count(lambda: client.post("/datasets/fruit/plot/", {"f0": "1"}))
        return pages | {"home": count(lambda: client.get("/")), "plot": plot}

    few = counts()
    for start in range(0, 2000, 100):
        samples = [{"values": [n, f"c{n % 50}"], "label": f"l{n % 30}"} for n in range(start, start + 100)]
        add_samples(user=editor, dataset=fruit, samples=samples)
    assert counts() == few
    assert max(few.values()) <= 12


def test_undo_takes_back_only_the_change_shown(client, fruit, editor):
    client.force_login(editor)
    add_samples(user=editor, dataset=fruit, samples=[{"values": [5, "purple"], "label": "grape"}])
    shown = {"revision": client.get("/datasets/fruit/history/").context["latest"].revision}
    assert "Undid: Added" in client.post("/datasets/fruit/undo/", shown, follow=True).text
    assert "Nothing was undone" in client.post("/datasets/fruit/undo/", shown, follow=True).text
    assert Dataset.objects.get().sample_count == 4


def test_history_is_for_editors(client, fruit, viewer):
    client.force_login(viewer)
    assert client.get("/datasets/fruit/history/").status_code == 403
    assert client.post("/datasets/fruit/undo/", {"revision": 2}).status_code == 403
