import re

import pytest
from django.conf import settings
from django.core.checks import run_checks
from django.core.management import get_commands, load_command_class
from django.db import connection

from tests.server import ROOT, Server, Site

HTTPS = {"KNNSITE_URL": "https://knn.example.org/"}
OURS = sorted(name for name, app in get_commands().items() if app == "classifier")
MANUAL = ROOT / "docs" / "commands.md"


def test_every_setting_is_documented_and_no_other():
    documented = re.findall(r"^\| `([A-Z_]+)` \|", MANUAL.read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(settings.VARIABLES)


def test_every_limit_is_documented_with_its_default():
    for name, (_, default) in settings.VARIABLES.items():
        assert not name.startswith("KNNSITE_MAX") or f"| `{name}` | {default:,} |" in MANUAL.read_text()


@pytest.mark.parametrize("name", OURS)
def test_every_command_is_documented_with_its_options(name):
    section = MANUAL.read_text().split(f"\n## {name}\n")[1].split("\n## ")[0]
    options = re.findall(
        r"--[-a-z]+", load_command_class("classifier", name).create_parser("", name).format_usage()
    )
    missing = {option for option in options if f"`{option}`" not in section and "--no-" not in option}
    assert missing <= {"--json", "--skip-checks", "--traceback"}


def test_one_setting_makes_the_deployment_check_clean(tmp_path):
    Site(tmp_path, env={**HTTPS, "DATABASE_URL": ""}).command("check", "--deploy", "--fail-level", "WARNING")


def test_behind_an_https_proxy(tmp_path):
    with Server(tmp_path, workers=1, env=HTTPS) as server:
        assert server.administrator_link.startswith("https://knn.example.org/join/")
        proxied = {"Host": "knn.example.org", "X-Forwarded-Proto": "https"}
        page = server.client().get("/accounts/login/", headers=proxied, allow_redirects=False)
        assert (page.status_code, "Secure" in page.headers["Set-Cookie"]) == (200, True)
        assert "max-age" in page.headers["Strict-Transport-Security"]
        plain = server.client().get("/", allow_redirects=False)
        assert plain.headers["Location"] == "https://knn.example.org/"
        assert server.client().get("/health/", allow_redirects=False).status_code == 200
        other = server.client().get("/", headers={**proxied, "Host": "other.example"}, allow_redirects=False)
        assert other.status_code == 400


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KNNSITE_URL", "knn.example.org"),
        ("KNNSITE_MAX_SAMPLES", "many"),
        ("KNNSITE_MAX_SAMPLES", "0"),
        ("KNNSITE_SECRET_KEY", "short"),
        ("KNNSITE_TIME_ZONE", "Mars/Olympus"),
        ("KNNSITE_UPLOAD_DIR", "."),
        ("KNNSITE_VISITOR_SECONDS", "-1"),
        ("KNNSITE_DATA_DIR", "serve.log/data"),
        ("DATABASE_URL", "sqlite:///other.sqlite3"),
        ("DATABASE_URL", "mysql://knn:s3cret@127.0.0.1/knn"),
        ("DATABASE_URL", "knn:s3cret@127.0.0.1/knn"),
    ],
)
def test_a_bad_setting_is_named_before_anything_runs(tmp_path, name, value):
    (tmp_path / "serve.log").touch()
    done = Site(tmp_path, env={"DATABASE_URL": "", name: value}).command("create_token", "a", check=False)
    assert done.returncode == 1
    assert name in done.stderr
    assert "Traceback" not in done.stderr
    assert "s3cret" not in done.stderr


def test_a_misspelt_setting_is_pointed_out(tmp_path):
    done = Site(tmp_path, env={"DATABASE_URL": "", "KNNSITE_MAX_SAMPLE": "5"}).command("check")
    assert "The nearest is KNNSITE_MAX_SAMPLES." in done.stderr


def test_the_variable_that_the_manual_keeps_a_token_in_is_no_misspelling(monkeypatch):
    monkeypatch.setenv("KNNSITE_TOKEN", "secret")
    assert not [each for each in run_checks(tags=["knnsite"]) if "KNNSITE_TOKEN" in each.msg]


@pytest.mark.parametrize(("version", "errors"), [((3, 34, 1), 1), ((3, 35, 0), 0)])
def test_too_old_a_sqlite_is_named(monkeypatch, version, errors):
    monkeypatch.setattr("sqlite3.sqlite_version_info", version)
    monkeypatch.setattr(connection, "vendor", "sqlite")
    assert sum("SQLite 3.35" in each.msg for each in run_checks(tags=["knnsite"])) == errors


def test_the_site_may_be_at_an_ipv6_address(tmp_path):
    site = Site(tmp_path, env={"DATABASE_URL": "", "KNNSITE_URL": "http://[2001:db8::1]:8000"})
    assert "'[2001:db8::1]'" in site.command("diffsettings").stdout.split("ALLOWED_HOSTS")[1].split("\n")[0]
