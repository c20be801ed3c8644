"""Evaluations, tunings and doubts, as the API returns them and the pages show them."""

from typing import Annotated

from msgspec import Meta, Struct, field

from classifier.knn.settings import Settings
from classifier.models import Doubt
from classifier.services.answering.results import Note

Reason = Annotated[str, Meta(extra_json_schema={"enum": Doubt.Reason.values})]


class Baseline(Struct):
    """What always guessing the commonest label scores."""

    label: str
    accuracy: float


class Headline(Struct, kw_only=True):
    """The figures that lead every report. `margin` is half the width of the accuracy's 95% interval."""

    accuracy: float | None = None
    margin: float | None = None
    balanced_accuracy: float | None = None
    baseline: Baseline | None = None
    caveats: list[Note] = []


class AccuracyAtK(Struct):
    k: int
    accuracy: float
    balanced_accuracy: float


class Figures(Headline):
    """`judged` is false while the samples are too few for the figures to mean much."""

    settings: Settings
    sample_count: int
    examined: int = 0
    unanswered: int = 0
    judged: bool = False
    cross_validated: bool = False
    by_k: list[AccuracyAtK] = []


class LabelMetrics(Struct):
    label: str
    samples: int
    precision: float | None
    recall: float | None


class MixUp(Struct):
    label: str
    answered: str
    samples: int


class FeatureShare(Struct):
    """`share` is its part in the distance between two typical samples."""

    name: str
    weight: float
    share: float


class EvaluationReport(Figures, kw_only=True):
    """`confusion` is [true label][answer], both in the order of `labels`."""

    revision: int
    labels: list[str] = []
    confusion: list[list[int]] = []
    mix_ups: list[MixUp] = []
    per_label: list[LabelMetrics] = []
    missed_labels: list[str] = []
    features: list[FeatureShare] = []


class Changed(Struct):
    name: str
    before: bool | int | float | str = field(name="from")
    after: bool | int | float | str = field(name="to")


class TuningReport(Headline):
    """`tuned` is false if the samples were too few, so that only k was set."""

    goal: str
    tuned: bool
    message: str
    settings: Settings
    changed_settings: list[Changed]
    changed_weights: list[Changed]
    untuned_accuracy: float | None
    revision: int = 0


class QualityReport(Struct):
    """`current` says whether the evaluation is of the present revision."""

    current: bool
    evaluation: EvaluationReport | None
    tuning: TuningReport | None


class DoubtedSample(Struct):
    """For an extreme value, `feature` has it, and `suggested` is the sample's own label."""

    id: int
    name: str
    label: str
    suggested: str
    score: float
    reason: Reason
    feature: str | None
