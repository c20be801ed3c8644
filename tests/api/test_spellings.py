"""Keeping case, and correcting spellings, through the API and files."""

import pytest

from classifier.models import Category, Dataset, Label
from tests.tables.doors import classify_file, fetch, import_file, stored

GENES = "x,gene,kind\n" + "".join(
    f"{row}.5,{gene},{kind}\n"
    for row, (gene, kind) in enumerate(
        [("AaBb", "hid"), ("aabb", "hId"), ("AABB", "hod"), ("aabb", "hId")] * 2
    )
)
COLOURS = "x,colour,kind\n1.5,rED,aPPLE\n2.5,rED,aPPLE\n3.5,blue,plum\n"


class Site:
    def __init__(self, client, content):
        self.client, self.report = client, import_file(client, content, label="kind")
        self.slug = self.report["dataset"]
        self.url = f"/api/v1/datasets/{self.slug}/"

    def send(self, method, path="", data=None):
        reply = getattr(self.client, method)(self.url + path, data)
        assert reply.status_code < 300, reply.content
        return reply.json() if reply.content else None

    def texts(self, slug=None):
        return [
            (list(each["values"].values())[1], each["label"])
            for each in stored(self.client, slug or self.slug)
        ]

    def ids(self):
        return [each["id"] for each in self.send("get", "samples/")["results"]]

    def add(self, value, label):
        added = self.send("post", "samples/", {"values": [9, value], "label": label})
        return list(added["values"].values())[1], added["label"]

    def keep_case(self, keep):
        features = self.send("get")["features"]
        features[1]["options"] = {"keep_case": keep}
        self.send("patch", data={"features": features, "label_keep_case": keep})

    def last_change(self):
        return Dataset.objects.get(slug=self.slug).changes.latest("revision").summary


@pytest.fixture
def genes(api, owner):
    return Site(api(owner), GENES)


@pytest.fixture
def colours(api, owner):
    return Site(api(owner), COLOURS)


def test_an_import_keeps_codes_apart_and_says_so(genes):
    described = genes.send("get")
    assert (described["label_keep_case"], described["features"][1]["options"]) == (True, {"keep_case": True})
    assert described["labels"] == {"hid": 2, "hId": 4, "hod": 2}
    assert any("Case was kept" in each and "“gene” and “kind”" in each for each in genes.report["messages"])


def test_every_door_keeps_case(genes):
    genes.send("patch", data={"settings": {"k": 1}})
    answer = genes.send("post", "classify/", {"values": [None, "AABB"]})
    unseen = genes.send("post", "classify/", {"values": [1, "aaBB"]})
    report, rows = classify_file(genes.client, genes.slug, "x,gene,kind\n,AaBb,hid\n,aabb,hid\n")
    import_file(genes.client, "x,gene,kind\n7,Aabb,Hid\n8,AABB,hId\n", dataset=genes.slug)

    assert answer["label"] == "hod"
    assert "unseen_value" in [note["code"] for note in unseen["notes"]]
    assert ([row["predicted label"] for row in rows], report["accuracy"]) == (["hid", "hId"], 0.5)
    assert genes.texts()[-2:] == [("Aabb", "Hid"), ("AABB", "hId")]
    assert genes.add("aaBB", "hOd") == ("aaBB", "hOd")
    assert len(genes.send("get", "samples/?label=hid")["results"]) == 2


def test_a_copy_keeps_case(genes):
    slug = genes.send("post", "copy/", {})["result"]["dataset"]
    added = genes.client.post(f"/api/v1/datasets/{slug}/samples/", {"values": [1, "aaBB"], "label": "HID"})
    assert added.status_code == 201
    assert genes.texts(slug) == [*genes.texts(), ("aaBB", "HID")]


def test_a_copy_keeps_apart_what_the_original_does(api, owner):
    site = Site(api(owner), "x,code,kind\n1.5,one,two\n2.5,three,four\n3.5,one,two\n")
    for model, renamed in ((Category, {"one": "true", "three": "1"}), (Label, {"two": "2.0", "four": "2"})):
        for old, new in renamed.items():
            model.objects.filter(text=old).update(text=new)
    Dataset.objects.update(stamp="written by 0.1.0", categories_stamp="written by 0.1.0")

    slug = site.send("post", "copy/", {})["result"]["dataset"]

    assert site.texts(slug) == [("true", "2.0"), ("1", "2"), ("true", "2.0")]


def test_ignoring_case_merges_into_the_commonest_and_can_be_undone(genes):
    before = genes.texts()
    genes.keep_case(False)

    assert set(genes.texts()) == {("aabb", "hId"), ("aabb", "hod")}
    assert "merged “AaBb” into “aabb” and “AABB” into “aabb”" in genes.last_change()
    assert "merged “hid” into “hId”" in genes.last_change()
    assert genes.send("get")["labels"] == {"hId": 6, "hod": 2}
    assert (
        genes.send("post", "classify/", {"values": [0.5, "AaBb"], "k": 1})["neighbours"][0]["distance"] == 0
    )
    assert genes.add("AaBb", "hid") == ("aabb", "hId")

    genes.send("post", "undo/", {})
    genes.send("post", "undo/", {})
    assert genes.texts() == before
    assert genes.add("AaBb", "hid") == ("AaBb", "hid")


