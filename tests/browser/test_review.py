"""Tuning from the quality page, and working the review queue, by the keyboard alone."""

from playwright.sync_api import expect

from tests.knn.quality.tables import blobs
from tests.quality_datasets import MARKUP

TEXTS = ("left", "middle", MARKUP)


def test_tune_then_work_the_queue(signed_in, ann, add_dataset):
    values, labels = blobs([40, 40, 40], apart=20, width=1)
    labels[[0, 1, 2, 3]] = 1
    rows = [(*row, TEXTS[label]) for row, label in zip(values.tolist(), labels, strict=True)]
    slug, page = add_dataset("Queue", {MARKUP: "numeric"}, rows), signed_in.page

    page.goto(f"/datasets/{slug}/quality/")
    signed_in.press("button", "Tune for accuracy")
    signed_in.press("link", "See the quality page")
    expect(page.get_by_role("heading", name="Which labels get mixed up?")).to_be_visible()
    assert signed_in.serious_faults() == []
    signed_in.press("link", "4")
    expect(page.get_by_role("row")).to_have_count(5)
    assert signed_in.serious_faults() == []

    def press(keys, said):
        page.wait_for_load_state()
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text(said)

    page.goto(f"/datasets/{slug}/review/")
    expect(page.get_by_text("1 of 4")).to_be_visible()
    assert signed_in.serious_faults() == []
    press("k", "Kept")
    press("d", "Deleted")
    press("u", "Undid: Deleted")
    press("r", "as “left”")
    press("d", "Deleted")
    press(["l", "ArrowUp", "Enter"], MARKUP)
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()

    assert ann.get(f"datasets/{slug}/").json()["labels"] == {"left": 37, "middle": 41, MARKUP: 41}
    ann.finish(ann.post(f"datasets/{slug}/evaluate/"))
    assert ann.get(f"datasets/{slug}/doubts/").json()["results"] == []


def test_correct_numbers_by_the_keyboard(signed_in, ann, add_dataset):
    prices = [100_000 + 1000 * size for size in range(80)]
    prices[20], prices[60] = 12_000, 480_000
    slug = add_dataset("Prices", {"size": "numeric"}, list(enumerate(prices)), label_kind="number")
    ann.finish(ann.post(f"datasets/{slug}/evaluate/"))
    page = signed_in.page
    page.goto(f"/datasets/{slug}/quality/")
    expect(page.get_by_role("heading", name="Predicted against true")).to_be_visible()
    assert signed_in.serious_faults() == []

    signed_in.press("link", "Review 2 doubtful samples")
    expect(page.get_by_label("Correct to")).to_have_value("120000")
    assert signed_in.serious_faults() == []
    page.wait_for_load_state()
    page.keyboard.press("r")
    expect(page.get_by_label("Correct to")).to_have_value("")
    page.wait_for_load_state()
    page.keyboard.press("r")  # With nothing to suggest, it asks for the number.
    page.keyboard.type("160000")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    stored = [each["label"] for each in ann.get(f"datasets/{slug}/samples/").json()["results"]]
    assert (stored[20], stored[60]) == (120_000, 160_000)
