"""The home page in Chromium at a phone's width, over slow connections, on a first and a repeat visit.

The visitor asks about another movie as soon as the page is usable. Times are from the start of the
visit, and bytes are those of the transfers that have ended by then.
"""

import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from benchmarks.measure import check, duration, print_table
from benchmarks.served import running

# Kilobits a second, and milliseconds for a round trip.
CONNECTIONS = ((1600, 150), (400, 400))
STAGES = ("Usable page", "Answer to a new item", "Plot")
_VISIT = """async () => {
  const reached = async (condition) => {
    do await new Promise(requestAnimationFrame);
    while (!condition());
    const transfers = ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type));
    return [performance.now() / 1000, transfers.reduce((sum, each) => sum + each.transferSize, 0)];
  };
  const answer = () => document.querySelector("#answer").textContent;
  const usable = await reached(() => answer() === "Romance");
  const form = document.querySelector("#item");
  [form.elements.f0.value, form.elements.f1.value] = [95, 7];
  form.requestSubmit();
  const answered = await reached(() => answer() === "Action");
  return [usable, answered, await reached(() => document.querySelector("#plot").ariaBusy === "false")];
}"""


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("This needs chromium on the PATH.")
    with running() as (server, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        list(_visits(browser, server.url, 1_000_000, 0))  # The server's first requests are slower.
        rows = (row for connection in CONNECTIONS for row in _visits(browser, server.url, *connection))
        print_table(["Connection", "Visit", *STAGES], rows)


def _visits(browser: Browser, url: str, kilobits: int, latency: int) -> Iterator[list[str]]:
    with browser.new_context(viewport={"width": 390, "height": 844}, is_mobile=True) as context:
        page = context.new_page()
        network, speed = context.new_cdp_session(page), kilobits * 1000 / 8
        network.send("Network.enable")
        network.send(
            "Network.emulateNetworkConditions",
            {"offline": False, "latency": latency, "downloadThroughput": speed, "uploadThroughput": speed},
        )
        for visit in ("First", "Repeat"):
            page.goto("about:blank")
            # The page's scripts have run by then.
            page.goto(url, wait_until="domcontentloaded")
            stages = [
                f"{duration(seconds)}, {size / 1000:,.0f} kB" for seconds, size in page.evaluate(_VISIT)
            ]
            check(page.locator("#plot .point").count() == 7, "the plot lacks the six movies and the item")
            yield [f"{kilobits:,} kbit/s, {latency} ms", visit, *stages]
