import ipaddress
import socket
from argparse import ArgumentParser
from typing import Any

import psutil
from django.conf import settings
from django.urls import reverse

from classifier.errors import BadInput
from classifier.knn.threads import CORES
from classifier.management.base import SiteCommand
from classifier.management.kernels import warm_kernels
from classifier.management.web_server import Supervisor, WebServer, listen
from classifier.services.arrays import snapshots
from classifier.services.people.invitations import invite_first_administrator

_UNENCRYPTED = (
    "Others on this network can reach the site, over plain HTTP: passwords and data travel unencrypted.\n"
    "On a network that you do not trust, put it behind an HTTPS proxy and set KNNSITE_URL."
)


class Command(SiteCommand):
    help = "Run the site and its job worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens the site to the network.")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port.")
        parser.add_argument("--workers", type=int, default=min(max(CORES, 2), 4), help="Web processes.")
        parser.add_argument("--threads", type=int, default=8, help="Requests each one handles at once.")
        parser.add_argument("--no-jobs", action="store_true", help="Leave jobs to a separate `worker`.")

    def handle(self, *, host: str, port: int, workers: int, threads: int, no_jobs: bool, **_: Any) -> None:
        if min(workers, threads) < 1:
            raise BadInput("--workers and --threads must be at least 1.")
        listener = listen(host, port)
        address, port = listener.getsockname()[:2]
        hosts = _reachable_at(address)
        settings.ALLOWED_HOSTS += [*hosts, host, socket.gethostname(), f"{socket.gethostname()}.local"]
        urls = [settings.SITE_URL] if settings.SITE_URL else [f"http://{each}:{port}" for each in hosts]
        unencrypted = not (ipaddress.ip_address(address).is_loopback or settings.SECURE_SSL_REDIRECT)

        warm_kernels()
        snapshots.rebuild_in_background()
        secret = invite_first_administrator()
        link = secret and urls[0] + reverse("join", args=[secret])
        server = WebServer(
            listener,
            workers=workers,
            threads=threads,
            on_ready=lambda: self._announce(urls, port, link, unencrypted),
        )
        Supervisor(server, with_job_worker=not no_jobs).run()

    def _announce(self, urls: list[str], port: int, link: str | None, unencrypted: bool) -> None:
        lines = [f"knnsite is running at {' and '.join(f'{url}/' for url in urls)} (Ctrl-C stops it)"]
        if link:
            lines.append(f"To set the administrator's password, open this one-time link: {link}")
        if unencrypted:
            self.stderr.write(_UNENCRYPTED)
        self.report({"url": f"{urls[0]}/", "port": port, "administrator_link": link}, "\n".join(lines))


def _reachable_at(address: str) -> list[str]:
    """The hosts to type into a browser, with those that other machines can use first."""
    bound = ipaddress.ip_address(address)
    found = [bound]
    if bound.is_unspecified:
        family = socket.AF_INET6 if bound.version == 6 else socket.AF_INET
        cards = psutil.net_if_addrs().values()
        found = [
            ipaddress.ip_address(each.address) for card in cards for each in card if each.family == family
        ]
    found.sort(key=lambda each: (each.is_link_local, each.is_loopback))
    return [f"[{each}]" if each.version == 6 else str(each) for each in found]
