"""What an export says of its dataset besides the samples, as far as answers depend on it."""

from typing import Self

import msgspec
from msgspec import Struct

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.knn.definitions import DatasetDefinition, FeatureDefinition
from classifier.knn.quality.trust import Trust
from classifier.knn.score_definitions import ScoresDefinition, check_scores
from classifier.knn.settings import check_weight
from classifier.values import quote

# A field with a default may be added without a new version, if a reader that passes over it loses nothing.
VERSION = 1
METADATA_KEY = b"knnsite"  # in a Parquet file
_OTHER_ROLES = {"label", "name", "key", "extra"}


class ExportedColumn(Struct):
    """`name` is that of the feature, label or extra column, which `heading` numbers if it is taken."""

    heading: str
    role: str
    name: str


class _Versioned(Struct):
    version: int


class Description(_Versioned, kw_only=True):
    dataset: DatasetDefinition
    columns: list[ExportedColumn]
    scores: ScoresDefinition = msgspec.field(default_factory=ScoresDefinition)
    trust: Trust[str] | None = None

    @property
    def features(self) -> list[FeatureDefinition]:
        return self.dataset.features or []

    @classmethod
    def parse(cls, text: str | bytes, place: str, advice: str) -> Self:
        """From JSON, which anyone may have edited. An error names the `place`, and ends with the `advice`."""
        try:
            if msgspec.json.decode(text, type=_Versioned).version > VERSION:
                raise BadInput("it comes from a newer release of knnsite")
            description = msgspec.json.decode(text, type=cls)
            description.check()
        except (msgspec.MsgspecError, RecursionError, UnicodeError, BadInput) as error:
            cause = error.message.removesuffix(".") if isinstance(error, BadInput) else quote(error)
            raise BadInput(f"{place} cannot be used: {cause}. {advice}") from None
        return description

    def check(self) -> None:
        roles = [column.role for column in self.columns]
        kinds = [feature.kind or "numeric" for feature in self.features]
        if not kinds or [role for role in roles if role in KINDS] != kinds:
            raise BadInput("its columns are not those of its features")
        if set(roles) - {*_OTHER_ROLES, *KINDS} or roles.count("label") != 1:
            raise BadInput("its roles are not those of an export")
        by_name = {feature.name: feature.new_kind() for feature in self.features}
        if len(by_name) < len(kinds):
            raise BadInput("two of its features have the same name")
        for feature in self.features:
            check_weight(1 if feature.weight is None else feature.weight)
        check_scores(self.scores, by_name)
