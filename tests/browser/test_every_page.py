"""Every page, with markup for every name, on a desktop in the light and a phone in the dark."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.visits import MARKUP, Visit

QUOTES = 'it\'s "$(touch planted)" `id` \\ %{x} JSON'
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"},
}


@pytest.fixture
def hostile(add_dataset, ann):
    rows = [(n, (MARKUP, QUOTES)[n % 2], MARKUP if n < 20 and n != 5 else QUOTES) for n in range(40)]
    features = {MARKUP: "numeric", QUOTES: "nominal"}
    texts = {"description": MARKUP, "label_name": f"{MARKUP}!"}
    slug = add_dataset(MARKUP, features, rows, names=[MARKUP] * 40, **texts)
    assert ann.finish(ann.post(f"datasets/{slug}/evaluate/"))["state"] == "done"
    return slug


def tour(visit, slug):
    """Opens each page in turn. Tabs are found on the page, so a new one is visited too."""
    page = visit.page

    def links(selector):
        return [link.get_attribute("href") for link in page.locator(selector).all()]

    page.goto(f"/datasets/{slug}/?f0=3&f1=unheard+of")
    paths = links(".tabs a, .dataset-head a, #neighbours tbody:nth-of-type(2) a")
    yield page.url
    page.goto(f"/admin/classifier/sample/?dataset={slug}")
    for path in dict.fromkeys([*paths, *links(".tabs a"), "/", "/new/", "/import/", "/accounts/"]):
        assert page.goto(path).ok, path
        yield path


@pytest.mark.parametrize("screen", SCREENS)
def test_pages_fit_show_markup_as_text_and_pass_axe(browser, server, anns_cookies, hostile, screen):
    faults = {}
    with Visit(browser, server.url, storage_state=anns_cookies, **SCREENS[screen]) as visit:
        for path in tour(visit, hostile):
            if visit.page.locator("#plot").count():
                visit.wait_for_plot()
            faults[path] = visit.serious_faults() + ["too wide"] * visit.overflows()
            assert visit.page.locator("img[src=x]").count() == 0, path
            assert hostile not in path or MARKUP in visit.page.locator("main").inner_text(), path
    assert len(faults) >= 20
    assert {path: found for path, found in faults.items() if found} == {}


def test_a_visitors_pages_pass_axe(visitor):
    for path in ("/", "/accounts/login/", "/datasets/private/"):
        visitor.page.goto(path)
        assert visitor.serious_faults() == []
    assert "404" in visitor.faults.pop()


def test_the_plot_shows_markup_as_text(signed_in, add_dataset):
    page, bold = signed_in.page, "<b>bold</b> &amp;"
    features = {MARKUP: "numeric", bold: "nominal"}
    slug = add_dataset("Plot", features, [(1, "<i>a</i>", MARKUP), (2, "b", bold)], names=[bold, "other"])
    page.goto(f"/datasets/{slug}/")
    signed_in.wait_for_plot()
    for part, text in {".xtitle": MARKUP, ".ytitle": bold, ".ytick >> nth=0": "<i>a</i>"}.items():
        expect(page.locator(f"#plot {part}")).to_have_text(text)
    expect(page.locator("#plot .legend li")).to_have_text([bold, MARKUP])
    page.locator("#plot .point").first.hover(force=True)
    expect(page.locator("#plot .hoverlayer")).to_have_text(f"{bold}{MARKUP}{MARKUP}: 1{bold}: <i>a</i>")


def test_the_policy_stops_a_script_that_slips_into_a_page(visitor):
    visitor.page.goto("/accounts/login/")
    with visitor.page.expect_console_message():
        visitor.page.evaluate(
            """document.body.insertAdjacentHTML("beforeend", "<p id=planted onclick=alert(1)>x")"""
        )
        visitor.page.click("#planted")
    assert "Content Security Policy" in visitor.faults.pop()


def test_the_api_reference_works_under_the_policy(visitor):
    visitor.page.goto("/api/v1/docs/")
    expect(visitor.page.locator("[data-path$='/classify/']")).to_be_visible()


def test_the_snippets_run(signed_in, ann, hostile, tmp_path):
    signed_in.page.goto(f"/datasets/{hostile}/api/")
    env = {"PATH": os.environ["PATH"], "KNNSITE_TOKEN": ann.headers["Authorization"].split()[1]}

    def run(language, *program):
        codes = signed_in.page.locator(f"code[data-language={language}]").all_text_contents()
        options = {"env": env, "cwd": tmp_path, "text": True, "timeout": 60}
        return [subprocess.check_output([*program, "-c", code], **options) for code in codes]

    answer, added, exported = run("curl", "sh")
    assert json.loads(answer)["label"] == MARKUP
    assert json.loads(added)["values"] == {MARKUP: 0, QUOTES: MARKUP}
    assert len(exported.splitlines()) == 42
    printed, sample_id = run("Python", sys.executable)
    assert printed.startswith(MARKUP)
    assert ann.get(f"datasets/{hostile}/samples/{int(sample_id)}/").json()["label"] == MARKUP
    assert list(tmp_path.iterdir()) == []
    pasted = signed_in.page.locator("code[data-language=Python]").first.text_content()
    prompt = subprocess.run([sys.executable, "-i"], input=pasted, env=env, text=True, capture_output=True)
    assert (prompt.stdout.startswith(MARKUP), "Error" in prompt.stderr) == (True, False)
