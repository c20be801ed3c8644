"""Under a minute of mixed writes, every answer is right for the revision it names."""

import json
import random
import time
from collections import Counter, defaultdict, deque
from contextlib import ExitStack
from functools import partial
from itertools import count

import numpy as np
import pytest

from tests.endurance.tables import as_csv, imported, repeating
from tests.server import Server

SECONDS, K, FEATURES = 60, 5, 4
DATASET = {
    "name": "live",
    "label_name": "kind",
    "features": [{"name": f"x{column}"} for column in range(FEATURES)],
    "settings": {"k": K, "scaling": "standard", "metric": "euclidean"},
}


class Traffic:
    """Writes and items fall near the origin, so that writes change the answers."""

    def __init__(self, servers, token):
        self.servers, self.token, self.numbers = servers, token, count()
        self.edits, self.imports, self.answers = defaultdict(deque), deque(), []

    def user(self, seed, step):
        clients = [server.client(self.token) for server in self.servers]
        chance, own = random.Random(seed), []
        return lambda: step(chance.choice(clients), chance, own)

    def sample(self, chance, spread=0.1):
        values = [chance.gauss(0, spread) for _ in range(FEATURES)]
        return {"name": f"s{next(self.numbers)}", "label": chance.choice("abc"), "values": values}

    def write(self, api, chance, own):
        sample, method = self.sample(chance), chance.choice(["post", "patch", "delete"]) if own else "post"
        target = "" if method == "post" else f"{own.pop(chance.randrange(len(own)))}/"
        reply = api.request(method, f"datasets/live/samples/{target}", json=sample)
        assert reply.ok, reply.text
        if method == "delete":
            self.edits[int(target[:-1])].append(None)
        else:
            own.append(reply.json()["id"])
            self.edits[own[-1]].append(sample)

    def import_more(self, api, chance, own, size=200):
        samples = [self.sample(chance, spread=1) for _ in range(size)]
        columns = {"name": [each["name"] for each in samples], "kind": [each["label"] for each in samples]}
        content = as_csv(np.array([each["values"] for each in samples]), **columns)
        imported(api, content, dataset="live", name_column="name")
        self.imports.append(samples)

    def ask(self, api, chance, own):
        item = self.sample(chance)["values"]
        reply = api.post("datasets/live/classify/", json={"values": item})
        assert reply.ok, reply.text
        answer = reply.json()
        assert answer["revision"] >= max(own, default=0)
        own[:] = [answer["revision"]]
        self.answers.append((item, answer))


def check(samples, answers):
    values = np.array([sample["values"] for sample in samples])
    scale = values.std(axis=0)
    for item, answer in answers:
        distances = np.sqrt((((values - item) / scale) ** 2).sum(axis=1))
        nearest = np.argsort(distances)[:K]
        found = answer["neighbours"]
        assert [(each["name"], each["label"], list(each["values"].values())) for each in found] == [
            (samples[row]["name"], samples[row]["label"], samples[row]["values"]) for row in nearest
        ]
        np.testing.assert_allclose([each["distance"] for each in found], distances[nearest], rtol=1e-10)
        labels = [samples[row]["label"] for row in nearest]
        assert answer["label"] == max(labels, key=Counter(labels).get)


def replay(traffic, changes):
    """The history gives only the order of the writes; what they were is the clients' own record."""
    by_revision, held = defaultdict(list), {}
    for item, answer in traffic.answers:
        by_revision[answer["revision"]].append((item, answer))
    revisions = len(by_revision)
    for revision, touched, summary in changes:
        if summary.startswith("Imported"):
            held |= {sample["name"]: sample for sample in traffic.imports.popleft()}
        else:
            (sample_id,) = json.loads(touched)
            held[sample_id] = traffic.edits[sample_id].popleft()
        if revision in by_revision:
            check([sample for sample in held.values() if sample], by_revision.pop(revision))
    assert not (by_revision or traffic.imports or any(traffic.edits.values()))
    return revisions


def run_traffic(servers):
    traffic = Traffic(servers, servers[0].token())
    assert servers[0].client(traffic.token).post("datasets/", json=DATASET).ok
    traffic.user(0, partial(traffic.import_more, size=5000))()
    steps = [traffic.user(seed, step) for seed, step in enumerate([traffic.write] * 3 + [traffic.ask] * 4, 1)]
    with repeating(*steps, pause=0.01), repeating(traffic.user(9, traffic.import_more), pause=4):
        time.sleep(SECONDS)
    changes = servers[0].query(
        "SELECT revision, CAST(touched AS text), summary FROM classifier_change WHERE revision > 1 AND "
        "dataset_id = (SELECT id FROM classifier_dataset WHERE slug = 'live') ORDER BY revision"
    )
    assert not any(" ERROR " in server.log for server in servers), [server.log for server in servers]
    return traffic, changes


@pytest.mark.parametrize("layout", ["two servers on postgresql", "four workers on sqlite"])
def test_every_answer_is_right_for_its_revision(tmp_path, request, layout):
    with ExitStack() as stack:
        if "sqlite" in layout:
            servers = [stack.enter_context(Server(tmp_path, workers=4, env={"DATABASE_URL": ""}))]
        else:
            shared, url = (
                {"KNNSITE_UPLOAD_DIR": tmp_path / "uploads"},
                request.getfixturevalue("postgres").url,
            )
            first = stack.enter_context(Server(tmp_path / "first", env=shared, postgres=url))
            shared["DATABASE_URL"] = first.env["DATABASE_URL"]
            servers = [first, stack.enter_context(Server(tmp_path / "second", env=shared))]
        traffic, changes = run_traffic(servers)
    revisions = replay(traffic, changes)
    print(
        f"\n{len(changes):,} writes; {len(traffic.answers):,} answers at {revisions:,} revisions, all right"
    )
    assert revisions > 100


def test_a_sign_in_on_one_machine_holds_on_another(tmp_path, postgres):
    shared = {"KNNSITE_UPLOAD_DIR": tmp_path / "uploads"}
    with Server(tmp_path / "first", env=shared, postgres=postgres.url) as first:
        browser = first.client()
        browser.join(first.administrator_link)
        with Server(tmp_path / "second", env=shared | {"DATABASE_URL": first.env["DATABASE_URL"]}) as second:
            assert second.administrator_link is None
            assert browser.get(f"{second.url}/accounts/", allow_redirects=False).status_code == 200
