"""Tables of pandas, polars and Arrow, and the cells that Python's own lists may hold."""

import datetime
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from classifier.errors import BadInput
from classifier.knn import KNNClassifier, KNNRegressor
from tests.estimators.tables import KINDS, bands, homes
from tests.server import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:Not measured")
TABLE, PRICES = homes(90)
BANDS, ITEMS = bands(PRICES), homes(12, seed=1)[0]


def arrow(table):
    return pa.Table.from_pandas(table, preserve_index=False)


def polars(table):
    """Its categories are always texts."""
    return pl.from_arrow(arrow(table)).with_columns(pl.col("district").cast(pl.String).cast(pl.Categorical))


def nullable(table):
    return table.convert_dtypes(dtype_backend="pyarrow")


def batch(table):
    return arrow(table).combine_chunks().to_batches()[0]


def records(table):
    return table.to_dict("records")


@pytest.fixture(scope="module")
def model():
    return KNNClassifier(weights={"advert": 1}).fit(TABLE, BANDS)


@pytest.mark.parametrize("form", [arrow, polars, nullable, batch])
def test_every_library_gives_the_same_kinds_and_distances(model, form):
    other = KNNClassifier(weights={"advert": 1}).fit(form(TABLE), BANDS)

    assert other.kinds_ == model.kinds_ == KINDS
    assert other.feature_names_in_.tolist() == list(TABLE.columns)
    assert np.array_equal(other.kneighbors(form(ITEMS)), model.kneighbors(ITEMS))


@pytest.mark.parametrize(
    "form",
    [
        polars,
        records,
        lambda table: table.to_dict("list"),
        lambda table: table.to_numpy(),
        lambda table: table.to_numpy().tolist(),
        lambda table: table.iloc[:, ::-1].drop(columns="listing id").assign(band="low"),
        lambda table: table.rename(columns=str.upper),
        lambda table: table.astype({"district": str, "garage": int, "sold": str, "rooms": float}),
    ],
)
def test_items_may_come_in_any_form_and_order(model, form):
    assert np.array_equal(model.kneighbors(form(ITEMS)), model.kneighbors(ITEMS))


def test_free_text_beside_other_features_counts_only_if_asked_for():
    assert KNNClassifier().fit(TABLE, BANDS).weights_["advert"] == 0
    assert KNNClassifier().fit(TABLE, BANDS).predict(ITEMS.drop(columns="advert")).shape == (12,)
    assert KNNClassifier(kinds={"advert": "text"}).fit(TABLE, BANDS).weights_["advert"] == 1
    assert KNNClassifier().fit(TABLE[["advert"]], BANDS).weights_ == {"advert": 1}


def test_columns_that_are_set_aside_are_named(recwarn):
    table = TABLE.assign(empty=None)
    KNNClassifier(kinds={"listing id": "extra", "empty": "extra"}).fit(table, BANDS)
    assert not recwarn

    with pytest.warns(UserWarning, match=r"“listing id” \(an id.* “empty” \(no values") as caught:
        KNNClassifier().fit(table, BANDS)
    assert caught[0].filename == __file__


def test_kinds_overrule_the_types():
    table = pd.DataFrame({"zip": [1000, 1001, 9000], "when": ["01/02/2024", "02/02/2024", "01/03/2024"]})
    kinds = {"zip": "nominal", "when": {"kind": "date", "order": "dmy"}}
    model = KNNClassifier(metric="manhattan", scaling="none", kinds=kinds).fit(table, list("abc"))

    distances, _ = model.kneighbors([{"zip": 1001, "when": datetime.date(2024, 2, 1)}])

    assert distances.tolist() == [[1, 1, 30]]


def test_one_column_of_dates_may_prove_the_order_of_another():
    table = pd.DataFrame({"sent": ["13/02/2024", "14/02/2024"], "paid": ["01/03/2024", "02/03/2024"]})
    model = KNNClassifier(scaling="none", weights={"sent": 0}).fit(table, ["a", "b"])

    assert model.kneighbors(table[:1])[0].tolist() == [[0, 1]]


