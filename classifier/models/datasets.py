"""A dataset and the things its samples refer to: features, nominal values and labels."""

import secrets

from django.conf import settings as site_settings
from django.db import models
from django.urls import reverse

from classifier.kinds import KINDS, LABEL_KINDS
from classifier.kinds.base import Kind
from classifier.knn.settings import METRICS, SCALINGS, VOTES, Settings
from classifier.values import MAX_TEXT


def new_stamp() -> str:
    return secrets.token_hex(8)


def _choices(values: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


class LiveDatasets(models.Manager["Dataset"]):
    def get_queryset(self) -> models.QuerySet["Dataset"]:
        return super().get_queryset().filter(state=Dataset.State.LIVE)


class Dataset(models.Model):
    class State(models.TextChoices):
        STAGING = "staging"
        LIVE = "live"
        DELETED = "deleted"

    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=MAX_TEXT)
    description = models.TextField(blank=True)
    label_name = models.CharField(max_length=MAX_TEXT, default="label")
    label_kind = models.CharField(
        max_length=10, choices=_choices(tuple(LABEL_KINDS)), default="category", db_default="category"
    )
    # Whether labels that differ only in case are different. A nominal feature has this in its options.
    label_keep_case = models.BooleanField(default=False, db_default=False)
    owner = models.ForeignKey(
        site_settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="datasets"
    )
    public = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.LIVE)
    created = models.DateTimeField(auto_now_add=True)

    k = models.PositiveSmallIntegerField(default=Settings().k)
    metric = models.CharField(max_length=10, choices=_choices(METRICS), default=Settings().metric)
    scaling = models.CharField(max_length=10, choices=_choices(SCALINGS), default=Settings().scaling)
    vote = models.CharField(max_length=10, choices=_choices(VOTES), default=Settings().vote)
    balanced = models.BooleanField(default=Settings().balanced)
    settings_by_user = models.BooleanField(default=False)
    # Until a user or tuning chooses k, it is kept at a value that suits the number of samples.
    k_follows_size = models.BooleanField(default=False, db_default=False)
    use_scores = models.BooleanField(default=True, db_default=True)
    # Names the content of its Formula, so that a process reads that only when it changes. Blank for none.
    scores_stamp = models.CharField(max_length=16, blank=True, db_default="")

    revision = models.PositiveBigIntegerField(default=0)
    # Random for each revision. A restored database repeats revision numbers, so caches go by this.
    stamp = models.CharField(max_length=16, default=new_stamp)
    # Changes when a label or nominal value is respelled or erased, after which all are read again.
    categories_stamp = models.CharField(max_length=16, default=new_stamp)
    # Changes when an evaluation is stored, which raises no revision.
    evaluation_stamp = models.CharField(max_length=16, blank=True)
    # Set when undo lets go of something, until housekeeping has erased what nothing refers to any more.
    needs_erasing = models.BooleanField(default=True, db_default=True)
    sample_count = models.PositiveBigIntegerField(default=0)
    # No visible sample has a lower id, so lists need not walk past the samples an import replaced.
    first_sample_id = models.PositiveBigIntegerField(default=0)
    extra_columns = models.JSONField(default=list, blank=True)
    import_profile = models.JSONField(default=dict, blank=True)

    objects = LiveDatasets()
    every = models.Manager["Dataset"]()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.slug])

    @property
    def settings(self) -> Settings:
        return Settings(self.k, self.metric, self.scaling, self.vote, self.balanced)

    @property
    def predicts_number(self) -> bool:
        return self.label_kind == "number"

    def count_columns(self) -> int:
        """Those that its features take in the engine."""
        others = self.features.exclude(kind__in=["numeric", "nominal"])
        return self.features.count() + sum(feature.new_kind().width - 1 for feature in others)

    @property
    def cell_count(self) -> int:
        return self.sample_count * self.count_columns()


class Formula(models.Model):
    """The scores that tuning fitted, in the form of `services.store.stored_scores`."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")
    # JSON kept as text, since PostgreSQL's own type gives large floats back as integers. Blank for none.
    scores = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Scores of {self.dataset}"


class PresentFeatures(models.Manager["Feature"]):
    def get_queryset(self) -> models.QuerySet["Feature"]:
        return super().get_queryset().filter(removed=False)


class Feature(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="features")
    # Where its numbers start in a sample's packed values, for good: adding a feature rewrites no sample.
    slot = models.PositiveIntegerField()
    # Where they start instead, if it came to need more slots. `slot` still names and orders the feature.
    moved_to = models.PositiveIntegerField(null=True, blank=True)
    name = models.CharField(max_length=MAX_TEXT)
    kind = models.CharField(max_length=10, default="numeric")
    options = models.JSONField(default=dict, db_default={})
    weight = models.FloatField(default=1.0)
    # Once undo cannot bring it back, a removed feature's name and values are erased.
    removed = models.BooleanField(default=False)

    objects = PresentFeatures()
    every = models.Manager["Feature"]()

    class Meta:
        ordering = ["slot"]
        constraints = [models.UniqueConstraint(fields=["dataset", "slot"], name="one_feature_a_slot")]

    def __str__(self) -> str:
        return self.name

    @property
    def coded(self) -> bool:
        return KINDS[self.kind].coded

    @property
    def keep_case(self) -> bool:
        return self.options.get("keep_case", False)

    def new_kind(self) -> Kind:
        """Without its vocabulary."""
        return KINDS[self.kind](self.options)

    @property
    def first_slot(self) -> int:
        return self.slot if self.moved_to is None else self.moved_to

    @property
    def slots(self) -> range:
        return range(self.first_slot, self.first_slot + self.new_kind().stored_width)


class Category(models.Model):
    """A value of a nominal feature. Samples hold its code. One that was merged into another has no text."""

    feature = models.ForeignKey(Feature, models.CASCADE, related_name="categories", db_index=False)
    code = models.PositiveIntegerField()
    text = models.CharField(max_length=MAX_TEXT)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feature", "code"], name="one_category_a_code")]

    def __str__(self) -> str:
        return self.text


class Label(models.Model):
    """A label with no samples is shown nowhere; its row stays while undo may bring them back."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="labels")
    code = models.PositiveIntegerField()
    text = models.CharField(max_length=MAX_TEXT)
    sample_count = models.PositiveBigIntegerField(default=0)
    # The revision that last changed its count, so that a process reads again only the labels that changed.
    revision = models.PositiveBigIntegerField(default=0, db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "code"], name="one_label_a_code")]
        indexes = [models.Index(fields=["dataset", "revision"], name="labels_by_revision")]

    def __str__(self) -> str:
        return self.text
