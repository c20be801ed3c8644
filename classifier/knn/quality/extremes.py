"""Values so far from the rest of their feature that they ruin its scale."""

import numpy as np

TRIMMED_SHARE = 0.02
MIN_VALUES = 5
# How many times the width of the middle 96% a value must lie beyond it. That is 33 standard deviations of a
# bell curve, yet a slipped decimal point usually passes it. Sparse features have long tails by nature.
WIDTHS = 8
WIDTHS_IF_MOSTLY_CONSTANT = 1000


def fences(values: np.ndarray, nominal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bounds (d,) outside which a value of `values` (n, d) is extreme; infinite where none is."""
    ordered = np.sort(values, axis=0)
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    last = np.maximum(counts - 1, 0)

    def from_each_end(share: float) -> np.ndarray:
        skipped = np.minimum(np.ceil(counts * share).astype(np.int64), last)
        return np.take_along_axis(ordered, np.stack([skipped, last - skipped]), axis=0)

    low, high = from_each_end(TRIMMED_SHARE)
    lower_quartile, upper_quartile = from_each_end(0.25)
    margin = (high - low) * np.where(upper_quartile > lower_quartile, WIDTHS, WIDTHS_IF_MOSTLY_CONSTANT)
    fenced = ~nominal & (counts >= MIN_VALUES) & (high - low > 1e-14 * np.maximum(abs(low), abs(high)))
    return np.where(fenced, low - margin, -np.inf), np.where(fenced, high + margin, np.inf)
