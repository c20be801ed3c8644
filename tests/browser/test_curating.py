from playwright.sync_api import expect


def test_correct_a_neighbour_see_the_answer_change_and_undo_it(signed_in):
    visit, page = signed_in, signed_in.page
    page.goto("/datasets/movies/")
    visit.press("link", "Copy this dataset")
    visit.type("Name of the copy", "Corrected")
    page.keyboard.press("Enter")
    visit.press("link", "Open the copy")
    page.wait_for_url("**/datasets/corrected/")
    answer = "/datasets/corrected/?f0=18&f1=90&k=1"
    page.goto(answer)
    visit.expect_answer("Romance")

    visit.press("link", "He's Not Really into Dudes")
    visit.type("Label", "Comedy")
    page.keyboard.press("Enter")
    visit.expect_answer("Comedy")

    visit.press("link", "History")
    expect(page.locator(".changes li").first).to_contain_text("from “Romance” to “Comedy”")
    visit.press("button", "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undid")
    page.goto(answer)
    visit.expect_answer("Romance")


def test_start_a_dataset_and_grow_it_from_its_answers(signed_in):
    visit, page = signed_in, signed_in.page
    page.goto("/")
    visit.press("link", "Start from scratch")
    visit.type("Name", "Stones")
    visit.type("Numeric features", "grams")
    visit.press("button", "Create the dataset")
    visit.press("link", "Add a sample")
    visit.type("Label", "pebble")
    visit.type("grams", "20")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_be_visible()

    page.goto("/datasets/stones/")
    visit.type("grams", "9000")
    visit.expect_answer("pebble")
    visit.type("Its true label", "boulder")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved as a sample of “boulder”")
    visit.expect_answer("boulder")
    visit.wait_for_plot()
    expect(page.locator("#plot .legend")).to_contain_text("boulderpebble")
