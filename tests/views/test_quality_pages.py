import pytest
from django.urls import reverse

from classifier.models import Dataset, Sample
from classifier.services.quality.evaluation import start_evaluation
from classifier.services.quality.results import AccuracyAtK
from classifier.services.quality.tuning import start_tuning
from classifier.services.store.curation import delete_samples, relabel_samples
from classifier.services.store.datasets import update_dataset
from classifier.services.store.samples import update_sample
from classifier.views.quality_charts import BOTTOM, TOP, k_chart
from tests.quality_datasets import MARKUP, lopsided, mislabelled, noisy


@pytest.fixture
def as_editor(client, editor):
    client.force_login(editor)
    return client


def at(name, dataset):
    return reverse(name, args=[dataset.slug])


def rule(client, page, action, **fields):
    doubt = page.context["doubt"]
    form = {"action": action, "sample": doubt.sample_id, "revision": doubt.sample.revision, **fields}
    return client.post(page.wsgi_request.get_full_path(), form, follow=True)


def test_tune_and_undo_from_the_page(as_editor, make_dataset):
    dataset = noisy(make_dataset)
    assert "Not measured yet" in as_editor.get(at("quality", dataset)).text
    assert "Tuning chose k" in as_editor.post(at("tune", dataset), {"goal": "accuracy"}, follow=True).text
    page = as_editor.get(at("quality", dataset))
    assert "tuned without it" in page.text
    page = as_editor.post(at("tune-undo", dataset), {"revision": page.context["undo_revision"]}, follow=True)
    assert Dataset.objects.get().metric == "euclidean"
    assert "refreshing soon" in page.text
    assert "Undo the tuning" not in page.text


def test_balanced_accuracy_is_offered_for_a_missed_rare_label(as_editor, make_dataset):
    dataset = lopsided(make_dataset)
    as_editor.post(at("evaluate", dataset))
    assert "are missed" in as_editor.get(at("quality", dataset)).text


@pytest.mark.parametrize("count", [0, 1, 2, 6, 80])
def test_the_pages_draw_for_any_number_of_samples_and_labels(as_editor, make_dataset, count):
    dataset = make_dataset({"x": "numeric"}, [(row % 7, f"label {row // 2}") for row in range(count)])
    assert as_editor.post(at("evaluate", dataset), follow=True).context["job"].state == "done"
    page = as_editor.get(at("quality", dataset))
    assert ("cannot be judged yet" in page.text) == (0 < count < 30)
    assert as_editor.get(at("review", dataset)).status_code == 200


def test_a_viewer_sees_the_figures_but_cannot_tune_or_review(client, viewer, make_dataset):
    dataset, _ = mislabelled(make_dataset)
    client.force_login(viewer)
    page = client.get(at("quality", dataset)).text
    assert "96.2%" in page
    assert "Tune for" not in page and "doubtful" not in page
    assert client.post(at("tune", dataset)).status_code == 403
    assert client.get(at("review", dataset)).status_code == 403


def test_a_cell_opens_its_samples_and_names_stay_text(as_editor, make_dataset):
    dataset, wrong = mislabelled(make_dataset, texts=("a&b", MARKUP), names=["x", MARKUP])
    cell = as_editor.get(at("quality-cell", dataset), {"label": MARKUP, "answered": "a&b"})
    assert [sample.id for sample in cell.context["samples"]] == wrong
    quality = as_editor.get(at("quality", dataset))
    assert "answered=a%26b" in quality.text
    for page in (cell, quality, as_editor.get(at("review", dataset))):
        assert "&lt;img src=x" in page.text
        assert "<img src=x" not in page.text


def test_a_doubtful_sample_shows_the_extra_columns_that_identify_it(as_editor, make_dataset):
    dataset, wrong = mislabelled(make_dataset)
    Sample.objects.filter(pk__in=wrong).update(extra_json='{"tube": "<B-17>"}')
    assert "tube: &lt;B-17&gt;" in as_editor.get(at("review", dataset)).text


def test_working_the_queue(as_editor, editor, make_dataset):
    dataset, wrong = mislabelled(make_dataset)
    page, seen = as_editor.get(at("review", dataset)), []
    assert (len(page.context["neighbours"]), page.context["count"]) == (6, 3)
    for action in ("keep", "relabel", "delete"):
        seen.append(page.context["doubt"].sample_id)
        page = rule(as_editor, page, action, label="left")
    assert sorted(seen) == wrong
    labels = dict(Sample.objects.filter(pk__in=wrong).values_list("pk", "label__text"))
    assert labels == {seen[0]: "right", seen[1]: "left"}
    start_evaluation(user=editor, dataset=dataset)
    assert "Nothing to review" in as_editor.get(at("review", dataset)).text


@pytest.mark.parametrize("action", ["keep", "relabel", "delete"])
def test_each_ruling_can_be_undone(as_editor, make_dataset, action):
    dataset, _ = mislabelled(make_dataset)
    first = as_editor.get(at("review", dataset))
    form = {"action": "undo", **rule(as_editor, first, action, label="left").context["to_undo"]}
    assert as_editor.post(at("review", dataset), form, follow=True).context["doubt"] == first.context["doubt"]


def test_a_doubt_outlives_nearly_all_its_neighbours(as_editor, owner, make_dataset):
    dataset, wrong = mislabelled(make_dataset)
    others = Sample.objects.exclude(pk__in=[wrong[0], wrong[0] + 3])
    delete_samples(user=owner, dataset=dataset, selection=others)
    assert as_editor.get(at("review", dataset)).context["voters"] == 1


