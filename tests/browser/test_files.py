import csv
import random

from playwright.sync_api import expect

from tests.browser.visits import MARKUP


def write_table(path, count, seed):
    """One column decides the label, and the others are noise."""
    draw = random.Random(seed)
    rows = [
        [round(6 * (n % 2) + draw.random(), 2), *draw.sample(range(99), 3), (MARKUP, "plain")[n % 2]]
        for n in range(count)
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([[MARKUP, "a", "b", "c", "kind"], *rows])
    return [row[-1] for row in rows]


def choose_file(visit, path):
    with visit.page.expect_file_chooser() as chooser:
        visit.reach(visit.page.locator("input[type=file]"))
        visit.page.keyboard.press("Space")
    chooser.value.set_files(path)


def check_page(visit, text):
    expect(visit.page.locator("main")).to_contain_text(text)
    expect(visit.page.locator("img[src=x]")).to_have_count(0)
    assert visit.serious_faults() == []


def test_upload_preview_import_tune_and_classify_a_file_from_the_keyboard(signed_in, tmp_path):
    visit, page = signed_in, signed_in.page
    write_table(tmp_path / "parts.csv", 200, seed=1)
    truth = write_table(tmp_path / "unknown.csv", 10, seed=2)
    page.goto("/accounts/")
    visit.press("link", "Import a table")
    choose_file(visit, tmp_path / "parts.csv")
    visit.press("button", "Preview")
    check_page(visit, "200 rows, 5 columns")
    expect(page.get_by_label("Label column").locator("option:checked")).to_have_text("kind")
    visit.press("button", "Import")
    check_page(visit, "Samples added200")

    visit.press("link", "Quality")
    visit.press("button", "Tune for balanced accuracy")
    check_page(visit, "See the quality page")

    visit.press("link", "Classify a file")
    choose_file(visit, tmp_path / "unknown.csv")
    visit.press("button", "Classify the file")
    check_page(visit, "Right, of 10 labelled100.0%")
    with page.expect_download() as download:
        visit.press("link", "Download the answers")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row[5] for row in csv.reader(file)][1:] == truth
