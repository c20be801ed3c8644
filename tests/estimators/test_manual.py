"""The examples of "From Python" run as written, and print what their comments say."""

import re

import pytest

from tests.tables.doors import fetch
from tests.test_docs import blocks


@pytest.mark.parametrize("code", blocks("python.md", "python"), ids=["array", "table", "export"])
def test_examples(api, movies, penguins, tmp_path, monkeypatch, capsys, code):
    monkeypatch.chdir(tmp_path)
    for slug, kind in (("movies", "parquet"), ("penguins", "csv")):
        (tmp_path / f"{slug}.{kind}").write_bytes(
            fetch(api(), f"/api/v1/datasets/{slug}/export/?type={kind}")
        )

    exec(code, {})

    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", code, re.MULTILINE)
