"""Held-out accuracy on texts after a default import, alone and beside their embeddings.

Embeddings are read from `<table>.npy` in the folder KNNSITE_EMBEDDINGS. Those it lacks are made, if
sentence-transformers is installed. KNNSITE_TREC may name the folder of NLTK's corpus `qc`.
"""

import csv
import json
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.accuracy_tables import Table, evaluation_of, imported
from benchmarks.measure import check, corpus_file, print_table, timed
from benchmarks.served import running
from tests.server import Client

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TARGETS = {False: "the target is 90.2, and the goal 91", True: "the target is 92.3, and the goal 94"}
BATCH = 250
CORRECTED = 30  # in each fold
FIGURES = ["knnsite", "Shown", "Plausible labels cover", "Their mean number", "Near copies", "Import, s"]


def read_texts(name: str) -> Table:
    """The text and the label."""
    with corpus_file(f"texts/{name}.csv").open(encoding="utf-8", newline="") as file:
        return Table(["text", "label"], [[row[0], row[-1]] for row in list(csv.reader(file))[1:]])


def with_embeddings(name: str, table: Table) -> Table | None:
    folder = os.environ.get("KNNSITE_EMBEDDINGS")
    file = Path(folder or "", f"{name}.npy")
    if folder and file.is_file():
        vectors = np.load(file)
    elif find_spec("sentence_transformers"):
        model = __import__("sentence_transformers").SentenceTransformer(MODEL)
        vectors = model.encode([text for text, _ in table.rows])
        if folder:
            np.save(file, vectors)
    else:
        return None
    cells = map(json.dumps, vectors.astype(np.float64).round(6).tolist())
    rows = [[text, cell, label] for (text, label), cell in zip(table.rows, cells, strict=True)]
    return Table(["text", "meaning", "label"], rows)


def near_copy(text: str, random: np.random.Generator) -> str:
    """With a word added, a word dropped or a letter mistyped. Chinese characters count as words."""
    words, space = (text.split(), " ") if " " in text else (list(text), "")
    change, at = random.integers(3), random.integers(len(words))
    if change == 0:
        words.insert(at, "please" if space else "了")
    elif change == 1 and len(words) > 3:
        del words[at]
    else:
        words[at] = f"{words[at][:-1]}x"
    return space.join(words)


def near_copies_that_follow(api: Client, dataset: str) -> float:
    """Each of some samples gets a new label, and a near copy of its text is classified straight away."""
    random, followed = np.random.default_rng(0), []
    for sample in api.get(f"{dataset}samples/", params={"page_size": CORRECTED}).json()["results"]:
        path, item = f"{dataset}samples/{sample['id']}/", sample["values"]
        api.patch(path, json={"label": "a new label"}).raise_for_status()
        answer = api.post(
            f"{dataset}classify/", json={"values": item | {"text": near_copy(item["text"], random)}}
        )
        followed.append(answer.json()["label"] == "a new label")
        api.patch(path, json={"label": sample["label"]}).raise_for_status()
    return fmean(followed)


def figures(api: Client, kept: Table, held_out: Table) -> list[float]:
    seconds, dataset = timed(lambda: imported(api, kept))
    shown, items = evaluation_of(api, dataset)["accuracy"], [row[:-1] for row in held_out.rows]
    items = [[text, *map(json.loads, vectors)] for text, *vectors in items]
    answers = []
    for start in range(0, len(items), BATCH):
        reply = api.post(f"{dataset}classify-batch/", json={"items": items[start : start + BATCH]})
        check(reply.ok, reply.text)
        answers += reply.json()["results"]
    pairs = list(zip(answers, held_out.labels, strict=True))
    measured = [
        100 * fmean(answer["label"] == truth for answer, truth in pairs),
        100 * shown,
        100 * fmean(truth in answer["plausible_labels"] for answer, truth in pairs),
        fmean(len(answer["plausible_labels"]) for answer in answers),
        100 * near_copies_that_follow(api, dataset),
        seconds,
    ]
    api.delete(dataset).raise_for_status()
    return measured


def table_rows(api: Client, embedded: bool) -> Iterator[list[str]]:
    with corpus_file("texts/peers.tsv").open(encoding="utf-8") as file:
        peers = list(csv.DictReader(file, delimiter="\t"))
    rows = []
    for peer in peers:
        texts = read_texts(peer["table"])
        if table := with_embeddings(peer["table"], texts) if embedded else texts:
            own = np.mean([figures(api, *fold) for fold in table.folds()], axis=0)
            rows.append([float(peer["knn"]), float(peer["embedding_logistic" if embedded else "svm"]), *own])
            yield [peer["table"], *(f"{each:.1f}" for each in rows[-1])]
    if len(rows) == len(peers):
        yield ["Mean", *(f"{each:.2f}" for each in np.mean(rows, axis=0))]


def trec_rows(api: Client, folder: Path) -> Iterator[list[str]]:
    """Li and Roth's questions in their six coarse classes, as they split them."""
    parts = [(folder / f"{part}.txt").read_text("latin-1").splitlines() for part in ("train", "test")]
    rows = [[line.partition(" ")[2], line.partition(":")[0]] for part in parts for line in part]
    texts, count = Table(["text", "label"], rows), len(parts[0])
    for name, table in (("Text", texts), ("With embeddings", with_embeddings("trec", texts))):
        if table:
            own = figures(
                api, Table(table.header, table.rows[:count]), Table(table.header, table.rows[count:])
            )
            yield [name, *(f"{each:.1f}" for each in own)]


def main() -> None:
    with running(workers=1) as (_, api):
        for embedded, peer in ((False, "Linear SVM"), (True, "Logistic on embeddings")):
            print(f"{'With embeddings' if embedded else 'From the text alone'}: {TARGETS[embedded]}.\n")
            print_table(["Table", "TF-IDF neighbours", peer, *FIGURES], table_rows(api, embedded))
        if folder := os.environ.get("KNNSITE_TREC"):
            print_table(["TREC's own split", *FIGURES], trec_rows(api, Path(folder)))