def test_a_series_of_weights_goes_by_its_names():
    table = pd.DataFrame({"a": [0.5, 1.5], "b": [0.5, 2.5]})

    for weights in (pd.Series({"b": 3.0, "a": 2.0}), pd.Series([2.0, 3.0])):
        assert KNNClassifier(weights=weights).fit(table, ["x", "y"]).weights_ == {"a": 2, "b": 3}


def test_the_types_of_polars():
    table = pl.DataFrame(
        {
            "level": pl.Series(["low", "high"] * 3, dtype=pl.Enum(["low", "high"])),
            "photo": pl.Series(np.arange(12).reshape(6, 2)),
            "tags": [["a"], ["b", "c"]] * 3,
            "raw": [b"a", b"\xff"] * 3,
            "address": [{"town": "Ely"}] * 6,
        }
    )
    model = KNNClassifier(k=1).fit(table, list("abcdef"))

    assert list(model.kinds_.values()) == ["nominal", "vector", "extra", "nominal", "extra"]
    assert model.predict(table).tolist() == list("abcdef")


def test_an_untuned_table_of_numbers_is_read_as_its_array():
    table = TABLE[["area", "rooms", "garage"]].assign(id=range(90), written=TABLE["rooms"].astype(str))
    named, plain = (KNNClassifier().fit(each, BANDS) for each in (table, table.to_numpy(float)))

    assert set(named.kinds_.values()) == {"numeric"}
    assert np.array_equal(named.kneighbors(), plain.kneighbors())
    assert not hasattr(plain, "feature_names_in_")


@pytest.mark.parametrize(
    ("cells", "kind", "gap"),
    [
        ([Decimal("1.5"), Decimal("4.0")], "numeric", 2.5),
        (pd.to_timedelta(["1 min", "90 s"]), "numeric", 30),
        (np.array([1.5, 4], np.float16), "numeric", 2.5),
        (pd.arrays.SparseArray([0, 2.5]), "numeric", 2.5),
        (["1.5", "4"], "numeric", 2.5),
        (pd.to_datetime(["2024-01-01 12:00+00:00", "2024-01-03 00:00+00:00"]), "date", 1.5),
        ([datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 2, 12)], "date", 1.5),
        (["2024-01-01", "2024-01-31"], "date", 30),
        ([np.array([1, 0], np.float32), (0, 3)], "vector", 1),
        (pd.cut([1, 9], 2), "nominal", 1),
        (["red", 5], "nominal", 1),
    ],
)
def test_other_types_of_column(cells, kind, gap):
    table = pd.DataFrame({"colour": ["red", "red"], "it": cells})
    model = KNNClassifier(scaling="none").fit(table, ["a", "b"])

    assert model.kinds_["it"] == kind
    assert model.kneighbors(table[:1])[0].tolist() == [[0, pytest.approx(gap)]]


@pytest.mark.parametrize("cell", [True, np.True_, 2**60 + 1, "hId", datetime.date(2024, 1, 1)])
def test_a_nominal_cell_in_a_list_equals_the_one_that_was_fitted(cell):
    # With these, case is kept, and so `true` is not 1.
    cells = [cell, "hid", "hId", "hId", "hid"]
    model = KNNClassifier(nominal=[0]).fit([[each, 0.5] for each in cells], list("abcde"))

    assert model.kneighbors([[cell, 0.5]], 1)[0].tolist() == [[0]]


def test_labels_in_a_list_keep_their_types():
    model = KNNClassifier(k=1).fit([[0], [1], [2]], [True, 2, 3])

    assert model.predict([[0]])[0] is True


def test_a_masked_cell_is_blank():
    model = KNNClassifier(k=1, scaling="none").fit([[0, 0], [1, 100]], ["a", "b"])

    assert model.predict(np.ma.masked_equal([[0, 99]], 99)).tolist() == ["a"]


