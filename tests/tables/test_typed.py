"""Small files as people type them. Each must give its `rows`: the features' values, and then the label."""

import json
from pathlib import Path

import pytest

from classifier.errors import BadInput
from tests.tables.reading import read

CASES = json.loads(Path(__file__).with_name("typed.json").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_a_typed_file(case):
    content = case["text"].encode(case.get("encoding", "utf-8"))
    if case["rows"] is None:
        with pytest.raises(BadInput, match=r"Line 6, column “score”: “#DIV/0!”"):
            read(content, label="label")
    else:
        assert read(content, label="label").rows == case["rows"]
