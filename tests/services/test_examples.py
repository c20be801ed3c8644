"""A new site's examples answer sensibly as they come."""

import pytest

from classifier.models import Dataset
from classifier.services.installation.examples import load_examples


def test_the_examples(api):
    load_examples()
    load_examples()
    counts = dict(Dataset.objects.values_list("slug", "sample_count"))
    assert counts == {"movies": 6, "penguins": 344, "messages": 120, "penguin-mass": 342}

    def answer(slug, values):
        return api().post(f"/api/v1/datasets/{slug}/classify/", {"values": values}).json()

    assert answer("messages", ["My parcel has still not arrived"])["label"] == "delivery"
    assert answer("messages", ["I cannot remember my password"])["label"] == "account"
    gentoo = {"species": "Gentoo", "sex": "male", "flipper_length_mm": 222}
    assert answer("penguin-mass", gentoo)["value"] == pytest.approx(5500, rel=0.1)
