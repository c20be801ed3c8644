"""One table gives one tuning, whatever ids and codes it is held under."""

import numpy as np
import pytest

from classifier.kinds import KINDS
from classifier.kinds.layout import Layout
from classifier.knn.quality.assessment import assess
from classifier.knn.quality.choice import choose_tuning, untuned_weights
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.split_finding import SplitFinder
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

LAYOUT = Layout([KINDS[kind]({}) for kind in ("numeric", "numeric", "numeric", "nominal")])
ROWS = 360


def outcome(values, labels, ids, rank):
    """All that answers take from tuning and evaluating, with labels by their rank."""

    def data_of(columns):
        types = np.pad(LAYOUT.types, (0, columns.shape[1] - LAYOUT.width))
        return Labelled(Samples.from_arrays(columns, labels, ids, types), LAYOUT, rank)

    data, usable = data_of(values), np.ones(LAYOUT.width, np.bool_)
    split = SplitFinder(data, usable, list("abcd")).find().split
    tuned = choose_tuning(data, TunedSettings(Settings(), untuned_weights(LAYOUT)), usable, split).result
    scored = tuned.scores.extend(values)
    trust = assess(data_of(scored), tuned.settings, tuned.weights, tuned.scores, split, tuned).trust
    supports = [trust.default, *(least for _, least in sorted(trust.relabelled(rank.item).by_label))]
    numbers = [*tuned.scores.extend_weights(tuned.weights), *scored[:, LAYOUT.width :].ravel(), *supports]
    return split.kind, tuned.settings, numbers


@pytest.mark.parametrize(
    ("label_count", "repeats", "kind"), [(2, 1, "rows"), (12, 1, "rows"), (2, 4, "groups")]
)
def test_ids_and_codes_play_no_part(label_count, repeats, kind):
    random = np.random.default_rng(label_count)
    count = ROWS // repeats
    codes = random.permutation(count) % 60  # equally common, and more than have an amount in a score
    numbers = random.normal(size=(count, 1)) * 10 + random.normal(size=(count, 3))
    order = (numbers[:, 0] - numbers[:, 1] + codes % 2).argsort().argsort()
    values, labels = (
        each.repeat(repeats, axis=0)
        for each in (np.column_stack([numbers, codes]), order * label_count // count)
    )
    values[:, :3] += random.normal(0, 0.001, (ROWS, 3))
    plain = outcome(values, labels, np.arange(ROWS), np.arange(label_count))

    recoded, relabelled = values.copy(), np.arange(label_count)[::-1]
    recoded[:, 3] = random.permutation(90)[values[:, 3].astype(int)]
    ids = 1000 + random.integers(1, 9, ROWS).cumsum()
    other = outcome(recoded, relabelled[labels], ids, relabelled.argsort())
    assert plain[0] == kind and other[:2] == plain[:2]
    assert other[2] == pytest.approx(plain[2], abs=1e-5)
