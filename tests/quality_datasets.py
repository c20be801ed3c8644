"""Datasets for the tests of tuning, evaluation and doubts through each door."""

from datetime import date, timedelta

import numpy as np

from classifier.services.quality.evaluation import evaluate_dataset
from tests.knn.quality.tables import blobs, drowned

MARKUP = "<img src=x onerror=alert(1)>"


def _make(make_dataset, values, labels, texts, names=None, **fields):
    names = names or [f"f{column}" for column in range(values.shape[1])]
    rows = [(*row, texts[label]) for row, label in zip(values.tolist(), labels, strict=True)]
    return make_dataset(dict.fromkeys(names, "numeric"), rows, **fields)


def noisy(make_dataset, **fields):
    """Only f0 and f1 matter, of eight features."""
    return _make(make_dataset, *drowned(300, noise=6), ["odd", "even"], **fields)


def lopsided(make_dataset):
    return _make(make_dataset, *blobs([280, 20], apart=1), ["well", "ill"])


def mislabelled(make_dataset, texts=("left", "right"), names=None):
    """Evaluated. The first three samples lie among the first label's but have the second."""
    values, labels = blobs([40, 40], apart=20, width=2)
    values[:, 1] = values[:, 0] + values[:, 1]
    labels[:3] = 1
    dataset = _make(make_dataset, values, labels, texts, names, settings={"k": 9})
    evaluate_dataset(dataset, lambda share: None)
    return dataset, list(dataset.samples.order_by("pk").values_list("pk", flat=True)[:3])


def houses(make_dataset, count=200, slips=0):
    """The price goes by area and district, give or take 3%. The first `slips` prices lack a zero."""
    random = np.random.default_rng(0)
    areas, districts = random.uniform(40, 200, count).round(), random.integers(3, size=count)
    prices = (areas * 1000 * (2 + districts) * random.normal(1, 0.03, count)).round(-2)
    prices[:slips] /= 10
    columns = areas.tolist(), [f"district {each}" for each in districts], random.random(count).tolist()
    features = {"area": "numeric", "district": "nominal", "noise": "numeric"}
    rows = list(zip(*columns, prices.tolist(), strict=True))
    return make_dataset(features, rows, label_kind="number", label_name="price")


def bookings(make_dataset, label_of, count=400, **fields):
    """Two years of days in no order, and a number that tells nothing. `label_of` takes a day."""
    random = np.random.default_rng(0)
    days = [date(2023, 1, 1) + timedelta(days=each) for each in random.integers(730, size=count).tolist()]
    rows = [(day.isoformat(), random.random(), label_of(day)) for day in days]
    return make_dataset({"arrival": "date", "noise": "numeric"}, rows, **fields)


def tickets(make_dataset, topics=3, each=30, **fields):
    """Each text has two words of its topic among five others, and a vector that points its topic's way."""
    random = np.random.default_rng(0)

    def words(count):
        return ["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 6)) for _ in range(count)]

    common, rows = words(60), []
    for topic in range(topics):
        own, direction = words(4), random.normal(size=6)
        for _ in range(each):
            text = " ".join([*random.choice(own, 2), *random.choice(common, 5), MARKUP])
            vector = (7 * direction + random.normal(size=6)).round(2).tolist()
            rows.append((text, vector, random.random(), f"topic {topic}"))
    rows = [rows[at] for at in random.permutation(len(rows))]
    return make_dataset({"message": "text", "embedding": "vector", "noise": "numeric"}, rows, **fields)


def slanted(make_dataset):
    """The label goes by a small difference between two features, which only a score can measure."""
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 1)) * 30 + random.normal(size=(200, 2))
    return _make(make_dataset, values, (values[:, 0] > values[:, 1]) * 1, ["below", "above"])
