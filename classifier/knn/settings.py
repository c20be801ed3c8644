"""The choices that shape an answer, and their allowed values."""

from dataclasses import dataclass
from numbers import Real
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.kinds.base import NUMBER
from classifier.values import check_count, quote

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")
SCALINGS = ("standard", "range", "none")
VOTES = ("uniform", "distance", "steep")
MAX_K = 100
MAX_SHOWN = 100
MIN_WEIGHT = 1e-6
MAX_WEIGHT = 1e6


K = Annotated[int, Meta(ge=1, le=MAX_K)]
Metric = Annotated[str, Meta(extra_json_schema={"enum": list(METRICS)})]
Scaling = Annotated[str, Meta(extra_json_schema={"enum": list(SCALINGS)})]
VoteRule = Annotated[str, Meta(extra_json_schema={"enum": list(VOTES)})]


@dataclass(frozen=True)
class Settings:
    k: K = 5
    metric: Metric = "euclidean"
    scaling: Scaling = "standard"
    vote: VoteRule = "uniform"
    balanced: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", check_count("k", self.k, 1, MAX_K))
        for name, choices in (("metric", METRICS), ("scaling", SCALINGS), ("vote", VOTES)):
            value = getattr(self, name)
            if not isinstance(value, str) or value not in choices:
                raise BadInput(f"{name} must be one of {', '.join(choices)}, not {quote(value)}", field=name)
        if not isinstance(self.balanced, bool):
            raise BadInput(f"balanced must be true or false, not {quote(self.balanced)}", field="balanced")


def check_metric(metric: str, types: ArrayLike, weights: ArrayLike) -> None:
    """Raise BadInput unless the metric can measure columns of these types and weights."""
    if metric == "cosine" and ((np.asarray(types) != NUMBER) & (np.asarray(weights) > 0)).any():
        raise BadInput(
            "The metric cosine needs every feature to be numeric. Choose another metric, or give the other"
            " features a weight of 0. Texts and vectors are compared by angle under the other metrics.",
            field="metric",
        )


def check_weight(weight: float) -> float:
    is_number = isinstance(weight, Real) and not isinstance(weight, bool)
    if not is_number or not (weight == 0 or MIN_WEIGHT <= weight <= MAX_WEIGHT):
        raise BadInput(
            f"weight must be 0, or from 0.000001 to 1,000,000, not {quote(weight)}", field="weight"
        )
    return abs(float(weight))