def test_the_pages_say_when_only_a_subset_was_examined(as_editor, make_dataset, monkeypatch):
    monkeypatch.setattr("classifier.knn.quality.evaluation.MAX_ITEMS", 50)
    dataset, _ = mislabelled(make_dataset)
    assert "50 samples picked at random" in as_editor.get(at("review", dataset)).text
    assert "Each of 50 samples, picked at random" in as_editor.get(at("quality", dataset)).text


def test_a_skipped_sample_stays_behind(as_editor, make_dataset):
    dataset, _ = mislabelled(make_dataset)
    page = as_editor.get(at("review", dataset))
    for action in ("skip", "skip", "keep"):
        page = rule(as_editor, page, action)
    assert "You skipped 2 samples" in page.text
    assert as_editor.post(at("review", dataset), {"action": "restart"}, follow=True).context["count"] == 2


def test_a_sample_that_someone_has_since_edited_is_left_alone(as_editor, owner, make_dataset):
    dataset, _ = mislabelled(make_dataset)
    page = as_editor.get(at("review", dataset))
    update_sample(
        user=owner, dataset=dataset, sample_id=page.context["doubt"].sample_id, data={"name": "Checked"}
    )
    assert "Someone changed this sample" in rule(as_editor, page, "delete").text
    assert Sample.objects.count() == 80


@pytest.mark.parametrize("accuracies", [(0, 0), (1, 1), (0, 1), (0.913, 0.917), (0.004, 0.6)])
def test_the_curve_stays_inside_its_axes(accuracies):
    chart = k_chart([AccuracyAtK(k, each, each) for k, each in zip((1, 9), accuracies, strict=True)], 1)
    assert all(TOP <= point["y"] <= BOTTOM for point in chart["points"])
    low, *_, high = (int(text.removesuffix("%")) for text, _ in chart["ticks"])
    assert 0 <= low < high <= 100


def test_skipping_keeps_its_place_when_the_doubts_are_ranked_anew(as_editor, owner, make_dataset):
    dataset, wrong = mislabelled(make_dataset)
    rule(as_editor, as_editor.get(at("review", dataset)), "skip")
    update_sample(user=owner, dataset=dataset, sample_id=wrong[0] + 50, data={"values": {"f1": 1e9}})
    start_evaluation(user=owner, dataset=dataset)
    page = as_editor.get(at("review", dataset))
    assert (page.context["doubt"].sample_id, page.context["skipped"]) == (wrong[0] + 50, 1)


def test_relabelling_one_of_two_identical_samples_settles_both(as_editor, owner, make_dataset):
    rows = [(x, "low" if x < 10 else "high") for x in [*range(10), *range(11, 21)]] + [
        (10, "low"),
        (10, "high"),
    ]
    dataset = make_dataset({"x": "numeric"}, rows)
    start_evaluation(user=owner, dataset=dataset)
    first = as_editor.get(at("review", dataset))
    other = rule(as_editor, first, "skip")
    as_editor.post(at("review", dataset), {"action": "restart"})
    page = rule(as_editor, first, "relabel", label=first.context["doubt"].suggested.text)
    assert "Nothing to review" in page.text
    page = rule(as_editor, other, "relabel", label=other.context["doubt"].suggested.text)
    assert "no longer in doubt" in page.text


def test_a_card_does_not_bring_back_a_renamed_label(as_editor, make_dataset):
    dataset, _ = mislabelled(make_dataset)
    page = as_editor.get(at("review", dataset))
    assert "There is no label “gone”" in rule(as_editor, page, "relabel", label="gone").text
    assert dataset.labels.count() == 2


def test_a_kept_sample_is_doubted_for_a_later_wild_value(as_editor, owner, make_dataset):
    dataset, _ = mislabelled(make_dataset)
    page = as_editor.get(at("review", dataset))
    kept = page.context["doubt"].sample_id
    rule(as_editor, page, "keep")
    update_sample(user=owner, dataset=dataset, sample_id=kept, data={"values": {"f1": 1e9}})
    start_evaluation(user=owner, dataset=dataset)
    page = as_editor.get(at("review", dataset))
    assert (page.context["doubt"].sample_id, page.context["doubt"].reason) == (kept, "extreme")
    assert rule(as_editor, page, "keep").context["doubt"].sample_id != kept


def test_every_card_of_a_tuned_dataset_suggests_the_winner_of_its_own_vote(as_editor, owner, make_dataset):
    dataset = noisy(make_dataset)
    ids = list(dataset.samples.values_list("pk", flat=True))
    relabel_samples(user=owner, dataset=dataset, selection=ids[::12], label="odd")
    start_tuning(user=owner, dataset=dataset)
    page = as_editor.get(at("review", dataset))
    assert page.context["count"] > 3
    while "doubt" in page.context:
        assert page.context["suggesting"] > page.context["agreeing"]
        page = rule(as_editor, page, "skip")


def test_a_k_set_by_hand_is_not_credited_to_tuning(as_editor, owner, make_dataset):
    dataset = noisy(make_dataset)
    start_tuning(user=owner, dataset=dataset)
    assert "Tuning chose it" in as_editor.get(at("quality", dataset)).text
    update_dataset(user=owner, dataset=dataset, data={"settings": {"k": 77}})
    start_evaluation(user=owner, dataset=dataset)
    page = as_editor.get(at("quality", dataset)).text
    assert "Tuning chose it" not in page
    assert "changed since the last tuning" in page


def test_the_group_column_is_chosen_on_the_page(as_editor, make_dataset):
    rows = [(row // 4, row % 7, f"class {row // 4 % 2}") for row in range(80)]
    dataset = make_dataset({MARKUP: "numeric", "x": "numeric"}, rows)
    as_editor.post(at("split", dataset), {"group": f"={MARKUP}", "time": "="})
    page = as_editor.get(at("quality", dataset)).text
    assert "Accuracy for new subjects" in page
    assert "counts 20 groups" in page
    assert "<img src=x" not in page
