"""A throwaway PostgreSQL server from Debian's package."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


class Cluster:
    def __enter__(self):
        self.programs = max(
            Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name)
        )
        self.folder = Path(tempfile.mkdtemp(prefix="knnsite-postgres-"))
        # PostgreSQL refuses to run as root.
        self.user = None if os.geteuid() else "postgres"
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        line = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(line, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "-l", "log", "-o", options, "start")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "-m", "immediate", "stop")

    @contextmanager
    def silent(self):
        """Its connections stay open, and nothing answers on them."""
        postmaster = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        postmaster.suspend()
        children = postmaster.children()
        try:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*children, postmaster):
                with suppress(psutil.NoSuchProcess):
                    process.resume()
