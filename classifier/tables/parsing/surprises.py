"""What in a file is new to a dataset, or so extreme that it may be a slip."""

from collections.abc import Iterator

import numpy as np

from classifier.kinds.vocabulary import Vocabulary
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.samples import ParsedSamples
from classifier.tables.roles.matching import Destination, missing_features
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.wording import quoted
from classifier.values import counted, number_text, quote

# A value is extreme this many spans beyond the stored range, or beyond the middle nine tenths of its file.
STORED_SPANS = 5
OWN_SPANS = 100
MOST_EXTREMES = 10


def news(plan: ColumnPlan, samples: ParsedSamples, destination: Destination) -> Iterator[str]:
    missing = [destination.features[at].name for at in missing_features(plan, destination)]
    # A file without the label, or without any feature, adds no samples.
    if missing and plan.features and plan.only(ColumnRole.LABEL):
        yield f"The file has no column for {quoted(missing, 50)}: new samples are blank there."
    if destination.key_size and not plan.keys:
        yield "The file lacks the dataset's key, so none of its rows can update a sample."
    known = Vocabulary(destination.labels, keep_case=destination.label_keep_case)
    if destination.labels and (labels := known.add(samples.labels.texts)):
        yield f"New labels: {quoted(labels, 50)}."
    for at, texts in samples.categories.items():
        feature = destination.features[plan.choices[samples.sources[at]].feature or 0]
        known = Vocabulary(feature.texts, keep_case=feature.kind.vocabulary.keep_case)
        if feature.texts and (values := known.add(texts)):
            yield f"New values of {quote(feature.name)}: {quoted(values, 50)}."


def extremes(
    plan: ColumnPlan, samples: ParsedSamples, stored: tuple[np.ndarray, np.ndarray] | None
) -> list[str]:
    """In numeric features. `stored` has the lowest and highest stored value for each column."""
    values = samples.values
    low, high = _middle(values)
    reach = OWN_SPANS * (high - low)
    if stored:
        has_range = stored[1] > stored[0]
        low, high = np.where(has_range, stored[0], low), np.where(has_range, stored[1], high)
        reach = np.where(has_range, STORED_SPANS * (high - low), reach)
    reach[~(reach > 0)] = np.inf
    reach[np.array([plan.choices[each].role != ColumnRole.NUMERIC for each in samples.sources], bool)] = (
        np.inf
    )
    far = (values < low - reach) | (values > high + reach)
    sentences, columns = [], samples.sources
    for at in np.flatnonzero(far.any(axis=0))[:MOST_EXTREMES] if far.any() else ():
        rows = np.flatnonzero(far[:, at])
        others = f", like {counted(len(rows) - 1, 'other')}" if len(rows) > 1 else ""
        sentences.append(
            f"Line {samples.lines[rows[0]]}, column {quote(columns[at].name)}: "
            f"{number_text(values[rows[0], at])} is extreme{others}. "
            f"Most values run from {number_text(low[at])} to {number_text(high[at])}."
        )
    return sentences


def _middle(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(values[:: len(values) // 5000 + 1], axis=0)
    last = (~np.isnan(ordered)).sum(axis=0) - 1
    margin = np.where(last >= 7, np.ceil(last / 20), 0).astype(int)
    columns = np.arange(values.shape[1])
    return ordered[margin, columns], ordered[last - margin, columns]
