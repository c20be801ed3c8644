"""The classify page with filters, predicted numbers, dates, texts and vectors."""

import re
from decimal import Decimal

import pytest
from bs4 import BeautifulSoup
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from classifier.forms import items
from classifier.knn.reading.results import Adjustment, Neighbour, NumberAnswer
from classifier.knn.settings import Settings
from classifier.templatetags.comparables import comparable_tables
from classifier.templatetags.pages import marked
from classifier.views.comparables import Valuation
from tests.quality_datasets import MARKUP
from tests.views.test_classify import IN_PLACE
from tests.views.test_links import item, shared_link

URL = "/datasets/table/"
FEATURES = {"area": "numeric", "type": "nominal", "sold": "date", "note": "text", "photo": "vector"}
ROWS = [
    (50, "Condo", "2026-01-31T18:30:00", f"small and\nbright {MARKUP}", [1, 0.5], 100_000),
    (60, "Condo", "2026-02-01", None, [0, 2], 120_000),
    (70, "House", "2025-12-31", "with a bright garden", None, 200_000),
    (80, "House", None, None, [3, 3], 260_000),
]


@pytest.fixture
def homes(make_dataset):
    return make_dataset(
        FEATURES, ROWS, public=True, label_kind="number", label_name="price", settings={"k": 2}
    )


def labels(page):
    return sorted(each.label for each in page.context["result"].answer.neighbours)


@pytest.mark.parametrize(
    "query",
    [
        "f0=79&f1=Condo&on0=f1&is0=same&on3=f2&is3=max&to3=2026-01-31",
        "f0=79&on0=label&is0=max&to0=100000&on1=&is1=is&to1=stale",
        'area=79&type=Condo&same=type&where={"sold": {"max": "2026-01-31"}}',
    ],
)
def test_a_filter_is_kept_by_the_link_and_the_plot(client, homes, query):
    page = client.get(f"{URL}?{query}")
    assert labels(page) == labels(client.get(shared_link(page))) == [100_000]
    assert "1 of the 4 samples qualified" in page.text
    assert "not calibrated for a filter" in page.text
    plot = client.post(f"{URL}plot/", page.context["form"].query, "application/x-www-form-urlencoded").json()
    assert (plot["voters"], plot["excluded"]) == ([0], [1, 2, 3])
    assert plot["colouring"]["numbers"] == [row[-1] for row in ROWS]


@pytest.mark.parametrize(
    ("query", "field", "complaint"),
    [
        ("on0=f0&is0=min&to0=big", "on0", "is not a number"),
        ("on0=f0&is0=min&to0=", "on0", "give a value"),
        ("on0=f0&is0=min&to0=9&on2=f0&is2=max&to2=1", "on2", "is past max"),
        ("on0=f0&is0=is&to0=9&on1=f0&is1=max&to1=10", "on1", "but not both"),
        ("on0=f99&is0=same", "on0", "no such feature"),
        ("on0=f0&is0=near&to0=1", "on0", "no such test"),
        ("same=tipe", "on0", "no such feature"),
        ("on0=f0&is0=min&to0=900", "__all__", "No sample matches"),
        ("metric=cosine", "metric", "needs every feature to be numeric"),
    ],
)
def test_a_bad_filter_or_metric_gives_no_answer(client, homes, query, field, complaint):
    page = client.get(f"{URL}?f0=79&{query}")
    assert (list(page.context["form"].errors), page.context["result"]) == ([field], None)
    assert complaint in page.text
    assert (
        client.post(f"{URL}plot/", f"f0=79&{query}", "application/x-www-form-urlencoded").status_code == 200
    )


def test_every_kind_survives_a_link_an_example_and_saving(client, homes, editor):
    client.force_login(editor)
    page = client.get(URL, {"sample": homes.samples.order_by("pk").first().pk})
    assert page.context["result"].answer.neighbours[0].distance == 0
    assert item(client.get(shared_link(page))) == item(page)
    assert client.post(f"{URL}example/", follow=True).context["result"]
    sent = dict(zip(page.context["form"].field_names, ["9", "", "1 May 2026", "a\r\nb", "1 2"], strict=True))
    assert "is not a number" in client.post(f"{URL}save/", sent | {"label": "dear"}).text
    saved = client.post(f"{URL}save/", sent | {"label": "1234.5"}, follow=True)
    assert "Saved as a sample with price 1,234.5" in saved.text
    nearest = saved.context["result"].answer.neighbours[0]
    assert (nearest.label, list(nearest.values.values())) == (1234.5, [9, None, "2026-05-01", "a\nb", [1, 2]])


