import socket
from types import SimpleNamespace

import pytest

from classifier.errors import BadInput
from classifier.management import web_server
from classifier.management.commands.serve import _reachable_at


def test_the_class_is_given_the_address_that_other_machines_can_use(monkeypatch):
    def card(*addresses):
        return [SimpleNamespace(address=each, family=socket.AF_INET) for each in addresses]

    cards = {"lo": card("127.0.0.1"), "wifi": card("192.168.1.20")}
    monkeypatch.setattr("psutil.net_if_addrs", lambda: cards)
    assert _reachable_at("0.0.0.0") == ["192.168.1.20", "127.0.0.1"]
    assert _reachable_at("::1") == ["[::1]"]


def test_a_silent_client_is_not_waited_for_without_end(monkeypatch):
    monkeypatch.setattr(web_server, "_SILENT_SECONDS", 1)
    with web_server.listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted, pytest.raises(BlockingIOError):
            accepted.recv(1)


def test_a_port_that_cannot_exist():
    with pytest.raises(BadInput, match="65535"):
        web_server.listen("127.0.0.1", 70_000)
