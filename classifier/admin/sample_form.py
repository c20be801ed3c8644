from collections.abc import Mapping
from urllib import parse

from django import forms
from django.http import HttpRequest, QueryDict

from classifier.admin.feature_pages import FeaturePage
from classifier.admin.stored_form import Shown, StoredForm, text_input
from classifier.forms.errors import showing_refusals
from classifier.forms.features import feature_fields, field_name, read_values
from classifier.forms.widgets import SuggestingInput
from classifier.models import Dataset, Sample
from classifier.services.arrays import snapshots
from classifier.services.database import consistent_read
from classifier.services.inputs import text_field
from classifier.services.store.browsing import (
    StoredSample,
    describe_samples,
    get_sample,
    read_sample,
    samples_by_key,
)
from classifier.services.store.samples import add_samples, update_sample
from classifier.services.store.schema import Schema
from classifier.values import quote

_KEY_HINT = "Optional, and unique in the dataset."
_NEW_KEY_HINT = "Optional. If a sample has this key already, you are asked whether to update it."
_KEY_TAKEN = (
    "The sample {} has this key already, so nothing was saved. The fields that you left empty now have its "
    "values. Save again to update it, or change the key to add another sample."
)
_DELETED = (
    "Someone deleted this sample after you opened the page, so nothing was saved. "
    "The form has what you typed: save again to add it as a new sample."
)


def label_input(schema: Schema | None) -> forms.Field:
    if schema and schema.dataset.predicts_number:
        return text_input("Label", "A number.")
    texts = [label.text for label in schema.used_labels] if schema else []
    return text_input("Label", "Type any label, or empty the field to pick one.", SuggestingInput(texts))


class SampleForm(StoredForm):
    dataset: Dataset
    # When adding: the sample that has the typed key, which the user may choose to update.
    key_holder: Sample | None = None

    def __init__(self, request: HttpRequest, dataset: Dataset, sample_id: int | None = None):
        with snapshots.pinned(dataset) as snapshot:
            self.sample = get_sample(snapshot.schema.dataset, sample_id) if sample_id else None
        self.dataset, self.schema = dataset, snapshot.schema
        shown = StoredSample(0, "", request.GET.get("label", ""), {}, None, {})
        if self.sample:
            (shown,) = describe_samples(self.schema, [self.sample])
        self.feature_page = FeaturePage(request, self.schema.features)
        self.confirmed = request.POST.get("updates")
        columns = [*self.schema.dataset.extra_columns, *shown.extra]
        self.extra_columns = {f"extra_{parse.quote(column, safe='')}": column for column in columns}
        fields = {
            "label": label_input(self.schema),
            "name": text_input("Name", "Optional."),
            "key": text_input("Key", _KEY_HINT if self.sample else _NEW_KEY_HINT),
            **feature_fields(snapshot, places=self.feature_page.places),
            **{name: _extra_input(column, shown.extra) for name, column in self.extra_columns.items()},
        }
        super().__init__(request, fields, self._as_texts(shown))

    def _as_texts(self, shown: StoredSample) -> dict[str, Shown]:
        stored = {name: getattr(shown, name) for name in ("label", "name", "key")}
        stored |= {
            field_name(feature): shown.values.get(feature.name) for feature in self.feature_page.features
        }
        stored |= {name: shown.extra.get(column) for name, column in self.extra_columns.items()}
        return {name: "" if value is None else str(value) for name, value in stored.items()}

    def feature_inputs(self) -> list[forms.BoundField]:
        return [self[field_name(feature)] for feature in self.feature_page.features]

    def extra_inputs(self) -> list[forms.BoundField]:
        return [self[name] for name in self.extra_columns]

    def clean(self) -> None:
        self.values = read_values(self, self.schema)
        super().clean()
        if self.sample is None and not self.errors:
            self._check_key()

    @property
    def key_holder_version(self) -> str:
        return f"{self.key_holder.pk}-{self.key_holder.revision}" if self.key_holder else ""

    def _check_key(self) -> None:
        """Show what an update would replace, unless the user has just been shown that."""
        with showing_refusals(self), consistent_read():
            key = text_field(self.cleaned_data["key"], "key")
            self.key_holder = samples_by_key(self.dataset, [key]).get(key)
            if self.key_holder and self.confirmed != self.key_holder_version:
                self._offer_update(read_sample(self.dataset, self.key_holder.pk))

    def _offer_update(self, holder: StoredSample) -> None:
        self.add_error(None, _KEY_TAKEN.format(quote(holder.title)))
        filled = {}
        for name, stored in self._as_texts(holder).items():
            if not self.data[name]:
                filled[name] = stored
            elif stored and stored != self.data[name]:
                self.add_error(name, f"This would replace {quote(stored)}.")
        self.data = {**self.data, **filled}

    def _on_this_page(self) -> object:
        """By name where there are other pages, so that their values stay."""
        if not self.feature_page.needed:
            return self.values
        return {each.name: self.cleaned_data[field_name(each)] for each in self.feature_page.features}

    def save(self) -> Sample:
        typed = self.cleaned_data
        data = {name: typed[name] for name in ("label", "name", "key")} | {
            "values": self._on_this_page(),
            "extra": {column: typed[name] for name, column in self.extra_columns.items()},
        }
        sample = self.sample or self.key_holder
        if sample is None:
            (added,) = add_samples(user=self.user, dataset=self.dataset, samples=[data], may_update=False)
            return Sample(pk=added.id)
        update_sample(
            user=self.user,
            dataset=self.dataset,
            sample_id=sample.pk,
            data=data,
            seen_revision=sample.revision,
        )
        return sample


class DeletedSampleForm(SampleForm):
    """What was typed for a sample that has gone meanwhile, offered as a new one."""

    is_deleted = True

    def _merge(self, posted: QueryDict, fields: Mapping[str, forms.Field]) -> Mapping[str, object]:
        return posted.dict()

    def clean(self) -> None:
        self.add_error(None, _DELETED)


def _extra_input(column: str, extra: dict[str, str]) -> forms.Field:
    text = extra.get(column, "")
    long = "\n" in text or len(text) > 80
    return text_input(column, widget=forms.Textarea({"rows": 4}) if long else None)
