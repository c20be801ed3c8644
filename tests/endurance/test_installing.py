"""The site, installed with pip into a new environment outside the checkout."""

import re
import subprocess
import sys

import pytest

from tests.endurance.tables import MOVIE
from tests.server import ROOT, Server


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_site_works(tmp_path, source):
    """The wheel gets the locked versions, and the install from git the newest that are allowed."""
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    wanted = [f"git+{ROOT.as_uri()}"]
    if source == "wheel":
        subprocess.run([programs / "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT], check=True)
        wanted = [*tmp_path.glob("*.whl"), "-c", ROOT / "constraints.txt"]
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", *wanted], check=True)
    (packages,) = programs.parent.glob("lib/*/site-packages")
    # pyarrow would import pandas in every process.
    assert not (packages / "pandas").exists()
    assert list(packages.glob("classifier/**/penguins.LICENSE.md"))

    unset = dict.fromkeys(("DATABASE_URL", "KNNSITE_DATA_DIR", "PYTHONPATH"), "")
    server = Server(
        tmp_path / "home", program=[programs / "knnsite"], env=unset | {"XDG_DATA_HOME": tmp_path}
    )
    del server.env["NUMBA_CACHE_DIR"]
    with server:
        assert "Compiling" in server.log
        assert (tmp_path / "knnsite" / "knnsite.sqlite3").exists()
        browser = server.client()
        assert browser.post("datasets/movies/classify/", json=MOVIE).json()["label"] == "Romance"
        browser.join(server.administrator_link)
        pages = (
            "/",
            "/admin/",
            "/admin/classifier/sample/?dataset=movies",
            "/datasets/penguins/overview/",
            "docs/",
        )
        for page in map(browser.get, pages):
            assets = re.findall(r'"(/static/[^"]+)"', page.text)
            assert page.ok and any(asset.endswith(".css") for asset in assets)
            assert [asset for asset in assets if not browser.get(asset).ok] == []
        api = server.client(server.token("script"))
        workbook = {"file": ("penguins.xlsx", api.get("datasets/penguins/export/?type=xlsx").content)}
        assert api.finish(api.post("imports/", files=workbook, data={"label": "species"}))["state"] == "done"
        assert "Traceback" not in server.log
