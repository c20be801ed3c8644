"""Every URL, by every method, as each kind of user, on a private and on a public dataset.

A new URL fails until RULES says who may use it.
"""

import re
import shutil
from datetime import timedelta
from types import SimpleNamespace

import orjson
import pytest
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from classifier.models import Dataset, Invitation, Job, Token
from classifier.services.access import OPERATOR
from classifier.services.files.drafts import make_draft
from classifier.services.people import invitations
from classifier.services.people.tokens import create_token
from tests.tables.doors import send as send_file
from tests.tables.doors import upload

ROLES = ("visitor", "outsider", "viewer", "editor", "owner", "administrator")
# In the dataset's name and in each of its texts, so that a leak of any of them shows.
MARK = "quagga"


def at_least(role, *, if_public=None, about_dataset=True):
    private, public = (set(ROLES[ROLES.index(lowest) :]) for lowest in (role, if_public or role))
    return SimpleNamespace(allowed={False: private, True: public}, about_dataset=about_dataset)


ANYONE = at_least("visitor", about_dataset=False)
USER = at_least("outsider", about_dataset=False)
ADMINISTRATOR = at_least("administrator", about_dataset=False)
VIEWER = at_least("viewer", if_public="visitor")
SIGNED_IN_VIEWER = at_least("viewer", if_public="outsider")
EDITOR = at_least("editor")
OWNER = at_least("owner")
# The walk's job was started by the viewer, and the token is the owner's.
JOB_WATCHER = at_least("viewer")
TOKEN_HOLDER = SimpleNamespace(allowed={False: {"owner"}, True: {"owner"}}, about_dataset=False)
NOBODY = {}


def form(rule):
    return {"GET": rule, "POST": rule}


def admin_pages(model, *, change, add=None, delete=None, listing=None, history=None):
    pages = {"": listing, "add/": add, "<>/change/": change, "<>/delete/": delete, "<>/history/": history}
    rules = {f"admin/{model}/{page}": form(rule) if rule else NOBODY for page, rule in pages.items()}
    return rules | {f"admin/{model}/<>/": form(USER)}


