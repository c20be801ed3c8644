"""An answer, as the API returns it and the pages show it."""

from msgspec import UNSET, Struct, UnsetType

from classifier.kinds.base import Value
from classifier.knn.settings import Settings
from classifier.values import sample_title


class Note(Struct):
    code: str
    message: str


class Vote(Struct, frozen=True, gc=False):
    label: str
    share: float


class TermDifference(Struct):
    """What a feature adds to the item's score, less what it adds to the sample's."""

    feature: str
    difference: float


class ScoreDetail(Struct):
    """`terms` are the largest parts of the difference, and `rest` is the sum of the others.

    If the `sample` has no such score, there are none.
    """

    item: float
    sample: float | None
    terms: list[TermDifference]
    rest: float


class Part(Struct):
    """One feature's gap, which is `weight` times the difference over `scale`, and its share of the distance.

    Unequal nominal values differ by 1. `scale` is null for a feature that is left out, or that has several.
    A score's part has its name as `feature`, and `score` too. Of many scores, all but the largest few
    make one part, whose `scores` says how many they are.
    """

    feature: str
    gap: float
    share: float
    scale: float | None
    weight: float
    score: ScoreDetail | UnsetType = UNSET
    scores: int | UnsetType = UNSET


class Adjustment(Struct):
    """For the item's difference in one feature: an `amount` to add, or in logarithms a `factor`."""

    feature: str
    amount: float | UnsetType = UNSET
    factor: float | UnsetType = UNSET


class Neighbour(Struct):
    """`adjusted` is for a label that is a number. `parts` and `adjustments` explain, largest first."""

    id: int
    name: str
    label: str | float
    values: dict[str, Value]
    key: str | None
    extra: dict[str, str]
    distance: float
    seat: float
    vote: float
    adjusted: float | UnsetType = UNSET
    parts: list[Part] | UnsetType = UNSET
    adjustments: list[Adjustment] | UnsetType = UNSET

    @property
    def title(self) -> str:
        return sample_title(self.id, self.name, self.key)


class _Answer(Struct, kw_only=True):
    voter_count: int
    notes: list[Note]
    revision: int
    settings: Settings
    qualified: int | UnsetType = UNSET
    neighbours: list[Neighbour] | UnsetType = UNSET


class Answer(_Answer):
    """`qualified` counts the samples that a filter left."""

    label: str
    tie: bool
    votes: list[Vote]
    plausible_labels: list[str] | None
    tie_rule: Note | UnsetType | None = UNSET


class NumberAnswer(_Answer):
    """`value` is the mean of the voters' `adjusted` values by their `vote`: the `geometric` one, or plain."""

    value: float
    interval: tuple[float, float] | None
    geometric: bool


AnyAnswer = Answer | NumberAnswer
