"""A dataset apart from its samples, as the API and exports describe it."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from classifier.kinds import KINDS
from classifier.kinds.base import Kind
from classifier.knn.settings import MAX_WEIGHT, K, Metric, Scaling, VoteRule
from classifier.values import MAX_TEXT

SLUG = r"[-a-zA-Z0-9_]{1,80}"
LabelKind = Literal["category", "number"]
_Text = Annotated[str, Meta(max_length=MAX_TEXT)]


class FeatureDefinition(Struct, omit_defaults=True):
    """`id` names a stored feature, which may then be renamed. It keeps whatever is left out.

    A nominal feature has the option `keep_case`. Turning that off merges the values that then clash.
    A vector has `length`, which its first value sets if it is left out. A date has `order` and `shares`.
    A new feature with `from_extra` takes its values from the extra column of that name, and replaces it.
    """

    name: _Text
    kind: Annotated[str, Meta(extra_json_schema={"enum": list(KINDS)})] | None = None
    weight: Annotated[float, Meta(ge=0, le=MAX_WEIGHT)] | None = None
    options: dict[str, Any] | None = None
    id: int | None = None
    from_extra: _Text | None = None

    @classmethod
    def of(cls, feature: Any) -> "FeatureDefinition":
        """From a stored feature."""
        return cls(feature.name, feature.kind, feature.weight, feature.options or None)

    def new_kind(self) -> Kind:
        return KINDS[self.kind or "numeric"](self.options or {})


class SettingChanges(Struct):
    k: K | UnsetType = UNSET
    metric: Metric | UnsetType = UNSET
    scaling: Scaling | UnsetType = UNSET
    vote: VoteRule | UnsetType = UNSET
    balanced: bool | UnsetType = UNSET


class DatasetDefinition(Struct):
    """A new one needs `name` and `features`. The last four are passed over, so a reply can be sent back."""

    name: _Text | UnsetType = UNSET
    slug: Annotated[str, Meta(pattern=f"^{SLUG}$")] | UnsetType = UNSET
    description: str | UnsetType = UNSET
    label_name: _Text | UnsetType = UNSET
    label_kind: LabelKind | UnsetType = UNSET
    label_keep_case: bool | UnsetType = UNSET
    public: bool | UnsetType = UNSET
    features: list[FeatureDefinition] | UnsetType = UNSET
    settings: SettingChanges | UnsetType = UNSET
    revision: int | UnsetType = UNSET
    sample_count: int | UnsetType = UNSET
    labels: dict[str, int] | UnsetType = UNSET
    extra_columns: list[str] | UnsetType = UNSET

    @classmethod
    def of(cls, dataset: Any) -> "DatasetDefinition":
        """From a stored dataset, without the labels and the extra columns."""
        apart = ("features", "settings", "labels", "extra_columns")
        return cls(
            **{key: getattr(dataset, key) for key in cls.__struct_fields__ if key not in apart},
            features=[FeatureDefinition.of(each) for each in dataset.features.all()],
            settings=SettingChanges(*(getattr(dataset, key) for key in SettingChanges.__struct_fields__)),
        )