RULES = {
    "": {"GET": ANYONE},
    "health/": {"GET": ANYONE},
    "new/": form(USER),
    "accounts/": {"GET": USER},
    "accounts/login/": form(ANYONE),
    "accounts/logout/": {"POST": ANYONE},
    "accounts/password/": {"POST": USER},
    "accounts/tokens/": {"POST": USER},
    "accounts/tokens/<>/revoke/": {"POST": TOKEN_HOLDER},
    "invitations/": form(ADMINISTRATOR),
    "invitations/<>/withdraw/": {"POST": ADMINISTRATOR},
    "join/<>/": form(ANYONE),
    "jobs/<>/": {"GET": JOB_WATCHER},
    "jobs/<>/cancel/": {"POST": JOB_WATCHER},
    "jobs/<>/download/": {"GET": JOB_WATCHER},
    "import/": form(USER),
    "import/<>/": form(USER),
    "datasets/<>/": form(VIEWER),
    "datasets/<>/classify-file/": form(SIGNED_IN_VIEWER),
    "datasets/<>/export/": {"GET": VIEWER},
    "datasets/<>/import/": form(EDITOR),
    "datasets/<>/import/<>/": form(EDITOR),
    "datasets/<>/api/": {"GET": VIEWER},
    "datasets/<>/copy/": form(SIGNED_IN_VIEWER),
    "datasets/<>/example/": {"POST": VIEWER},
    "datasets/<>/history/": {"GET": EDITOR},
    "datasets/<>/jobs/": {"GET": SIGNED_IN_VIEWER},
    "datasets/<>/overview/": {"GET": VIEWER},
    "datasets/<>/paste/": {"POST": VIEWER},
    "datasets/<>/plot/": {"POST": VIEWER},
    "datasets/<>/quality/": {"GET": VIEWER},
    "datasets/<>/quality/evaluate/": {"POST": SIGNED_IN_VIEWER},
    "datasets/<>/quality/samples/": {"GET": VIEWER},
    "datasets/<>/quality/scores/": {"POST": EDITOR},
    "datasets/<>/quality/split/": {"POST": EDITOR},
    "datasets/<>/quality/tune/": {"POST": EDITOR},
    "datasets/<>/quality/undo/": {"POST": EDITOR},
    "datasets/<>/review/": form(EDITOR),
    "datasets/<>/samples/": {"GET": VIEWER},
    "datasets/<>/save/": {"POST": EDITOR},
    "datasets/<>/share/": form(OWNER),
    "datasets/<>/share/<>/remove/": {"POST": OWNER},
    "datasets/<>/share/delete/": {"POST": OWNER},
    "datasets/<>/share/owner/": {"POST": OWNER},
    "datasets/<>/share/publish/": {"POST": OWNER},
    "datasets/<>/undo/": {"POST": EDITOR},
    "api/v1/": NOBODY,
    "api/v1/docs/": {"GET": ANYONE},
    "api/v1/schema/": {"GET": ANYONE},
    "api/v1/jobs/<>/": {"GET": JOB_WATCHER},
    "api/v1/jobs/<>/cancel/": {"POST": JOB_WATCHER},
    "api/v1/jobs/<>/download/": {"GET": JOB_WATCHER},
    "api/v1/imports/": {"POST": USER},
    "api/v1/datasets/<>/classify-file/": {"POST": SIGNED_IN_VIEWER},
    "api/v1/datasets/<>/export/": {"GET": VIEWER},
    "api/v1/datasets/": {"GET": ANYONE, "POST": USER},
    "api/v1/datasets/<>/": {"GET": VIEWER, "PATCH": EDITOR, "DELETE": OWNER},
    "api/v1/datasets/<>/classify/": {"POST": VIEWER},
    "api/v1/datasets/<>/classify-batch/": {"POST": VIEWER},
    "api/v1/datasets/<>/copy/": {"POST": SIGNED_IN_VIEWER},
    "api/v1/datasets/<>/doubts/": {"GET": EDITOR},
    "api/v1/datasets/<>/doubts/<>/keep/": {"POST": EDITOR, "DELETE": EDITOR},
    "api/v1/datasets/<>/evaluate/": {"POST": SIGNED_IN_VIEWER},
    "api/v1/datasets/<>/history/": {"GET": EDITOR},
    "api/v1/datasets/<>/quality/": {"GET": VIEWER},
    "api/v1/datasets/<>/quality/samples/": {"GET": VIEWER},
    "api/v1/datasets/<>/samples/": {"GET": VIEWER, "POST": EDITOR},
    "api/v1/datasets/<>/samples/<>/": {"GET": VIEWER, "PATCH": EDITOR, "DELETE": EDITOR},
    "api/v1/datasets/<>/scores/": {"GET": VIEWER, "PATCH": EDITOR},
    "api/v1/datasets/<>/split/": {"GET": VIEWER, "PATCH": EDITOR},
    "api/v1/datasets/<>/tune/": {"POST": EDITOR},
    "api/v1/datasets/<>/redo/": {"POST": EDITOR},
    "api/v1/datasets/<>/undo/": {"POST": EDITOR},
    "admin/": form(USER),
    "admin/<>": NOBODY,
    "admin/<>/": form(USER),
    "admin/autocomplete/": NOBODY,
    "admin/jsi18n/": {"GET": USER},
    "admin/login/": NOBODY,
    "admin/logout/": {"POST": ANYONE},
    "admin/password_change/": form(USER),
    "admin/password_change/done/": {"GET": USER},
    "admin/auth/user/<>/password/": form(ADMINISTRATOR),
    **admin_pages(
        "auth/user", **dict.fromkeys(("listing", "add", "change", "delete", "history"), ADMINISTRATOR)
    ),
    **admin_pages("classifier/dataset", listing=USER, add=USER, change=EDITOR, delete=OWNER, history=EDITOR),
    **admin_pages(
        "classifier/sample", **dict.fromkeys(("listing", "add", "change", "delete", "history"), EDITOR)
    ),
    **admin_pages("classifier/label", listing=EDITOR, change=EDITOR, history=EDITOR),
}


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"\(\?P<.*?\)|<.*?>", "<>", str(each.pattern)).strip("^$")
        yield from routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]


def test_every_url_has_a_rule_and_every_rule_a_url():
    assert set(routes()) == set(RULES)


