import random
import re

from playwright.sync_api import expect

from tests.browser.visits import Visit


def voters_distances(page):
    return page.locator("#neighbours tr.voter td:nth-child(3)")


def test_classify_the_movie_from_the_keyboard(visitor):
    page = visitor.page
    page.goto("/")
    visitor.type("fights", "95")
    visitor.type("kisses", "7")
    visitor.expect_answer("Action")
    visitor.type("fights", "18")
    visitor.type("kisses", "90")
    visitor.press("button", "Classify")
    visitor.expect_answer("Romance")
    expect(voters_distances(page)).to_have_text(["18.868", "19.235", "20.518"])
    expect(page.locator("#neighbours tr.dim")).to_have_count(3)
    visitor.press("link", "See why these are nearest")
    expect(page.locator(".why:visible").first).to_contain_text("72% of it from fights")


def test_changing_k_updates_in_place_and_the_address_can_be_shared(visitor):
    page = visitor.page
    page.goto("/datasets/movies/?f0=18&f1=90")
    page.evaluate("window.stayed = true")
    visitor.reach(page.get_by_text("k and other settings"))
    page.keyboard.press("Enter")
    visitor.type("Neighbours (k)", "6")
    expect(page.locator("#verdict")).to_contain_text("the label with the nearest voter won")
    expect(page.get_by_label("Neighbours (k)")).to_be_focused()
    expect(page).to_have_url(re.compile(r"\?f0=18&f1=90&k=6&metric="))
    assert page.evaluate("window.stayed")
    page.reload()
    expect(voters_distances(page)).to_have_count(6)


def test_an_error_sits_beside_its_field_until_it_is_put_right(visitor):
    page = visitor.page
    page.goto("/datasets/movies/?f0=18&f1=90")
    visitor.type("fights", "lots")
    fights = page.get_by_label("fights", exact=True)
    expect(fights).to_have_accessible_description(re.compile("“lots” is not a number"))
    expect(fights).to_have_value("lots")
    expect(page.locator("#answer, #neighbours")).to_have_count(0)
    assert visitor.serious_faults() == []
    visitor.type("fights", "18")
    visitor.expect_answer("Romance")
    expect(fights).to_have_accessible_description("1 to 101")


def test_a_click_on_the_plot_classifies_that_point(visitor):
    page = visitor.page
    page.goto("/")
    visitor.wait_for_plot()
    expect(page.locator("#plot .imagelayer image")).to_have_count(1)
    expect(page.locator("#plot .js-line")).to_have_count(3)
    box = page.locator("#plot .trace").first.locator(".point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#plot .hoverlayer")).to_contain_text("Kevin LongbladeActionfights: 101kisses: 10")
    page.mouse.down()
    page.mouse.up()
    visitor.expect_answer("Action")
    expect(voters_distances(page).first).to_have_text("0.000")


def test_the_plot_shows_the_chosen_features_or_a_projection(visitor):
    page = visitor.page
    page.goto("/datasets/penguins/")
    visitor.press("button", "Try an example")
    expect(page.locator("#answer")).to_be_visible()
    page.get_by_label("Across").select_option(label="island")
    expect(page.locator("#plot .xaxislayer-above")).to_contain_text("Torgersen")
    page.get_by_role("combobox", name="Show").select_option("projection")
    expect(page.locator("#plot figcaption")).to_contain_text("This is a projection of 6 features")


def test_two_filled_features_are_plotted_and_a_click_fills_only_those(visitor):
    page = visitor.page
    page.goto("/datasets/penguins/?island=Dream&body_mass_g=4000")
    visitor.wait_for_plot()
    expect(page.locator("#plot :is(.xtitle, .ytitle)")).to_have_text(["body_mass_g", "island"])
    expect(page.locator("#plot .imagelayer image")).to_have_count(1)
    area = page.locator("#plot .nsewdrag").bounding_box()
    page.mouse.click(area["x"] + 0.9 * area["width"], area["y"] + 0.9 * area["height"])
    visitor.expect_answer("Gentoo")
    expect(page.locator("#item").get_by_label("island")).to_have_value("Biscoe")


