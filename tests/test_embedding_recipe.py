"""The manual's recipe for embeddings runs as written. It downloads a model, and takes about a minute.

KNNSITE_TEST_EMBEDDING_PYTHON may name another Python that has sentence-transformers.
"""

import csv
import io
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.server import Site
from tests.test_docs import blocks

PYTHON = os.environ.get("KNNSITE_TEST_EMBEDDING_PYTHON") or (
    find_spec("sentence_transformers") and sys.executable
)
TICKETS = """text,label
My parcel has not arrived,delivery
When will the courier bring my order?,delivery
The package is a week late,delivery
I forgot my password,account
I cannot log in,account
The site rejects my username,account
I was charged twice,billing
Please refund my payment,billing
The invoice shows a wrong amount,billing
"""
# None of these shares a word with a ticket.
NEW = {"Shipment delayed": "delivery", "Reset credentials": "account", "Want money back": "billing"}


@pytest.mark.skipif(not PYTHON, reason="needs sentence-transformers")
def test_texts_meet_by_their_meaning(tmp_path):
    (tmp_path / "tickets.csv").write_text(TICKETS)
    (tmp_path / "new.csv").write_text("\n".join(["text", *NEW]))
    subprocess.run([PYTHON, "-c", *blocks("texts.md", "python")], cwd=tmp_path, check=True)
    with Site(tmp_path) as site:
        lines = "".join(blocks("texts.md", "sh")).splitlines()
        _, answers = (site.command(*shlex.split(line)[1:]).stdout for line in lines)
    assert {row["text"]: row["predicted label"] for row in csv.DictReader(io.StringIO(answers))} == NEW
