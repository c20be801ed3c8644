"""The choices that shape an answer, and their allowed values."""

from dataclasses import dataclass
from numbers import Real
from typing import Annotated

from msgspec import Meta

from classifier.errors import BadInput
from classifier.values import check_count, quote

METRICS = ("euclidean", "manhattan", "chebyshev")
SCALINGS = ("standard", "range", "none")
VOTES = ("uniform", "distance")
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


def check_weight(weight: float) -> float:
    is_number = isinstance(weight, Real) and not isinstance(weight, bool)
    if not is_number or not (weight == 0 or MIN_WEIGHT <= weight <= MAX_WEIGHT):
        raise BadInput(
            f"weight must be 0, or from 0.000001 to 1,000,000, not {quote(weight)}", field="weight"
        )
    return abs(float(weight))
