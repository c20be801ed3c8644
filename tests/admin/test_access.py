"""Each user finds only the datasets they edit, by every route."""

import pytest
from django.contrib.contenttypes.models import ContentType
from django.urls import reverse

from classifier.models import Dataset, Membership
from classifier.services.store.curation import delete_samples
from classifier.services.store.datasets import create_dataset, delete_dataset, update_dataset
from classifier.services.store.samples import add_samples
from tests.admin.pages import fresh, stored, url

LISTS = ["dataset_changelist", "sample_changelist", "label_changelist", "sample_add"]


def addresses(dataset):
    sample, label = dataset.samples.first().pk, dataset.labels.first().pk
    return [
        *(url(f"dataset_{page}", dataset.pk) for page in ("change", "history", "delete")),
        *(url(f"sample_{page}", sample) for page in ("change", "history", "delete")),
        *(url(f"label_{page}", label) for page in ("change", "history")),
        *(url(page, dataset=dataset.slug) for page in LISTS[1:]),
    ]


def autocomplete(client, model, field):
    query = {"app_label": "classifier", "model_name": model, "field_name": field}
    return client.get(reverse("admin:autocomplete"), query)


def own_dataset(user):
    dataset = create_dataset(user=user, data={"name": "Own", "features": [{"name": "n"}]})
    add_samples(user=user, dataset=dataset, samples=[{"label": "mine", "values": [1]}])
    return dataset


@pytest.mark.parametrize("method", ["get", "post"])
@pytest.mark.parametrize(
    ("who", "public", "status"),
    [("viewer", False, 403), ("outsider", False, 404), ("outsider", True, 403), (None, True, 302)],
)
def test_only_editors_reach_a_dataset(request, client_of, fruit, owner, method, who, public, status):
    update_dataset(user=owner, dataset=fruit, data={"public": public})
    client = client_of(who and request.getfixturevalue(who))
    data = {"post": "yes", "label": "x", "name": "x"} if method == "post" else None
    for address in addresses(fruit):
        assert getattr(client, method)(address, data).status_code == status, address
    assert fresh(fruit).revision == fruit.revision


@pytest.mark.parametrize("who", ["editor", "owner", "admin_user"])
def test_editors_reach_every_page(request, client_of, fruit, who):
    client = client_of(request.getfixturevalue(who))
    for address in addresses(fruit):
        barred = who == "editor" and address == url("dataset_delete", fruit.pk)
        assert client.get(address, follow=True).status_code == (403 if barred else 200), address


@pytest.mark.parametrize("who", ["viewer", "outsider"])
@pytest.mark.parametrize("has_own", [True, False])
def test_lists_name_no_one_elses_data(request, client_of, fruit, who, has_own):
    user = request.getfixturevalue(who)
    user.is_staff = True
    user.save()
    if has_own:
        own_dataset(user), own_dataset(user)
    client = client_of(user)
    pages = [client.get(address) for address in (reverse("admin:index"), *map(url, LISTS))]
    pages += [autocomplete(client, "sample", field) for field in ("dataset", "label")]
    for page in pages:
        text = page.content.decode().lower()
        assert page.status_code == 200
        assert "fruit" not in text and "banana" not in text
        assert ("own<" in text or "mine" in text or '"own"' in text) == has_own
    assert autocomplete(client, "dataset", "owner").status_code == 403


def test_a_private_row_looks_like_a_missing_one(client_of, fruit, outsider):
    client = client_of(outsider)
    ids = (stored(fruit)[0]["id"], 10**9, 10**30, "x", "²")
    refusals = [client.get(url("sample_change", each)).context["refusal"] for each in ids]
    assert len({(refusal.status, refusal.message) for refusal in refusals}) == 1
    shortcut = f"/admin/r/{ContentType.objects.get_for_model(Dataset).pk}/{fruit.pk}/"
    assert client.get(shortcut).status_code == 404


@pytest.mark.parametrize("own_datasets", [0, 1, 2])
def test_a_bulk_action_passes_over_other_datasets(client_of, fruit, viewer, own_datasets):
    for _ in range(own_datasets):
        own_dataset(viewer)
    ids = [sample["id"] for sample in stored(fruit)]
    for confirmed in ({}, {"post": "yes"}):
        data = {"action": "delete_selected", "_selected_action": ids, **confirmed}
        page = client_of(viewer).post(url("sample_changelist"), data, follow=True)
        assert f"Sample {ids[0]}" not in page.content.decode()
    assert fresh(fruit).sample_count == 4


def test_recent_changes_go_with_the_role(visit, fruit, editor):
    own_dataset(editor)
    visit(url("label_changelist")).follow("apple").submit(label="pome")
    assert "Renamed the label “apple”" in visit(reverse("admin:index")).text
    Membership.objects.filter(user=editor).delete()
    assert "apple" not in visit(reverse("admin:index")).text


def test_what_is_deleted_is_gone(client_of, fruit, owner):
    client, everything, sample = client_of(owner), addresses(fruit), stored(fruit)[3]["id"]
    delete_samples(user=owner, dataset=fruit, selection=[sample])
    assert client.get(url("sample_change", sample)).status_code == 404
    delete_dataset(user=owner, dataset=fruit)
    assert {client.get(address).status_code for address in everything} == {404}


def test_signing_in_is_the_sites_and_comes_back(client, editor, fruit):
    editor.set_password("a long password")
    editor.save()
    address = url("sample_changelist", dataset="fruit")
    sign_in, _ = client.get(address, follow=True).redirect_chain[-1]
    assert sign_in.startswith(reverse("login"))
    assert client.post(sign_in, {"username": "editor", "password": "a long password"}).url == address


def test_users_text_stays_text(visit, make_dataset, owner):
    markup = "<img src=x onerror=alert(1)>"
    dataset = make_dataset({markup: "nominal"}, [(markup, markup)], name=markup)
    add_samples(
        user=owner,
        dataset=dataset,
        samples=[{"label": "b", "values": {}, "name": markup, "extra": {markup: markup}}],
    )
    own_dataset(owner)
    pages = [visit(address, owner) for address in addresses(dataset) if "history" not in address]
    pages += [visit(address, owner) for address in (reverse("admin:index"), *map(url, LISTS))]
    pages.append(asking := visit(url("sample_changelist", dataset=dataset.slug), owner).act("relabel"))
    pages.append(asking.submit(label=markup + "!"))
    for page in pages:
        assert markup in page.text
        assert not page.html.select("img[onerror], script:not([src])")
