"""The real processes: gunicorn, its workers and the job worker."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from http.client import parse_headers

import psutil
import pytest

from tests.server import ROOT, Server, wait_for

FIRST_PART = (
    b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + b"1,a\n" * 100_000
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), env={"KNNSITE_LOG_REQUESTS": "true"}) as server:
        yield server


@pytest.fixture(scope="module")
def token(server):
    return server.token()


def copy_movies(api):
    return api.post("datasets/movies/copy/", json={})


def all_children(server):
    wait_for(lambda: len(server.web_workers()) == 2 and server.job_worker())
    return [*server.web_workers(), server.job_worker()]


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def half_an_upload(server, token):
    """A connection that has sent the start of a large file, once the server is storing it."""
    link = socket.create_connection(("127.0.0.1", server.port))
    head = (
        f"POST /api/v1/imports/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000000\r\n\r\n"
    )
    before = set(server.data_dir.glob("uploads/incoming/*"))
    link.sendall(head.encode() + FIRST_PART)
    wait_for(lambda: set(server.data_dir.glob("uploads/incoming/*")) - before, 20)
    return link


def test_a_new_site_classifies_the_movie(server):
    answer = server.client().post("datasets/movies/classify/", json={"values": [18, 90]}).json()
    assert answer["label"] == "Romance"
    assert [round(each["distance"], 3) for each in answer["neighbours"]] == [18.868, 19.235, 20.518]
    assert server.data_dir.stat().st_mode & 0o777 == 0o700


def test_secrets_stay_out_of_the_log(server, token):
    assert "Set up the administrator" in server.client().get(server.administrator_link).text
    assert server.client().post(server.administrator_link).status_code == 403
    server.client(token).get("datasets/")
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(f"GET {server.administrator_link}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 400"
    assert "/join/[hidden]/" in server.log
    assert server.administrator_link.split("/")[-2] not in server.log
    assert token not in server.log


def test_a_link_for_the_widest_dataset_fits(server):
    link = "/health/?" + "&".join(f"measurement_{n}=123.456789" for n in range(4096))
    assert server.client().get(link, headers={"Referer": server.url + link}).status_code == 200


def test_a_port_in_use_is_named(server):
    done = server.command("serve", "--port", server.port, check=False)
    assert done.returncode == 1
    assert f"Port {server.port} is in use" in done.stderr


def test_an_abandoned_upload_leaves_no_file_and_starts_no_job(server, token):
    half_an_upload(server, token).close()
    wait_for(lambda: not any(server.data_dir.glob("uploads/*/*")), 20)
    assert " 202 " not in wait_for(lambda: "/imports/' " in server.log and server.log).split("/imports/'")[-1]
    assert "Traceback" not in server.log


def test_a_dead_job_worker_is_replaced(server, token):
    api = server.client(token)
    wait_for(server.job_worker).kill()
    assert api.finish(copy_movies(api))["state"] == "done"
    wait_for(lambda: "The job worker died" in server.log)


def test_a_killed_server_leaves_no_process(server, token):
    children = all_children(server)
    with half_an_upload(server, token):
        server.process.kill()
        wait_for(lambda: all(map(ended, children)), 15)
    server.start()


def test_ctrl_c_stops_everything_quietly_even_in_mid_upload(server, token):
    children = all_children(server)
    with half_an_upload(server, token):
        logged = server.log
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(15) == 0
    assert all(map(ended, children))
    assert server.log == logged
    server.start()


def test_sigterm_lets_a_request_finish(server, token):
    children = all_children(server)
    with half_an_upload(server, token) as link:
        server.process.terminate()
        wait_for(lambda: ended(children[-1]))
        link.sendall(b"\r\n--b--\r\n".rjust(9_000_000 - len(FIRST_PART)))
        assert link.recv(12) == b"HTTP/1.1 400"
    assert server.process.wait(60) == 0
    assert all(map(ended, children))
    server.start()


def test_closing_the_terminal_stops_everything(server):
    children = all_children(server)
    os.killpg(server.process.pid, signal.SIGHUP)
    assert server.process.wait(60) == 0
    assert all(map(ended, children))
    server.start()


def test_jobs_wait_for_a_separate_worker(tmp_path):
    with Server(tmp_path, workers=1, arguments=["--no-jobs"]) as server:
        api = server.client(server.token())
        started = copy_movies(api)
        assert server.job_worker() is None
        worker = subprocess.Popen([*server.program, "worker"], env=server.env)
        try:
            assert api.finish(started)["state"] == "done"
        finally:
            worker.terminate()
        assert worker.wait(30) == 0


def test_a_body_of_unstated_length_is_not_taken_for_an_empty_one(server, token):
    chunks, as_json = iter([b'{"name": "Films"}']), {"Content-Type": "application/json"}
    reply = server.client(token).patch("datasets/movies/", data=chunks, headers=as_json)
    assert reply.status_code == 400
    assert "Content-Length" in reply.json()["error"]["message"]


def test_a_low_default_limit_on_open_files_does_not_turn_clients_away(tmp_path):
    program = ("sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", sys.executable, ROOT / "manage.py")
    with Server(tmp_path, workers=1, program=program) as server, ExitStack() as clients:
        for _ in range(80):
            assert clients.enter_context(server.client()).get("datasets/movies/").status_code == 200
        assert "Too many open files" not in server.log


def connections_held(server):
    connections = (worker.net_connections() for worker in server.web_workers())
    return [sum(each.status == psutil.CONN_ESTABLISHED for each in found) for found in connections]


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port))


def both_workers_listening(server, stack):
    """A worker takes part once its loop has begun."""
    all_children(server)
    wait_for(lambda: stack.enter_context(connect(server)) and min(connections_held(server)))


def test_connections_opened_together_are_shared_among_the_workers(tmp_path):
    with Server(tmp_path) as server, ExitStack() as stack:
        both_workers_listening(server, stack)
        before = sum(connections_held(server))
        for _ in range(40):
            stack.enter_context(connect(server))
        wait_for(lambda: sum(connections_held(server)) >= before + 40)
        assert min(connections_held(server)) >= 15


def test_connections_that_one_worker_took_move_to_the_other(tmp_path):
    with Server(tmp_path) as server, ExitStack() as stack:
        with ExitStack() as probes:
            both_workers_listening(server, probes)
        wait_for(lambda: not any(connections_held(server)))
        clients, held_up = [stack.enter_context(server.client()) for _ in range(6)], server.web_workers()[0]

        def held_after_requests():
            assert {client.get("/static/icon.svg").status_code for client in clients} == {200}
            return connections_held(server)

        held_up.suspend()
        assert held_after_requests()[0] == 0
        held_up.resume()
        wait_for(lambda: held_after_requests() == [3, 3], pause=0)


def test_requests_sent_without_waiting_are_answered_in_order(tmp_path):
    paths = ["/api/v1/datasets/movies/", "/api/v1/datasets/none/"] * 50
    with Server(tmp_path, workers=1) as server, connect(server) as link, link.makefile("rb") as replies:
        link.settimeout(20)
        link.sendall("".join(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n" for path in paths).encode())
        statuses = []
        for _ in paths:
            statuses.append(replies.readline().split()[1])
            headers = parse_headers(replies)
            assert json.loads(replies.read(int(headers["Content-Length"])))
    assert statuses == [b"200", b"404"] * 50


def test_a_request_waits_for_a_thread_only_while_all_are_busy(tmp_path):
    with Server(tmp_path, workers=1, arguments=["--threads", "2"]) as server:
        token = server.token()
        with half_an_upload(server, token):
            assert server.client().get("datasets/movies/", timeout=20).status_code == 200
            with half_an_upload(server, token) as second, connect(server) as waiting:
                waiting.sendall(b"GET /health/ HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert not select.select([waiting], [], [], 0.5)[0]
                second.close()
                waiting.settimeout(20)
                assert waiting.recv(100).startswith(b"HTTP/1.1 200")
