"""The site, installed with pip into a new environment outside the checkout."""

import re
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.endurance.tables import MOVIE
from tests.server import ROOT, Server

FROM_PYTHON = """
import sys
import pyarrow as pa
from classifier.knn import KNNClassifier, KNNRegressor

loaded = KNNClassifier.load("movies.parquet")
table = pa.table({"colour": ["red", "green"] * 30, "size": [0.5, 1.5, 2.5] * 20})
tuned = KNNRegressor(tune=True).fit(table, [50, 70] * 30)
grams = tuned.predict(table[:1]).round().tolist()
print(loaded.predict([{"fights": 18, "kisses": 90}]).tolist(), grams, tuned.kinds_["colour"])
print([name for name in ("django", "pandas", "sklearn", "dask") if name in sys.modules])
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_site_works(tmp_path, source):
    """The wheel gets the locked versions, and the install from git the newest that are allowed."""
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    # Older releases of pip take an address after "knnsite[dask] @" only if it names a host.
    wanted = [f"git+{ROOT.as_uri().replace('://', '://localhost', 1)}"]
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
            assert page.ok and any(".css?v=" in asset for asset in assets)
            assert [asset for asset in assets if not browser.get(asset).ok] == []
        api = server.client(server.token("script"))
        workbook = {"file": ("penguins.xlsx", api.get("datasets/penguins/export/?type=xlsx").content)}
        assert api.finish(api.post("imports/", files=workbook, data={"label": "species"}))["state"] == "done"
        assert "Traceback" not in server.log
        (server.folder / "movies.parquet").write_bytes(
            api.get("datasets/movies/export/?type=parquet").content
        )
    check_the_classes(server, programs)
    check_the_dask_extra(server, programs, wanted)


def check_the_classes(site, programs):
    done = subprocess.run(
        [programs / "python", "-c", FROM_PYTHON],
        cwd=site.folder,
        env=site.env,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "['Romance'] [50.0] nominal\n[]\n", done.stderr


def check_the_dask_extra(site, programs, wanted):
    (site.folder / "new").mkdir()
    (site.folder / "new" / "films.csv").write_text("fights,kisses\n18,90\n")
    command = ("classify", "movies", "new", "-o", "answers", "--workers", "1")
    assert "needs Dask" in site.command(*command, check=False).stderr
    package = f"knnsite[dask] @ {wanted[0] if isinstance(wanted[0], str) else wanted[0].as_uri()}"
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", package, *wanted[1:]], check=True)
    site.command(*command)
    assert pq.read_table(site.folder / "answers")["predicted label"].to_pylist() == ["Romance"]
