"""Evaluations, tunings and doubts, as the API returns them and the pages show them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from classifier.knn.reading.results import Note
from classifier.knn.settings import Settings
from classifier.knn.split import SplitKind
from classifier.models import Doubt

Reason = Annotated[str, Meta(extra_json_schema={"enum": Doubt.Reason.values})]


class Baseline(Struct, omit_defaults=True):
    """What always guessing scores: the commonest `label` its `accuracy`, or the median `value` its error."""

    label: str | None = None
    accuracy: float | None = None
    value: float | None = None
    mean_absolute_error: float | None = None


class RareLabel(Struct):
    """How well its share of the vote ranks the samples. `top_tenth` of the tenth ranked first have it."""

    label: str
    prevalence: float
    auc: float
    top_tenth: float


class Headline(Struct, kw_only=True):
    """The figures that lead every report: accuracies for labels, and errors for numbers.

    `margin` is half the width of the 95% interval of `accuracy`, or of `mean_absolute_error`.
    `coverage` is the share of the samples whose interval held their value.
    If `split` is not `rows`, the figures are for new subjects or later rows, and `rows_accuracy` or
    `rows_error` is for the others. If a date counts and `split` is not `time`, the figures are for items
    from the stored period, and `later_accuracy` or `later_error` is for later ones.
    """

    accuracy: float | None = None
    margin: float | None = None
    balanced_accuracy: float | None = None
    mean_absolute_error: float | None = None
    r2: float | None = None
    coverage: float | None = None
    baseline: Baseline | None = None
    split: SplitKind = "rows"
    split_message: str | None = None
    rows_accuracy: float | None = None
    rows_error: float | None = None
    later_accuracy: float | None = None
    later_error: float | None = None
    rare_labels: list[RareLabel] = []
    caveats: list[Note] = []
    warnings: list[Note] = []


class AccuracyAtK(Struct, omit_defaults=True):
    k: int
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    mean_absolute_error: float | None = None


class Prediction(Struct):
    """A sample's own number, and that which the other samples gave it."""

    id: int
    label: float
    value: float


class Figures(Headline):
    """`judged` is false while the samples are too few for the figures to mean much.

    `unit_count` is how many rows, groups or stretches of time the margin counts. `subset` is how many
    samples were picked at random, if the dataset is too large to take them all. `predictions` are those
    of up to 500 samples, and `interval_width` is the median over all.
    """

    settings: Settings
    sample_count: int
    examined: int = 0
    subset: int | None = None
    unit_count: int | None = None
    unanswered: int = 0
    judged: bool = False
    cross_validated: bool = False
    by_k: list[AccuracyAtK] = []
    median_absolute_error: float | None = None
    interval_width: float | None = None
    predictions: list[Prediction] = []


class LabelMetrics(Struct):
    label: str
    samples: int
    precision: float | None
    recall: float | None


class MixUp(Struct):
    label: str
    answered: str
    samples: int


class FeatureShare(Struct, omit_defaults=True):
    """`share` is its part in the distance between two typical samples. A date has weights for its `parts`."""

    name: str
    weight: float
    share: float
    parts: dict[str, float] = {}


class EvaluationReport(Figures, kw_only=True):
    """`confusion` is [true label][answer], both in the order of `labels`."""

    revision: int
    group: str | None = None
    time: str | None = None
    labels: list[str] = []
    confusion: list[list[int]] = []
    mix_ups: list[MixUp] = []
    per_label: list[LabelMetrics] = []
    missed_labels: list[str] = []
    overlapping_labels: list[str] = []
    features: list[FeatureShare] = []


class Changed(Struct, omit_defaults=True):
    """For a date, `parts` has the new weight of each part that counts."""

    name: str
    before: bool | int | float | str = field(name="from")
    after: bool | int | float | str = field(name="to")
    parts: dict[str, float] = {}


class TuningReport(Headline):
    """`tuned` is false if the samples were too few, so that only k was set.

    `before` and `after` are the goal's measure under the former settings and under the best that were found.
    Those are `applied` only if they did better. `verdict_margin` is that of the difference.
    Only a job's result has the headline's figures, which come of the evaluation that follows.
    """

    goal: str
    tuned: bool
    message: str
    settings: Settings
    changed_settings: list[Changed]
    changed_weights: list[Changed]
    untuned_accuracy: float | None
    revision: int = 0
    verdict: Literal["better", "worse", "within_margin"] | None = None
    before: float | None = None
    after: float | None = None
    verdict_margin: float | None = None
    applied: bool = True
    score_count: int = 0


class ScorePart(Struct):
    """`trend` says how the score goes as a number grows. It is null for the other kinds."""

    feature: str
    share: float
    trend: Literal["rises", "falls", "bends"] | None


class ScoreSummary(Struct):
    """`parts` are largest first, and their shares sum to 1."""

    name: str
    weight: float
    parts: list[ScorePart]


class QualityReport(Struct):
    """`current` says whether the evaluation is of the present revision.

    `as_tuned` says whether the settings and weights are still those that the tuning left.
    `tuning_due` is true once a third of the samples, and 30 or more, have been added since.
    """

    current: bool
    evaluation: EvaluationReport | None
    tuning: TuningReport | None
    as_tuned: bool
    added_since_tuning: int
    tuning_due: bool
    scores_enabled: bool
    scores: list[ScoreSummary]


class DoubtedSample(Struct):
    """For an extreme value, `feature` has it, and `suggested` is the sample's own label.

    For a number, `suggested` is what the neighbours imply.
    """

    id: int
    name: str
    label: str | float
    suggested: str | float
    score: float
    reason: Reason
    feature: str | None
