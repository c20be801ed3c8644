"""An order of labels or nominal values that does not depend on which code each was given."""

import numpy as np


def commonest_first(codes: np.ndarray) -> np.ndarray:
    """The distinct codes. Of two that are equally common, the one that appears first comes first."""
    distinct, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    return distinct[np.lexsort((firsts, -counts))]
