"""A real `serve` on a free port, for end-to-end tests and benchmarks.

with Server(tmp_path) as server:
    api = server.client(server.token("ann"))
    api.post("datasets/movies/classify/", json={"values": [18, 90]})
"""

import json
import os
import secrets
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import psutil
import psycopg
import requests

ROOT = Path(__file__).parents[1]


def wait_for(condition, seconds=60, pause=0.05):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s"
        time.sleep(pause)
    return value


class Client(requests.Session):
    """Takes paths under /api/v1/, or from the root if they begin with a slash."""

    def __init__(self, url, token=None):
        super().__init__()
        self.url, self.trust_env = url, False
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, urljoin(f"{self.url}/api/v1/", url), **{"timeout": 120, **options})

    def submit(self, path, **fields):
        """Send a form as a browser would, once any page has set the CSRF cookie."""
        return self.post(path, data={"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields})

    def join(self, link, username="head"):
        """Make an account by an invitation link, and stay signed in."""
        self.get(link)
        page = self.submit(link, username=username, password1="correct horse", password2="correct horse")
        assert "You are signed in" in page.text, page.text

    def finish(self, reply, seconds=120):
        """The job that `reply` started, once it has ended."""
        assert reply.status_code == 202, reply.text

        def ended():
            job = self.get(f"jobs/{reply.json()['id']}/").json()
            return job["state"] not in ("queued", "running") and job

        return wait_for(ended, seconds)


class Site:
    """A data folder and a database, with no server: enough to run commands.

    If DATABASE_URL is set, or `postgres` is given, the site gets a new database on that PostgreSQL server.
    `env` adds settings; with DATABASE_URL among them, it uses that very database ("" is SQLite).
    """

    def __init__(self, folder, *, env=None, postgres=None, program=(sys.executable, ROOT / "manage.py")):
        self.folder, self.program = Path(folder), program
        self.folder.mkdir(parents=True, exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KNNSITE_")}
        self.env = {
            "NUMBA_CACHE_DIR": str(ROOT / ".numba_cache"),
            **inherited,
            "KNNSITE_DATA_DIR": str(self.folder / "data"),
            **{name: str(value) for name, value in (env or {}).items()},
        }
        self.data_dir = Path(self.env["KNNSITE_DATA_DIR"])
        self._postgres = None if "DATABASE_URL" in (env or {}) else postgres or os.environ.get("DATABASE_URL")
        if self._postgres:
            self._database = f"knnsite_{secrets.token_hex(6)}"
            self._administer(f"CREATE DATABASE {self._database}")
            self.env["DATABASE_URL"] = urlsplit(self._postgres)._replace(path=self._database).geturl()

    def _administer(self, sql):
        with psycopg.connect(self._postgres, autocommit=True) as connection:
            connection.execute(sql)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self._postgres:
            self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def command(self, *arguments, check=True):
        """Run a command in `folder`, as a user would. Gives its CompletedProcess, with text."""
        line = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            line, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        assert not (check and done.returncode), done.stderr
        return done

    def query(self, sql):
        """Straight to the database, for what the API does not show."""
        url = self.env.get("DATABASE_URL")
        database = (
            psycopg.connect(url) if url else sqlite3.connect(self.data_dir / "knnsite.sqlite3", timeout=60)
        )
        with closing(database), database:
            cursor = database.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def token(self, user="admin", *, admin=True):
        return self.command("create_token", user, "--create", *["--admin"] * admin).stdout.strip()


class Server(Site):
    """A Site that serves while the `with` lasts. It keeps its port when started again."""

    def __init__(self, folder, *, workers=2, arguments=(), **site):
        super().__init__(folder, **site)
        self.arguments = ["--workers", str(workers), *arguments]
        self.port, self.process = 0, None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)

    def start(self):
        printed = self.folder / "serve.out"
        line = [*self.program, "serve", "--json", "--port", str(self.port), *self.arguments]
        with printed.open("w") as out, (self.folder / "serve.log").open("a") as log:
            self.process = subprocess.Popen(
                line, env=self.env, cwd=self.folder, stdout=out, stderr=log, start_new_session=True
            )
        wait_for(lambda: printed.read_text().endswith("\n") or self.process.poll() is not None, 300)
        assert '"url"' in printed.read_text(), self.log
        announced = json.loads(printed.read_text())
        self.port, self.administrator_link = announced["port"], announced["administrator_link"]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    def client(self, token=None):
        return Client(self.url, token)

    def web_workers(self):
        return [child for child in self._children() if self._listens(child)]

    def job_worker(self):
        return next((child for child in self._children() if not self._listens(child)), None)

    def _children(self):
        return psutil.Process(self.process.pid).children()

    def _listens(self, child):
        with suppress(psutil.NoSuchProcess):
            return any(each.status == psutil.CONN_LISTEN for each in child.net_connections())
        return False

    def stop(self):
        """Gracefully, as a service manager would. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """`kill -9` of the server and all its children."""
        if self.process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