def test_the_overview_and_the_plot_show_each_kind_as_it_was_given(client, homes):
    overview = client.get(f"{URL}overview/").text
    assert all(text in overview for text in ("2025-12-31", "Vectors of 2", "Texts, usually", "to 260,000"))
    plot = client.post(f"{URL}plot/?view=features&x=f2&y=f0", {"f0": "1"}).json()
    assert (plot["x"]["dates"], plot["features"]) == (True, ["sold", "area", "type", "note"])
    assert plot["values"][2] == ["2025-12-31", 70, "House", "with a bright garden"]


def test_shared_words_are_marked_and_markup_stays_text(client, homes):
    page = client.post(URL, {"f6": f"Bright {MARKUP}"}, headers=IN_PLACE)
    assert "with a <mark>bright</mark> garden" in page.text
    assert "<img" not in page.text
    long = marked("<b> one " * 200, "one b")
    assert re.sub("</?(mark|details)>|<summary>.*</summary>", "", long) == "&lt;b&gt; one " * 200
    assert long.count("<mark>one</mark>") == 200


def test_a_very_wide_form_carries_the_values_that_it_has_no_field_for(client, make_dataset, monkeypatch):
    monkeypatch.setattr(items, "_WIDEST_DRAWN_WHOLE", 20)
    monkeypatch.setattr(items, "_DRAWN_OF_WIDE", 12)
    make_dataset({f"x{n}": "numeric" for n in range(30)}, [(*[n] * 30, n) for n in range(2)], public=True)
    page = client.post(f"{URL}paste/", {"row": "1 " * 29 + "many"})
    assert re.findall(r'name="f(\d+)"', page.text) == [*map(str, range(12)), "29"]
    packed = re.search(r'name="item" value="([^"]+)"', page.text)[1]
    again = client.post(URL, {"item": packed, "f29": "7"}, headers=IN_PLACE)
    assert item(again) == {f"x{n}": "1" for n in range(12, 29)} | {"x29": "7"}


def number(text):
    return Decimal(text.replace(",", "").replace("\N{MINUS SIGN}", "-").rstrip("%"))


sizes = st.lists(st.floats(-0.9, 0.9), max_size=6)


@given(
    st.lists(st.tuples(st.floats(-1, 1), sizes, st.floats(0.01, 1)), min_size=1),
    st.booleans(),
    st.integers(-3, 7),
)
def test_the_comparables_add_up_as_they_are_shown(voters, logarithmic, power):
    neighbours, unit = [], 10.0**power
    for pk, (label, steps, vote) in enumerate(voters):
        label = adjusted = (label + 2) * unit
        adjustments = []
        for step in steps:
            adjustments.append(
                Adjustment("x", **{"factor": 1 + step} if logarithmic else {"amount": step * unit})
            )
            adjusted = adjusted * (1 + step) if logarithmic else adjusted + step * unit
        share = vote / sum(each[2] for each in voters)
        neighbours.append(
            Neighbour(pk, "", label, {"x": 1}, None, {}, 1, 1, share, adjusted, [], adjustments)
        )
    common = {"voter_count": len(voters), "notes": [], "revision": 1, "settings": Settings()}
    answer = NumberAnswer(2 * unit, None, False, neighbours=neighbours, **common)
    shown = Valuation(answer, {"x": 2}, unit).comparables
    assert sum(number(each.share) for each in shown) == 100
    for each in shown:
        assert len(each.lines) <= 4
        assert number(each.own) + sum(number(line.change) for line in each.lines) == number(each.adjusted)
        assert float(number(each.adjusted)) == pytest.approx(
            each.sample.adjusted, abs=unit / 1000 + 0.5 * (power > 2)
        )


def valuation(own, adjusted, value):
    steps = [Adjustment(MARKUP, amount=adjusted - own)]
    voter = Neighbour(1, MARKUP, own, {MARKUP: "<i>"}, None, {}, 1, 1, 1.0, adjusted, [], steps)
    common = {"voter_count": 1, "notes": [], "revision": 1, "settings": Settings()}
    return Valuation(NumberAnswer(value, None, False, neighbours=[voter], **common), {MARKUP: "<u>"}, 10)


def test_a_comparable_shows_markup_as_text():
    table = BeautifulSoup(
        comparable_tables(valuation(100.0, 105.0, 105.0).comparables, MARKUP), "html.parser"
    )
    assert table.caption.text == f"{MARKUP}share 100%"
    assert [[cell.text for cell in row] for row in table.select("tr")] == [
        [f"Its {MARKUP}", "100.0"],
        [f"{MARKUP}<i> → <u>", "+5.0"],
        ["Adjusted", "105.0"],
    ]


@pytest.mark.parametrize(
    ("adjusted", "value", "said"), [(-5.0, 0, True), (0.0, 0, False), (-5.0, -5.0, False)]
)
def test_the_page_says_when_a_value_was_raised_to_zero(adjusted, value, said):
    context = {"result": {"valuation": valuation(2.0, adjusted, value)}, "dataset": {"label_name": "price"}}
    assert ("raised to 0" in render_to_string("classify/comparables.html", context)) == said
