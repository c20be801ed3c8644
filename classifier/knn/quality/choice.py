"""Tuning's final choice: what it found if that did better, and otherwise what was there."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classifier.kinds.layout import Layout
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.tuning import Progress, tune
from classifier.knn.scores import NO_SCORES
from classifier.knn.split import Split, first_of_group


class Choice(NamedTuple):
    found: TunedSettings  # the best that tuning found
    result: TunedSettings  # what the dataset is to have

    @property
    def applied(self) -> bool:
        return self.result is self.found


def untuned_weights(layout: Layout) -> np.ndarray:
    """[column]: 1 for the first part of each feature."""
    return (layout.parts == layout.parts[layout.starts][layout.places]) * 1.0


def choose_tuning(
    data: Labelled,
    present: TunedSettings,
    usable: np.ndarray,
    split: Split,
    *,
    use_scores: bool = True,
    earlier: TunedSettings | None = None,
    balanced: bool = False,
    progress: Progress = lambda share: None,
) -> Choice:
    """`earlier` is the tuning that the `present` settings, weights and scores came of, if any."""
    found = tune(
        data.samples,
        present.settings,
        present.weights,
        data.label_rank,
        scores=present.scores if use_scores else NO_SCORES,
        try_scores=use_scores,
        usable=usable,
        places=data.layout.parts,
        split=split,
        texts=data.texts,
        earlier=earlier,
        balanced=balanced,
        progress=progress,
    )
    weights = _as_stored(data.layout, found.weights) if found.by_fold else found.weights
    found = replace(found, weights=weights, scores=found.scores.on(weights > 0))
    if (comparison := found.comparison) is None:
        return Choice(found, found)
    better = comparison.gain > 1e-9 * abs(comparison.before)
    no_worse = comparison.gain >= -comparison.margin
    applied = better or (no_worse and _has_unseen_merit(data, found, present, split))
    return Choice(found, found if applied else present)


def _has_unseen_merit(data: Labelled, found: TunedSettings, present: TunedSettings, split: Split) -> bool:
    """Whether it serves items that the comparison has none of, and so need only be no worse.

    The steep vote lets a corrected text decide for its near copies. A heavy feature that names the groups
    decides for the groups that come back.
    """
    if found.settings.vote == "steep" != present.settings.vote:
        return True
    heaviest = int(found.weights.argmax())
    if split.groups is None or not data.layout.nominal[heaviest]:
        return False
    if np.count_nonzero(present.weights >= present.weights[heaviest]) == 1:
        return False
    named = first_of_group(data.columns(split.ids, [heaviest])[:, 0])
    return bool(np.mean(split.groups[named] == split.groups) > 0.9)


def _as_stored(layout: Layout, weights: np.ndarray) -> np.ndarray:
    """A part's weight is stored as a share of its feature's, and may come back different in its last bit."""
    feature_weights, options = layout.split_weights(weights)
    kinds = list(layout.kinds)
    for place in layout.converted:
        kinds[place] = type(kinds[place])(options[place], kinds[place].vocabulary)
    return Layout(kinds).weights(feature_weights)
