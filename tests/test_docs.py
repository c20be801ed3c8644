"""The manual's examples run as written, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest
from django.apps import apps

from tests.server import ROOT, Server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODELS = list(apps.get_app_config("classifier").get_models())


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def run(tmp_path):
    """Runs an example in a folder with the tutorial's table, beside a new site."""
    with Server(tmp_path, workers=1) as server:
        (tmp_path / "fruit.csv").write_text(*blocks("tutorial.md", "csv"))
        env = server.env | {"KNNSITE_TOKEN": server.token(), "PYTHONPATH": str(ROOT), "no_proxy": "*"}

        def run_example(program, code):
            code = code.replace("http://127.0.0.1:8000", server.url)
            code = code.replace("./run ", f"'{sys.executable}' '{ROOT}/manage.py' ")
            done = subprocess.run([*program, code], env=env, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        yield run_example


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("api.md", ['"label":"Romance"']),
        ("files.md", ["0 samples, 0 changed, 6 unchanged", "Classified 6 of 6", '"kind":"import"']),
        ("commands.md", ["Imported 6 samples", "Would import 6 samples", "18.868", "Classified 6 of 6"]),
        (
            "importing.md",
            [
                "Imported 6 samples",
                "0 samples, 0 changed, 6 unchanged",
                "Classified 6 of 6",
                '"kind":"import"',
            ],
        ),
    ],
)
def test_shell_examples(run, page, printed):
    output = run(["sh", "-ec"], "".join(blocks(page, "sh")))

    assert [text for text in printed if text not in output] == []


def test_the_python_example_of_the_api(run):
    (script,) = blocks("api.md", "python")
    assert run([sys.executable, "-c"], script) == "apple\n"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_page_and_heading(page):
    for target, heading in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)(?:#([^)]+))?[)"]', page.read_text()):
        assert (page.parent / target).is_file(), target
        if heading:
            assert f"# {heading.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_stored_column_is_described(model):
    page = (ROOT / "docs" / "architecture.md").read_text()
    (rows,) = re.findall(rf"^\| `{model.__name__}` \|.*\n(?:\| \|.*\n)*", page, re.MULTILINE)
    described = set(re.findall(r"`(\w+)`", " ".join(row.split("|")[2] for row in rows.splitlines())))
    columns, keys = {field.name for field in model._meta.fields}, {"id", "dataset", "user"}

    assert described - keys == columns - keys
