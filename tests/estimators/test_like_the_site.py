"""A table gives the same answers fitted by the classes, imported by the site, and exported and loaded."""

import io
import json
import pickle

import msgspec
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from classifier.errors import BadInput
from classifier.knn import KNNClassifier, KNNRegressor
from tests.estimators.tables import KINDS, WORDS, bands, homes
from tests.tables.doors import fetch, import_file

pytestmark = pytest.mark.filterwarnings("ignore:Not measured")
ITEMS = homes(25, seed=1)[0].assign(area=lambda table: table["area"].mask(table.index == 0, 9000.0))
FILTERS = {"where": {"sold": {"min": "2023-01-01"}, "rooms": [2, 3, 4]}, "same": ["district"]}


class Site:
    """One dataset, through the API."""

    def __init__(self, client, slug, folder):
        self.client, self.url, self.folder = client, f"/api/v1/datasets/{slug}/", folder

    @classmethod
    def importing(cls, client, folder, table, labels, **options):
        table.assign(**{labels.name: labels}).to_parquet(content := io.BytesIO(), index=False)
        return cls(
            client, import_file(client, content.getvalue(), label=labels.name, **options)["dataset"], folder
        )

    def get(self, path=""):
        return self.client.get(self.url + path).json()

    def answers(self, table, **options):
        items = json.loads(table.to_json(orient="records", date_format="iso"))
        reply = self.client.post(f"{self.url}classify-batch/", {"items": items, "explain": True, **options})
        assert reply.status_code == 200, reply.content
        rows = {each["id"]: row for row, each in enumerate(self.get("samples/?page_size=1000")["results"])}
        return comparable(reply.json()["results"], rows.get)

    def export(self):
        (path := self.folder / "export.parquet").write_bytes(
            fetch(self.client, f"{self.url}export/?type=parquet")
        )
        return path


def comparable(answers, row_of=int):
    """A sample's id is its row, there is no revision, and sums may differ in their last digits."""
    answers = json.loads(
        msgspec.json.encode(answers), parse_float=lambda text: pytest.approx(float(text), 1e-9)
    )
    for answer in answers:
        del answer["revision"]
        for neighbour in answer["neighbours"]:
            neighbour["id"] = row_of(neighbour["id"])
    return answers


def explained(model, items, **options):
    answers = json.loads(msgspec.json.encode(model.explain(items, **options)))
    return [{key: value for key, value in answer.items() if key != "revision"} for answer in answers]


@pytest.mark.parametrize("tune", [False, True], ids=["untuned", "tuned"])
@pytest.mark.parametrize("kind", [KNNClassifier, KNNRegressor])
def test_every_kind_of_feature(api, owner, tmp_path, kind, tune):
    table, prices = homes(300)
    labels = prices if kind is KNNRegressor else bands(prices)
    # Parquet does not record that a column of numbers was one of categories.
    site = Site.importing(api(owner), tmp_path, table, labels, tune=tune, nominal="district")
    site.client.post(f"{site.url}evaluate/")
    fitted, loaded = kind(tune=tune).fit(table, labels), kind.load(site.export())
    dataset, answers, filtered = site.get(), site.answers(ITEMS), site.answers(ITEMS, **FILTERS)

    assert fitted.kinds_ == KINDS
    assert not tune or all(fitted.weights_[name] > 0 for name in ("area", "type", "sold", "advert", "photo"))
    assert any(answer["notes"] for answer in answers)
    for model in (fitted, loaded, pickle.loads(pickle.dumps(fitted))):
        assert model.weights_ == {each["name"]: each["weight"] for each in dataset["features"]}
        assert explained(model, ITEMS) == answers
        assert explained(model, ITEMS, **FILTERS) == filtered
        key = "value" if kind is KNNRegressor else "label"
        assert model.predict(ITEMS).tolist() == [each[key] for each in answers]
        assert model.predict(ITEMS, **FILTERS).tolist() == [each[key] for each in filtered]
        if kind is KNNRegressor:
            assert model.predict_interval(ITEMS).tolist() == [each["interval"] for each in answers]
        else:
            assert model.predict_plausible(ITEMS) == [each["plausible_labels"] for each in answers]
            assert None not in model.predict_plausible(ITEMS)


@pytest.mark.parametrize("tune", [False, True], ids=["untuned", "tuned"])
def test_texts_alone(api, owner, tmp_path, tune):
    table, items = (each[["advert"]].dropna() for each in (homes(120)[0], ITEMS))
    labels = (
        table["advert"]
        .str.split()
        .str[0]
        .isin(WORDS[True])
        .map({True: "good", False: "poor"})
        .rename("state")
    )
    site = Site.importing(api(owner), tmp_path, table, labels, tune=tune)
    site.client.post(f"{site.url}evaluate/")

    for model in (KNNClassifier(tune=tune).fit(table, labels), KNNClassifier.load(site.export())):
        assert explained(model, items) == site.answers(items)


def visits(count=60, times=5):
    """Each patient's rows are alike, and say little about other patients'."""
    random = np.random.default_rng(0)
    own, patient = random.normal(size=(count, 3)), random.permutation(np.repeat(np.arange(count), times))
    table = pd.DataFrame(
        (own[patient] + random.normal(0, 0.05, (len(patient), 3))).round(3), columns=list("abc")
    )
    table["patient id"] = [f"P{number}" for number in patient]
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(len(patient)), "D")
    ill = own[:, 0] + random.normal(size=count) > 0
    return table, pd.Series(np.where(ill[patient], "ill", "well"), name="state")


