"""A correction in the admin reaches every worker of a real server before its next answer."""

from bs4 import BeautifulSoup

from tests.server import Server, wait_for

PASSWORD = "three plain words"
ITEM = {"values": {"fights": 18, "kisses": 90}, "k": 1}


def submit(browser, address, **typed):
    page = browser.get(address)
    inputs = BeautifulSoup(page.text, "html.parser").select("main form[method=post] input[name]")
    reply = browser.post(page.url, {each["name"]: each.get("value", "") for each in inputs} | typed)
    assert reply.history, reply.text


def ask(server, worker):
    """The answer of this worker, as the other is held still and so takes no connection."""
    (other,) = set(server.web_workers()) - {worker}
    other.suspend()
    try:
        wait_for(lambda: other.status() == "stopped")
        with server.client() as api:
            return api.post("datasets/movies/classify/", json=ITEM).json()
    finally:
        other.resume()


def test_a_relabel_changes_the_very_next_answer_from_both_workers(tmp_path):
    with Server(tmp_path, workers=2) as server:
        workers = wait_for(lambda: len(server.web_workers()) == 2 and server.web_workers())
        browser = server.client()
        submit(browser, server.administrator_link, username="ann", password1=PASSWORD, password2=PASSWORD)
        answers = [ask(server, worker) for worker in workers]
        assert [answer["label"] for answer in answers] == ["Romance"] * 2
        address = f"/admin/classifier/sample/{answers[0]['neighbours'][0]['id']}/change/"
        for label in ("Action", "Comedy", "Romance"):
            submit(browser, address, label=label)
            assert [ask(server, worker)["label"] for worker in workers] == [label] * 2