def test_numpy_values_serve_as_parameters():
    model = KNNClassifier(np.int8(1), np.str_("manhattan"), balanced=np.True_, tune=np.False_)

    assert model.fit([[0], [1]], ["a", "b"]).settings_.balanced is True


def test_a_few_fractions_may_be_labels():
    stars = np.arange(100) % 10 / 2

    assert len(KNNClassifier().fit(np.arange(100)[:, None], stars).classes_) == 10


@pytest.mark.parametrize(
    ("model", "table", "labels", "message"),
    [
        (KNNClassifier(), TABLE, PRICES / 7, "use KNNRegressor"),
        (KNNRegressor(), TABLE, BANDS, "Row 0 of y: “.*” is not a number"),
        (KNNRegressor(), TABLE, PRICES.mask(PRICES.index == 4), "Row 4 of y is blank"),
        (KNNRegressor(), scipy.sparse.eye_array(90), PRICES, r"X\.toarray\(\)"),
        (KNNRegressor(), polars(TABLE).lazy(), PRICES, "collect"),
        (KNNRegressor(), TABLE["advert"], PRICES, "for one column"),
        (KNNRegressor(), pl.Series(["a"] * 90), PRICES, "for one column"),
        (KNNRegressor(), {"area": 5}, PRICES, r"pass \[item\]"),
        (KNNRegressor(), TABLE[["listing id"]], PRICES, "No column of X is left"),
        (KNNRegressor(kinds={"Area": "text"}), TABLE, PRICES, "kinds: X has no column “Area”"),
        (KNNRegressor(kinds={"area": "prose"}), TABLE, PRICES, "“prose” is not one of"),
        (KNNRegressor(kinds={"sold": {"kind": "date", "order": 1}}), TABLE, PRICES, "do not suit"),
        (KNNRegressor(kinds={"type": "numeric"}), TABLE, PRICES, "Column “type” of X: .* is not a number"),
        (KNNRegressor(weights={"listing id": 2}), TABLE, PRICES, "“listing id” is not measured"),
        (KNNRegressor(metric="cosine"), TABLE, PRICES, "cosine needs every feature to be numeric"),
        (KNNRegressor(tune="yes"), TABLE, PRICES, "tune must be True or False"),
    ],
)
def test_bad_samples(model, table, labels, message):
    with pytest.raises(BadInput, match=message):
        model.fit(table, labels)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (ITEMS.rename(columns={"area": "aera"}), "X has no column for “area”"),
        (pd.concat([ITEMS, ITEMS[["area"]]], axis=1), "More than one column is called “area”"),
        (ITEMS.assign(photo=[[1, 2]] * 12), "Column “photo” of X: this vector has 2 numbers, but needs 4"),
        (ITEMS.assign(sold="soon"), "Column “sold” of X: .*row 0"),
        (ITEMS.assign(area=np.inf), "Column “area” of X: .*finite"),
        (ITEMS.assign(type=["x" * 201] * 12), "longer than"),
    ],
)
def test_bad_items(model, items, message):
    with pytest.raises(BadInput, match=message):
        model.predict(items)


def test_no_items(model):
    assert model.predict(ITEMS[:0]).shape == (0,)
    assert model.predict_proba(ITEMS[:0]).shape == (0, 3)
    assert model.explain(ITEMS[:0]) == model.predict_plausible(ITEMS[:0]) == []


def test_a_pickle_answers_the_same_without_django_pandas_or_scikit_learn(model, tmp_path):
    items = [{"area": 80, "rooms": 2, "type": "flat", "district": 10, "garage": True}]
    items[0] |= {"sold": "2023-05-01", "advert": "a sunny garden", "photo": [1, 0, 0, 1]}
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = f"""
import pickle, sys
class Lacking:
    def find_spec(self, name, *_):
        if name in ("django", "pandas", "polars", "sklearn", "scipy"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Lacking())
print(pickle.load(open(sys.argv[1], "rb")).explain({items}))
"""
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "model"], cwd=ROOT, capture_output=True, text=True
    )

    assert done.stdout.strip() == str(model.explain(items)), done.stderr