def test_a_merge_past_the_bulk_limit_changes_nothing(genes, limit):
    before = genes.texts()
    limit(bulk_samples=1)
    assert genes.client.patch(genes.url, {"label_keep_case": False}).status_code == 413
    assert (genes.texts(), genes.send("get")["label_keep_case"]) == (before, True)


@pytest.mark.parametrize(
    "data",
    [
        {"label_keep_case": "yes"},
        {"features": [{"name": "x", "options": {"keep_case": True}}]},
        {"features": [{"name": "gene", "options": {"keep_case": 1}}]},
    ],
)
def test_a_bad_choice_is_refused(genes, data):
    assert genes.client.patch(genes.url, data).status_code == 400


def test_a_later_file_follows_the_choice_and_points_out_codes(colours):
    codes = GENES.replace("gene", "colour")
    report = import_file(colours.client, codes, dataset=colours.slug, mode="replace")
    assert set(colours.texts()) == {("AaBb", "hid"), ("AaBb", "hod")}
    assert any("Case seems to matter" in each for each in report["messages"])

    colours.keep_case(True)
    import_file(colours.client, codes, dataset=colours.slug, mode="replace")
    assert set(colours.texts()) == {("AaBb", "hid"), ("aabb", "hId"), ("AABB", "hod")}


def test_undoing_the_choice_to_keep_case_leaves_the_first_spelling(colours):
    colours.keep_case(True)
    assert colours.add("RED", "APPLE") == ("RED", "APPLE")
    colours.send("post", "undo/", {})
    colours.send("post", "undo/", {})
    assert colours.add("RED", "APPLE") == ("rED", "aPPLE")


def test_new_samples_take_the_stored_spelling(colours):
    assert colours.add("red", "apple") == ("rED", "aPPLE")
    import_file(colours.client, "x,colour,kind\n7,Red,Apple\n", dataset=colours.slug)
    colours.send("patch", f"samples/{colours.ids()[2]}/", {"values": {"colour": "RED"}, "label": "APPLE"})
    assert set(colours.texts()) == {("rED", "aPPLE")}


def by_patch(site):
    site.send("patch", f"samples/{site.ids()[0]}/", {"values": {"colour": "red"}, "label": "apple"})
    assert site.last_change() == "Respelled “aPPLE” as “apple” and “rED” as “red” in every sample"
    return 1


def by_adding_again(site):
    for sample_id in site.ids()[:2]:
        site.send("delete", f"samples/{sample_id}/")
    site.add("red", "apple")
    return 3


def by_importing_again(site):
    for sample_id in site.ids()[:2]:
        site.send("delete", f"samples/{sample_id}/")
    import_file(site.client, "x,colour,kind\n7,red,apple\n8,BLUE,PLUM\n", dataset=site.slug)
    return 3


def by_replacing(site):
    import_file(site.client, COLOURS.lower(), dataset=site.slug, mode="replace")
    return 1


@pytest.mark.parametrize("correct", [by_patch, by_adding_again, by_importing_again, by_replacing])
def test_a_spelling_can_be_corrected_and_that_undone(colours, correct):
    before = colours.texts()
    changes = correct(colours)

    assert set(colours.texts()) == {("red", "apple"), ("blue", "plum")}
    assert colours.send("post", "classify/", {"values": [None, "RED"], "k": 1})["label"] == "apple"
    for _ in range(changes):
        colours.send("post", "undo/", {})
    assert colours.texts() == before


@pytest.mark.parametrize(
    ("first", "later"), [(("1", "0"), ("TRUE", "false")), (("True", "False"), ("1", "0"))]
)
def test_truth_values_match_one_and_zero_at_every_door(api, owner, make_dataset, first, later):
    client, rows = api(owner), [(first[0], first[0]), (first[1], first[1])]
    slug = make_dataset({"ill": "nominal"}, rows, settings={"k": 1}).slug
    content = "ill,label\n" + "".join(f"{text},{text}\n" for text in later)

    answer = client.post(f"/api/v1/datasets/{slug}/classify/", {"values": [later[1]]}).json()
    report, _ = classify_file(client, slug, content)
    import_file(client, content, dataset=slug)
    client.post(
        f"/api/v1/datasets/{slug}/samples/", [{"values": [each], "label": each} for each in (True, 0)]
    )

    assert (answer["label"], answer["neighbours"][0]["distance"], report["accuracy"]) == (first[1], 0, 1)
    assert [(each["values"]["ill"], each["label"]) for each in stored(client, slug)] == rows * 3


def test_a_workbook_export_carries_a_choice_that_no_rule_would_make(colours):
    colours.keep_case(True)
    colours.add("Blue", "Plum")
    report = import_file(colours.client, fetch(colours.client, f"{colours.url}export/?type=xlsx"))
    assert colours.texts(report["dataset"]) == colours.texts()
    assert colours.texts()[-2:] == [("blue", "plum"), ("Blue", "Plum")]
