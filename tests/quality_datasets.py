"""Datasets for the tests of tuning, evaluation and doubts through each door."""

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
