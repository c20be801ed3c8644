"""Seeded hostile texts through every parser of typed values. Each gives a value or a short refusal."""

import json
import random

import pytest

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.vocabulary import Vocabulary
from classifier.services.inputs import whole_field
from classifier.values import MAX_EXTRA_TEXT, MAX_TEXT, fold, parse_text

PIECES = [
    *(
        "1",
        "0",
        ".",
        ",",
        "e",
        "-",
        "+",
        " ",
        "\t",
        "\n",
        '"',
        "'",
        "\\",
        "_",
        "(",
        "%",
        "x",
        "ß",
        "İ",
        "٣",
        "²",
    ),
    *("\u0301", "\u0316", "\u0f73", "\ufdfa", "\x00", "\ud800", "fights", "utm_", "clid"),
]


def hostile_texts(count, longest):
    """Long runs of a short motif with an odd end, which is what makes a pattern backtrack."""
    dice = random.Random(0)
    for _ in range(count):
        motif, end = ("".join(dice.choices(PIECES, k=dice.randint(1, 3))) for _ in range(2))
        yield motif * (dice.choice([1, 5, MAX_TEXT - 9, longest]) // len(motif)) + end[: dice.randint(0, 2)]


PARSERS = {
    **{name: kind({}).parse for name, kind in KINDS.items()},
    "extra": lambda text: parse_text(text, limit=MAX_EXTRA_TEXT),
    "count": lambda text: whole_field(text, "k"),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_gives_a_value_that_reads_back_or_a_short_refusal(name):
    outcomes = set()
    for text in hostile_texts(1000, 200_000):
        try:
            value = PARSERS[name](text)
        except BadInput as refusal:
            outcomes.add("refused")
            assert len(refusal.message.encode()) < 500
        else:
            outcomes.add("read")
            assert len(text.strip()) <= 4 * MAX_EXTRA_TEXT
            assert value is None or PARSERS[name](str(value)) == value
    assert outcomes == {"read", "refused"}


def test_any_stored_text_is_found_again():
    texts, vocabulary = list(hostile_texts(1000, MAX_TEXT)), Vocabulary()
    vocabulary.add(texts)

    assert min(map(vocabulary.code, texts)) >= 0
    assert list(map(Vocabulary(vocabulary.texts).code, texts)) == list(map(vocabulary.code, texts))
    assert all(fold(text) == fold(f" {text} ") for text in texts)


def test_a_visitor_gets_no_fault_and_no_long_reply(client, movies):
    page = len(client.get("/datasets/movies/?f0=1&f1=1").content)
    for text in hostile_texts(40, 50_000):
        for values in ({"fights": text}, {text: 1}):
            body = json.dumps({"values": values})
            reply = client.post("/api/v1/datasets/movies/classify/", body, "application/json")
            assert reply.status_code in (200, 400) and len(reply.content) < 2000
        typed = text.encode(errors="replace").decode()
        for path, field in (("", "f0"), ("", "item"), ("paste/", "row")):
            reply = client.post(f"/datasets/movies/{path}", {field: typed})
            # The page gives back what was typed, escaped.
            assert reply.status_code in (200, 302, 400) and len(reply.content) < 2 * page + 12 * len(typed)
