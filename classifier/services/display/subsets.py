"""The samples that a page looks at, where all of them would take too long."""

import numpy as np

from classifier.knn.samples import Samples

_MOST_CELLS = 4_000_000
_FEWEST = 200


def subset_size(samples: Samples, most: int) -> int:
    """Fewer of a wide dataset's, since each is read whole."""
    return min(most, max(_FEWEST, _MOST_CELLS // len(samples.types)))


def subset(samples: Samples, most: int) -> np.ndarray:
    """Their ids, which are the same each time."""
    return samples.pick(subset_size(samples, most))
