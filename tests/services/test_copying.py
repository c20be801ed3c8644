from classifier.models import Dataset
from tests.tables.doors import import_file, stored


def test_a_copy_matches_a_file_to_its_features_as_the_original_does(api, owner):
    client = api(owner)
    slug = import_file(client, "age,girth,mass,kind\n1.5,2.5,3.5,oak\n4.5,5.5,6.5,elm\n", label="kind")[
        "dataset"
    ]
    _, girth, _ = Dataset.objects.get().features.all()
    features = [{"id": girth.pk, "name": "width"}, {"name": "mass"}]
    assert client.patch(f"/api/v1/datasets/{slug}/", {"features": features}).status_code == 200
    copy = client.post(f"/api/v1/datasets/{slug}/copy/").json()["result"]["dataset"]

    for each in (slug, copy):
        import_file(client, "age,girth,mass,kind\n7.5,8.5,9.5,oak\n", dataset=each)
        assert stored(client, each)[-1]["values"] == {"width": 8.5, "mass": 9.5}
