import pytest

from classifier.models import Dataset, Role
from classifier.services.access import role_of
from classifier.services.store.history import undo

PAGE = "/datasets/fruit/share/"


@pytest.fixture(autouse=True)
def as_owner(client, owner, fruit):
    client.force_login(owner)


def test_several_get_a_role_in_one_change(client, fruit, viewer, outsider):
    for _ in range(2):
        client.post(PAGE, {"username": " Outsider,viewer editor", "role": Role.EDITOR})
    assert role_of(viewer, fruit) == role_of(outsider, fruit) == Role.EDITOR
    (change,) = fruit.changes.filter(revision__gt=fruit.revision)
    assert all(word in change.summary for word in ("editor role", "outsider", "viewer"))


@pytest.mark.parametrize(
    ("names", "role", "message"),
    [
        ("outsider nobody", 1, "no active user named"),
        ("outsider owner", 1, "owns this dataset"),
        ("outsider", 3, "valid choice"),
        (",", 1, "at least one"),
        ("a\0", 1, "Null"),
    ],
)
def test_one_mistake_shares_with_nobody(client, fruit, outsider, names, role, message):
    assert message in client.post(PAGE, {"username": names, "role": role}).text
    assert role_of(outsider, fruit) == Role.NONE


def test_undo_passes_over_sharing(client, fruit, editor, viewer, outsider):
    client.post(PAGE, {"username": "outsider", "role": Role.VIEWER})
    client.post(f"{PAGE}{fruit.memberships.get(user=viewer).pk}/remove/")
    assert "Stopped sharing" in fruit.changes.latest("revision").summary
    assert "4 samples" in undo(user=editor, dataset=fruit).summary
    assert (role_of(outsider, fruit), role_of(viewer, fruit)) == (Role.VIEWER, Role.NONE)


def test_another_datasets_member_cannot_be_removed_from_here(client, make_dataset):
    other = make_dataset({"x": "numeric"}, name="Other")
    client.post(f"{PAGE}{other.memberships.first().pk}/remove/")
    assert other.memberships.count() == 2


def test_the_owner_hands_over_and_stays_an_editor(client, fruit, owner, viewer):
    assert "no active user named" in client.post(f"{PAGE}owner/", {"owner-username": "nobody"}).text
    assert (
        "viewer now owns Fruit"
        in client.post(f"{PAGE}owner/", {"owner-username": "Viewer"}, follow=True).text
    )
    assert "4 samples" in undo(user=owner, dataset=fruit).summary
    assert (role_of(viewer, fruit), role_of(owner, fruit)) == (Role.OWNER, Role.EDITOR)
    assert not fruit.memberships.filter(user=viewer).exists()
    assert fruit.changes.filter(user=owner, summary="Handed the dataset to “viewer”").exists()
    assert client.post(f"{PAGE}owner/", {"owner-username": "owner"}).status_code == 403


def test_handing_over_to_the_owner_changes_nothing(client, fruit, owner):
    client.post(f"{PAGE}owner/", {"owner-username": "owner"})
    assert Dataset.objects.get().revision == fruit.revision
    assert not fruit.memberships.filter(user=owner).exists()


def test_publishing_and_taking_it_back(client, api):
    for public, status in (("true", 200), ("false", 404)):
        client.post(f"{PAGE}publish/", {"public": public})
        assert api().get("/api/v1/datasets/fruit/").status_code == status


def test_deleting_takes_the_slug_typed_out(client):
    assert "nothing was deleted" in client.post(f"{PAGE}delete/", {"confirmation": "yes"}).text
    assert Dataset.objects.exists()
    assert client.post(f"{PAGE}delete/", {"confirmation": "fruit"}).url == "/"
    assert not Dataset.objects.exists()
