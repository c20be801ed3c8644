"""The manual's nginx example, run as it is written but for its ports and paths."""

import re
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
import requests

from tests.endurance.tables import imported, write_clusters
from tests.server import ROOT, Client, Server, wait_for

MAIN = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    {example}
}}
"""


def write_configuration(folder, port, upstream):
    (example,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "deploy.md").read_text(), re.DOTALL)
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        "/etc/ssl/knnsite/": f"{folder}/",
        "/var/log/nginx/": f"{folder}/",
    }
    for theirs, replacement in ours.items():
        assert theirs in example
        example = example.replace(theirs, replacement)
    (folder / "nginx.conf").write_text(MAIN.format(example=example))
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
        "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture
def server(tmp_path):
    """A server whose `client` goes through nginx, over HTTPS."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"https://127.0.0.1:{port}"

    def client(token=None):
        session = Client(url, token)
        session.verify = str(tmp_path / "certificate.pem")
        session.headers["Origin"] = url
        return session

    with Server(tmp_path / "site", workers=1, env={"KNNSITE_URL": url}) as server:
        write_configuration(tmp_path, port, server.port)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as nginx:
            try:
                wait_for(lambda: listens(port), 10)
                server.client = client
                yield server
            finally:
                nginx.terminate()


def test_joining_and_signing_in_work_and_leave_no_secret_in_the_logs(server, tmp_path):
    link = server.administrator_link
    server.client().join(link)
    browser = server.client()
    browser.get("/accounts/login/", params={"next": link}, headers={"Referer": link})
    browser.submit("/accounts/login/", username="head", password="correct horse")
    assert browser.get("/accounts/", allow_redirects=False).status_code == 200
    assert {cookie.name for cookie in browser.cookies if cookie.secure} >= {"csrftoken", "sessionid"}
    assert browser.get("/datasets/movies/?f0=271828&f1=1").ok
    server.kill()
    assert browser.get(link).status_code == 502
    logs = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert "/datasets/movies/" in logs
    assert link.split("/")[-2] not in logs
    assert "271828" not in logs


def test_an_export_that_is_cut_short_fails(server, tmp_path):
    api = server.client(server.token())
    slug = imported(api, write_clusters(tmp_path / "large.csv", 500_000, 16).read_bytes())
    assert api.get(f"datasets/{slug}/export/").content.count(b"\n") == 500_001
    parts = api.get(f"datasets/{slug}/export/", stream=True).iter_content(1000)
    next(parts)
    server.kill()
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        list(parts)
