"""The quality and review pages, for numbers and for dates, texts and vectors."""

import pytest

from classifier.models import Sample
from classifier.services.quality.evaluation import start_evaluation
from classifier.services.quality.results import Prediction
from classifier.services.quality.tuning import start_tuning
from classifier.services.store.curation import relabel_samples
from classifier.services.store.samples import update_sample
from classifier.views.quality_charts import LEFT, RIGHT, SQUARE_BOTTOM, TOP, prediction_chart
from tests.quality_datasets import bookings, houses, tickets
from tests.views.test_quality_pages import at, rule


@pytest.fixture
def as_editor(client, editor):
    client.force_login(editor)
    return client


def test_the_page_shows_the_error_beside_that_of_guessing(as_editor, make_dataset):
    dataset = houses(make_dataset)
    job = as_editor.post(at("tune", dataset), {"goal": "mean_absolute_error"}, follow=True)
    page, result = as_editor.get(at("quality", dataset)), job.context["job"].result
    for text in (job.text, page.text):
        assert f"{result['baseline']['mean_absolute_error']:,.0f}" in text
        assert f"{result['mean_absolute_error']:,.0f}" in text and f"{result['coverage']:.1%}" in text
    assert page.text.count(", predicted as ") == 200
    assert "accuracy" not in page.text.lower() and "(number)" not in page.text


@pytest.mark.parametrize("numbers", [[], [5], [5, 5], [1, 2, 3], [0] * 50, [*range(-40, 40)]], ids=len)
def test_the_pages_draw_for_any_numbers(as_editor, make_dataset, numbers):
    rows = [(row % 7, number) for row, number in enumerate(numbers)]
    dataset = make_dataset({"x": "numeric"}, rows, label_kind="number")
    job = as_editor.post(at("tune" if numbers else "evaluate", dataset), follow=True).context["job"]
    assert job.state == "done"
    page = as_editor.get(at("quality", dataset))
    assert ("The error cannot be judged yet" in page.text) == (0 < len(numbers) < 80)
    assert "Nothing to review" in as_editor.get(at("review", dataset)).text


@pytest.mark.parametrize(
    "numbers", [(0, 0), (7, 7), (-3, 8), (0.001, 0.0011), (30_000, 900_000), (1e-30, 1e90), (1e9, 1e9 + 1)]
)
def test_predictions_stay_inside_their_axes(numbers):
    chart = prediction_chart([Prediction(1, *numbers), Prediction(2, *reversed(numbers))])
    assert all(LEFT <= x <= RIGHT and TOP <= y <= SQUARE_BOTTOM for _, x, y in chart["points"])
    assert 2 <= len({text for text, _, _ in chart["ticks"]}) == len(chart["ticks"]) <= 8


def test_a_number_is_corrected_or_kept_and_either_undone(as_editor, owner, make_dataset):
    dataset = houses(make_dataset, slips=2)
    start_tuning(user=owner, dataset=dataset)
    first = as_editor.get(at("review", dataset))
    doubt, correction = first.context["doubt"], first.context["correction"]
    assert (first.context["count"], float(correction)) == (2, 10 * doubt.number)
    assert "is not a number" in rule(as_editor, first, "relabel", label="dear").text
    for action, number in (("keep", doubt.number), ("relabel", 10 * doubt.number)):
        page = rule(as_editor, first, action, label=correction)
        assert (page.context["count"], Sample.objects.get(pk=doubt.sample_id).number) == (1, number)
        page = as_editor.post(
            at("review", dataset), {"action": "undo", **page.context["to_undo"]}, follow=True
        )
        assert (page.context["doubt"], page.context["sample"].label) == (doubt, doubt.number)


def test_an_estimate_is_not_offered_as_the_true_value(as_editor, owner, make_dataset):
    dataset = houses(make_dataset)
    sample = dataset.samples.first()
    relabel_samples(user=owner, dataset=dataset, selection=[sample.pk], label=3.3 * sample.number)
    start_tuning(user=owner, dataset=dataset)
    card = as_editor.get(at("review", dataset)).context
    assert (card["doubt"].sample_id, card["correction"]) == (sample.pk, None)
    assert card["expected"] == pytest.approx(sample.number, rel=0.1)


def test_a_card_shows_the_wild_value(as_editor, owner, make_dataset):
    dataset = houses(make_dataset)
    update_sample(
        user=owner, dataset=dataset, sample_id=dataset.samples.first().pk, data={"values": {"area": 1e7}}
    )
    start_evaluation(user=owner, dataset=dataset)
    assert "Its area is <strong>10000000</strong>" in as_editor.get(at("review", dataset)).text


def test_a_card_shows_texts_and_vectors_as_they_were_given(as_editor, owner, make_dataset):
    dataset = tickets(make_dataset)
    sample = dataset.samples.filter(label__text="topic 0").first()
    relabel_samples(user=owner, dataset=dataset, selection=[sample.pk], label="topic 1")
    start_tuning(user=owner, dataset=dataset)
    page = as_editor.get(at("review", dataset))
    values = page.context["sample"].values
    assert page.context["doubt"].sample_id == sample.pk and len(page.context["features"]) == 3
    assert values["message"][:40] in page.text and f"[{values['embedding'][0]:g}," in page.text
    assert "&lt;img src=x" in page.text and "<img src=x" not in page.text


def test_a_date_is_one_line_that_names_its_parts(as_editor, owner, make_dataset):
    dataset = bookings(make_dataset, lambda day: str(day.weekday() > 4))
    start_tuning(user=owner, dataset=dataset)
    page = as_editor.get(at("quality", dataset))
    assert len(page.context["features"]) == 2
    assert "day of the week" in page.text and "Accuracy within the stored period" in page.text


def test_a_wide_table_gives_a_short_page(as_editor, owner, make_dataset):
    rows = [(*(row * column % 17 for column in range(2000)), str(row % 2)) for row in range(30)]
    dataset = make_dataset({f"gene {column}": "numeric" for column in range(2000)}, rows)
    start_evaluation(user=owner, dataset=dataset)
    as_editor.post(at("split", dataset), {"group": "=gene 1999"})
    page = as_editor.get(at("quality", dataset)).text
    assert page.count("gene ") < 1300 and '"=gene 1999" selected' in page
