from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.api.test_scores import ITEMS, KINDS, rows
from tests.browser.test_every_page import SCREENS
from tests.browser.visits import Visit


@pytest.mark.parametrize("screen", SCREENS)
def test_scores_are_explained_and_switched_off(browser, server, anns_cookies, add_dataset, screen):
    slug = add_dataset("Vehicles", KINDS, rows(300))
    with Visit(browser, server.url, storage_state=anns_cookies, **SCREENS[screen]) as visit:
        page, quality = visit.page, f"/datasets/{slug}/quality/"
        page.goto(quality)
        page.get_by_role("button", name="Tune for accuracy").click()
        page.get_by_role("link", name="See the quality page").click()
        expect(page.locator("#scores")).to_contain_text("leans to van")
        assert (visit.serious_faults(), visit.overflows()) == ([], False)

        page.goto(f"/datasets/{slug}/?{urlencode(ITEMS[0])}")
        expect(page.locator("tr.terms").first).to_contain_text("length")
        visit.wait_for_plot()
        assert (visit.serious_faults(), visit.overflows()) == ([], False)

        page.goto(quality)
        page.get_by_role("button", name="Switch the scores off").click()
        page.get_by_role("link", name="See the quality page").click()
        expect(page.locator("#scores")).to_contain_text("Scores are switched off")