@pytest.mark.parametrize(
    ("options", "given", "split"),
    [
        ({}, lambda table: {}, "groups"),
        ({"group": "patient id"}, lambda table: {"groups": "patient id"}, "groups"),
        ({"group": "patient id"}, lambda table: {"groups": table["patient id"].tolist()}, "groups"),
        ({"time": "day"}, lambda table: {"time": "day"}, "time"),
        ({"time": "day"}, lambda table: {"time": table["day"].to_numpy()}, "time"),
    ],
    ids=["found", "group-named", "groups-given", "time-named", "times-given"],
)
def test_related_rows(api, owner, tmp_path, options, given, split):
    table, labels = visits()
    items = table[:20].assign(a=table["b"], b=table["a"])
    site = Site.importing(api(owner), tmp_path, table, labels, tune=True, **options)

    model = KNNClassifier(tune=True).fit(table, labels, **given(table))

    assert model.split_ == site.get("quality/")["evaluation"]["split"] == split
    assert explained(model, items) == site.answers(items)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": [1, 2] * 150}, "3 groups or more"),
        ({"groups": [1, 2, 3]}, "one value for each of the 300 rows"),
        ({"time": "date"}, "time: X has no column “date”"),
    ],
)
def test_bad_relations(given, message):
    with pytest.raises(BadInput, match=message):
        KNNClassifier(tune=True).fit(*visits(), **given)


def test_a_real_table_as_pandas_reads_it(api, owner, tmp_path, corpus):
    table = pd.read_csv(corpus / "accuracy" / "churn.csv")
    samples, items = table[:600], table[600:640]
    slug = import_file(api(owner), samples.to_csv(index=False), label="label", tune=True)["dataset"]

    model = KNNClassifier(tune=True).fit(samples.drop(columns="label"), samples["label"])

    assert explained(model, items) == Site(api(owner), slug, tmp_path).answers(items)


def test_an_export_keeps_what_edits_left(api, owner, make_dataset, tmp_path):
    rows = [(1, "hid", "Aa"), (2, "hId", "aa"), (3, "2", "Aa"), (4, None, "gone"), (5, "hid", "aa")]
    site = Site(api(owner), make_dataset({"size": "numeric"}).slug, tmp_path)
    features = [
        {"name": "size", "weight": 0.5},
        {"name": "gene", "kind": "nominal", "options": {"keep_case": True}},
    ]
    site.client.patch(site.url, {"features": features, "settings": {"k": 2, "vote": "distance"}})
    samples = [
        {"values": row, "label": label, "name": f"n{row[0]}", "key": f"k{row[0]}"} for *row, label in rows
    ]
    site.client.post(f"{site.url}samples/", samples)
    site.client.delete(f"{site.url}samples/{site.get('samples/')['results'][3]['id']}/")
    items = pd.DataFrame({"gene": ["hId", "HID", "2.0"], "size": [1, 2, None]})

    model = KNNClassifier.load(site.export())

    assert (model.k, model.classes_.tolist()) == (2, ["Aa", "aa"])
    assert explained(model, items) == site.answers(items)
    assert explained(model.set_params(k=1), items) == site.answers(items, k=1)


def described(change):
    def rewrite(table):
        description = json.loads(table.schema.metadata[b"knnsite"])
        change(description)
        return table.replace_schema_metadata({"knnsite": json.dumps(description)})

    return rewrite


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.replace_schema_metadata({}), "is no export"),
        (lambda table: table.replace_schema_metadata({"knnsite": pickle.dumps(print)}), "cannot be used"),
        (lambda table: table.drop_columns("colour"), "not those that were exported"),
        (lambda table: table[:0], "holds no samples"),
        (lambda table: table.set_column(0, "grams", [["a"] * 4]), "“grams” .* not a number"),
        (lambda table: table.set_column(2, "label", [["a", None, "b", "b"]]), "Row 1 .* label"),
        (described(lambda it: it.update(version=99)), "newer release"),
        (
            described(lambda it: it["dataset"]["features"][0].update(kind="os.system")),
            "not those of its features",
        ),
        (described(lambda it: it["dataset"]["settings"].update(metric="eval")), "metric must be"),
    ],
)
def test_a_changed_export_is_refused(api, owner, fruit, tmp_path, change, message):
    path = Site(api(owner), fruit.slug, tmp_path).export()
    table = pq.read_table(path).replace_schema_metadata(
        {"knnsite": pq.read_metadata(path).metadata[b"knnsite"]}
    )
    pq.write_table(change(table), path)

    with pytest.raises(BadInput, match=message):
        KNNClassifier.load(path)


def test_the_wrong_class_or_file_is_refused(api, owner, fruit, tmp_path):
    path = Site(api(owner), fruit.slug, tmp_path).export()

    with pytest.raises(BadInput, match=r"predicts a label: use KNNClassifier\.load"):
        KNNRegressor.load(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BadInput, match="cannot be read as Parquet"):
        KNNClassifier.load(path)
