"""What is committed, installed with pip into a new environment outside the checkout."""

import re
import subprocess
import sys

import pytest

from tests.endurance.tables import MOVIE
from tests.server import ROOT, Server


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_site_works(tmp_path, source):
    clone, programs = tmp_path / "clone", tmp_path / "venv" / "bin"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        subprocess.run([programs / "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, clone], check=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", package], check=True)
    clone.rename(tmp_path / "out of reach")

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
