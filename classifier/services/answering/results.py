"""An answer, as the API returns it and the pages show it."""

from msgspec import UNSET, Struct, UnsetType

from classifier.errors import Error
from classifier.knn.settings import Settings
from classifier.services.store.browsing import StoredSample


class Note(Struct):
    code: str
    message: str


class Vote(Struct):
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
    A score's part has its name as `feature`, and `score` too.
    """

    feature: str
    gap: float
    share: float
    scale: float | None
    weight: float
    score: ScoreDetail | UnsetType = UNSET


class Neighbour(StoredSample):
    distance: float
    seat: float
    vote: float
    parts: list[Part] | UnsetType = UNSET


class Answer(Struct):
    label: str
    tie: bool
    votes: list[Vote]
    voter_count: int
    plausible_labels: list[str] | None
    notes: list[Note]
    revision: int
    settings: Settings
    neighbours: list[Neighbour] | UnsetType = UNSET
    tie_rule: Note | UnsetType | None = UNSET


class Failure(Struct):
    error: Error