@pytest.fixture
def world(make_dataset, owner, editor, viewer, outsider, admin_user, api, settings):
    rows = [(n, f"{MARK} {n % 2}", f"{MARK} {n < 6}") for n in range(12)]
    features = {f"{MARK} x": "numeric", f"{MARK} y": "nominal"}
    dataset = make_dataset(features, rows, name=f"The {MARK}", slug="table")
    api(owner).post("/api/v1/datasets/table/evaluate/")
    items = f"{MARK} x,{MARK} y\n1,a\n"
    classified = send_file(api(viewer), "datasets/table/classify-file/", items)["id"]
    draft = make_draft(user=owner, upload=upload("x,kind\n1,a\n"), name="table.csv")
    # Drafts are private, so each user gets one at the same address.
    for user in (outsider, viewer, editor, admin_user):
        shutil.copytree(draft.folder, draft.folder.with_name(f"{user.pk}-{draft.token}"))
    settings.RUN_JOBS_INLINE = False
    job = Job.objects.create(kind="copy", user=viewer, dataset=dataset)
    users = dict(zip(ROLES, (None, outsider, viewer, editor, owner, admin_user), strict=True))
    tokens = {role: user and create_token(user=user, name="walk") for role, user in users.items()}
    # A token notes its use every few minutes, which is no write by the route.
    Token.objects.update(last_used=timezone.now() + timedelta(days=1))
    secret = invitations.invite(user=OPERATOR, name="walk", uses=9, days=1)
    sample = dataset.samples.first().pk
    # What stands for <> after each word of a route.
    parts = {
        "admin": "classifier",
        "dataset": dataset.pk,
        "datasets": dataset.slug,
        "doubts": sample,
        "download": classified,
        "import": draft.token,
        "invitations": Invitation.objects.get().pk,
        "jobs": job.pk,
        "join": secret,
        "label": dataset.labels.first().pk,
        "sample": sample,
        "samples": sample,
        "share": dataset.memberships.first().pk,
        "tokens": owner.tokens.first().pk,
        "user": viewer.pk,
    }
    return SimpleNamespace(users=users, tokens=tokens, parts=parts)


def address(route, parts):
    route = route.replace("<>/download", f"{parts['download']}/download")
    path = re.sub(r"(\w+)/<>", lambda found: f"{found[1]}/{parts[found[1]]}", route)
    path = "admin/nothing/" if route == "admin/<>" else path
    return f"/{path}" + "?dataset=table" * bool(re.match("admin/classifier/(sample|label)/(add/)?$", route))


def send(client, method, url):
    """The reply, its text, and the statements that changed anything but a session; all undone after."""
    body = {"data": orjson.dumps({}), "content_type": "application/json"} if url.startswith("/api/") else {}
    writes = []

    def note_writes(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        verb = sql.split()[0]
        if verb == "INSERT" or (verb in ("UPDATE", "DELETE") and context["cursor"].rowcount):
            writes.append(sql)
        return result

    with transaction.atomic(), connection.execute_wrapper(note_writes):
        cookies = client.cookies.output(header="")
        reply = client.generic(method, url, **body)
        text = reply.getvalue().decode(errors="replace")
        client.cookies.clear()
        client.cookies.load(cookies)
        transaction.set_rollback(True)
    return reply, text, [sql for sql in writes if "django_session" not in sql]


def faults(reply, text, writes, *, rule, role, public):
    status = reply.status_code
    to_sign_in = status == 401 or "/login/" in reply.get("Location", "")
    refused = to_sign_in or status in (403, 404, 405)
    sees_dataset = role in VIEWER.allowed[public]
    if status >= 500:
        yield "failed"
    if not sees_dataset and MARK in text + reply.get("Location", ""):
        yield "leaked"
    if rule is None:
        if writes:
            yield "wrote by a method that has no rule"
    elif role in rule.allowed[public]:
        if refused:
            yield "was refused"
    elif not refused or writes:
        yield "was let in"
    elif rule.about_dataset and not sees_dataset and status != 404 and not to_sign_in:
        yield "learnt that the dataset exists"


@pytest.mark.parametrize("public", [False, True], ids=["private", "public"])
@pytest.mark.parametrize("role", ROLES)
def test_who_may_use_each_url(world, role, public):
    Dataset.objects.update(public=public)
    browser = script = Client()
    if world.users[role]:
        browser.force_login(world.users[role])
        script = Client(headers={"Authorization": f"Bearer {world.tokens[role]}"})
    found = []
    for route, rules in RULES.items():
        url = address(route, world.parts)
        client, more = (script, ["PATCH", "DELETE"]) if route.startswith("api/") else (browser, [])
        for method in ("GET", "POST", *more):
            reply, text, writes = send(client, method, url)
            wrong = list(faults(reply, text, writes, rule=rules.get(method), role=role, public=public))
            if not rules and reply.status_code < 300:
                wrong.append("was let in")
            found += [f"{method} {url}: {reply.status_code}, {fault}" for fault in wrong]
    assert not found, "\n".join(found)