def test_a_hundred_voters_are_listed_once_and_folded_after_ten(visitor):
    page = visitor.page
    heights = []
    for k in (7, 100):
        page.goto(f"/datasets/penguins/?f0=40.1&f1=18.3&f2=191&f3=3810&k={k}")
        heights.append(page.locator("#evidence").bounding_box()["height"])
    assert heights[1] < 1.2 * heights[0]
    expect(page.locator("tr.voter:visible")).to_have_count(10)
    page.get_by_text("90 more samples").click()
    expect(page.locator("tr.voter:visible")).to_have_count(100)
    voters_distances(page).last.locator("summary").click()
    visitor.type("body_mass_g", "3820")
    expect(page.locator("tr.marked")).to_contain_text("3820")
    expect(page.locator(".why:visible")).to_have_count(2)


def test_the_answer_does_not_wait_for_the_plot(visitor):
    page = visitor.page
    held = []
    page.route(re.compile(r"plotly\.min\.js|/plot/"), lambda route: held.append(route))
    page.goto("/datasets/movies/", wait_until="domcontentloaded")
    page.get_by_label("fights", exact=True).fill("100")
    visitor.expect_answer("Action")
    expect(page.locator("#plot")).to_have_attribute("aria-busy", "true")
    assert held


def test_without_javascript(browser, server, anns_cookies):
    with Visit(browser, server.url, java_script_enabled=False, storage_state=anns_cookies) as visit:
        page = visit.page
        page.goto("/")
        page.get_by_label("fights").fill("x")
        page.get_by_role("button", name="Classify").click()
        expect(page.locator("#id_f0_error")).to_have_text("“x” is not a number.")
        page.get_by_label("fights").fill("18")
        page.get_by_role("button", name="Classify").click()
        expect(voters_distances(page)).to_have_text(["18.868", "19.235", "20.518"])
        page.get_by_role("link", name="Copy this dataset").click()
        page.get_by_role("button", name="Make the copy").click()
        expect(page.get_by_role("link", name="Open the copy")).to_be_visible()


def test_a_pasted_wide_row_has_a_link_that_opens(signed_in, add_dataset):
    draw = random.Random(0)
    *rows, item = [[round(draw.random(), 6) for _ in range(1100)] for _ in range(5)]
    features = {f"x{n}": "numeric" for n in range(1100)}
    page = signed_in.page
    page.goto(f"/datasets/{add_dataset('Wide', features, [(*row, 'a') for row in rows])}/")
    page.get_by_label("A row of your table").fill("\t".join(map(str, item)))
    page.get_by_role("button", name="Fill the form").click()
    signed_in.expect_answer("a")
    signed_in.wait_for_plot()
    distances, link = voters_distances(page).all_inner_texts(), page.locator("#share").get_attribute("href")
    page.goto("/accounts/")
    page.goto(link)
    expect(voters_distances(page)).to_have_text(distances)


def test_a_text_shows_its_shared_words(visitor):
    page = visitor.page
    page.goto("/datasets/messages/")
    visitor.type("message", "I cannot remember my password")
    visitor.expect_answer("account")
    expect(page.locator("#neighbours mark", has_text="password").first).to_be_visible()
    page.reload()
    visitor.expect_answer("account")
    visitor.wait_for_plot()
    assert visitor.serious_faults() == []
    page.get_by_label("message", exact=True).fill("xylophone")
    expect(page.locator("#verdict")).to_contain_text("no word in common")


def test_a_number_is_filtered_row_by_row(visitor):
    page = visitor.page
    page.goto("/datasets/penguin-mass/?flipper_length_mm=195&bill_depth_mm=18&sex=female")
    expect(page.locator(".legend")).to_contain_text("body_mass_g")
    page.get_by_text("Filter the neighbours").click()
    expect(page.get_by_label("Filter 2: feature")).to_be_hidden()
    page.get_by_label("Filter 1: feature").select_option(label="sex")
    expect(page.locator("#qualified")).to_contain_text("165 of the 342")
    page.get_by_label("Filter 2: feature").select_option(label="island")
    expect(page.locator("#problems")).to_contain_text("which the item leaves blank")
    page.get_by_label("Filter 2: test").select_option("is")
    page.get_by_label("Filter 2: value").fill("Torgersen")
    expect(page.locator("#qualified")).to_contain_text("24 of the 342")
    page.reload()
    expect(page.locator("#qualified")).to_contain_text("24 of the 342")
    visitor.wait_for_plot()
    assert visitor.serious_faults() == []
