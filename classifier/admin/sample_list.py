"""The list of samples. It pages by key and takes its totals from stored counts, so size costs nothing."""

from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.http import HttpRequest
from django.utils.html import format_html

from classifier.admin.lists import Filter, PlainList, chosen_dataset, dataset_filter, editable_datasets
from classifier.models import Dataset, Label, Sample
from classifier.services.display.marks import marks_of
from classifier.services.inputs import text_field, whole_field
from classifier.services.store.browsing import describe_samples, find_samples
from classifier.services.store.schema import Schema, schema_of
from classifier.templatetags.pages import cell
from classifier.values import fold, listed

FEATURES_SHOWN = 12
_FEATURES_SUMMARISED = 4


class Place(NamedTuple):
    """A place in the list, which runs by dataset and then by sample."""

    dataset_id: int
    sample_id: int

    @classmethod
    def parse(cls, text: str) -> "Place":
        dataset_id, _, sample_id = text.partition("-")
        return cls(whole_field(dataset_id, "The page"), whole_field(sample_id, "The page"))

    def __str__(self) -> str:
        return f"{self.dataset_id}-{self.sample_id}"


class SampleList(PlainList):
    def __init__(self, request: HttpRequest, *args: Any):
        self.dataset = chosen_dataset(request)
        self.label = text_field(request.GET.get("label"), "label")
        self.first_feature = whole_field(request.GET.get("features", 0), "features")
        self.all_features = schema_of(self.dataset).features if self.dataset else ()
        self.last_feature = min(self.first_feature + FEATURES_SHOWN, len(self.all_features))
        self.features = self.all_features[self.first_feature : self.last_feature]
        # What follows each sample's title in its row, by the sample's id.
        self.cells: dict[int, list[str]] = {}
        super().__init__(request, *args)

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Sample]:
        """What a bulk action chooses from."""
        return self._matching(schema_of(self.dataset)) if self.dataset else self.root_queryset

    def get_results(self, request: HttpRequest) -> None:
        filled = editable_datasets(request).filter(sample_count__gt=0).order_by("pk")
        if self.label:  # Across datasets, the filter offers only categories.
            filled = filled.filter(label_kind="category")
        datasets = [self.dataset] if self.dataset else list(filled)
        self.result_count = sum(map(self._count, datasets))
        self.result_list = self._page(request, datasets) if self.result_count else []
        self.full_result_count = None
        numbers = self.dataset and self.dataset.predicts_number
        columns = [("Label", "number" if numbers else "text"), ("Dataset", "text"), ("Values", "text")]
        if self.dataset:
            columns[1:] = [(f.name, "number" if f.kind == "numeric" else "text") for f in self.features]
        self.list_display = [*self.list_display, *(self._column(i, *each) for i, each in enumerate(columns))]
        self.filters = [dataset_filter(request, self.dataset), self._label_filter(datasets)]

    def _matching(self, schema: Schema) -> QuerySet[Sample]:
        return find_samples(schema, label=self.label, search=self.query)

    def _count(self, dataset: Dataset) -> int:
        if self.query or (self.label and dataset.predicts_number):
            return self._matching(schema_of(dataset)).count()
        if not self.label:
            return dataset.sample_count
        label = schema_of(dataset).label(self.label)
        return label.sample_count if label else 0

    def _page(self, request: HttpRequest, datasets: list[Dataset]) -> list[Sample]:
        backwards = "before" in request.GET
        start = Place.parse(request.GET.get("before" if backwards else "after", "0-0"))
        found = self._walk(datasets, start, backwards=backwards)
        page = found[: self.list_per_page][:: -1 if backwards else 1]
        end = Place(datasets[-1].pk + 1, 0)
        ahead, behind = len(found) > len(page), start not in (Place(0, 0), end)
        earlier, later = (ahead, behind) if backwards else (behind, ahead)
        places = [Place(sample.dataset_id, sample.pk) for sample in page] or [start]
        self.page_links = [
            (text, self.get_query_string(params, ["after", "before"]))
            for text, params, wanted in [
                ("First", {}, earlier),
                ("Previous", {"before": str(places[0])}, earlier),
                ("Next", {"after": str(places[-1])}, later),
                ("Last", {"before": str(end)}, later),
            ]
            if wanted
        ]
        return page

    def _walk(self, datasets: list[Dataset], start: Place, *, backwards: bool) -> list[Sample]:
        """A page of samples from `start` on, and one more if there is one."""
        found: list[Sample] = []
        for dataset in datasets[:: -1 if backwards else 1]:
            passed = dataset.pk > start.dataset_id if backwards else dataset.pk < start.dataset_id
            if passed or len(found) > self.list_per_page:
                continue
            schema = schema_of(dataset)
            rows = self._matching(schema)
            if dataset.pk == start.dataset_id:
                rows = rows.filter(**{"pk__lt" if backwards else "pk__gt": start.sample_id})
            samples = list((rows.reverse() if backwards else rows)[: self.list_per_page + 1 - len(found)])
            self._describe(schema, samples)
            found += samples
        return found

    def _describe(self, schema: Schema, samples: list[Sample]) -> None:
        marks, count = marks_of(schema), len(schema.features)
        places = (
            range(self.first_feature, self.last_feature)
            if self.dataset
            else range(count)[:_FEATURES_SUMMARISED]
        )
        for each in describe_samples(schema.narrowed(places), samples):
            label = cell(each.label)
            if isinstance(each.label, str):
                label = format_html('<span class="label {}">{}</span>', marks[each.label], each.label)
            if self.dataset:
                self.cells[each.id] = [label, *(cell(each.values[feature.name]) for feature in self.features)]
            else:
                values = [f"{name} {cell(value)}" for name, value in each.values.items()] + [""] * (
                    count - len(places)
                )
                self.cells[each.id] = [label, schema.dataset.name, listed(values, _FEATURES_SUMMARISED)]

    def _column(self, place: int, title: str, kind: str) -> Any:
        def column(sample: Sample) -> str:
            return self.cells[sample.pk][place]

        # The tag keeps Django from capitalising a feature's name, and the name becomes the cells' class.
        column.short_description = format_html("<span>{}</span>", title)  # type: ignore[attr-defined]
        column.__name__ = kind
        return column

    def feature_links(self) -> list[tuple[str, str]]:
        """The text and address of the links to a wide dataset's other features."""
        steps = [
            ("Earlier features", max(self.first_feature - FEATURES_SHOWN, 0), self.first_feature),
            ("Later features", self.last_feature, self.last_feature < len(self.all_features)),
        ]
        return [(text, self.get_query_string({"features": to})) for text, to, wanted in steps if wanted]

    def _label_filter(self, datasets: list[Dataset]) -> Filter:
        kept = {"dataset": self.dataset.slug if self.dataset else "", "q": self.query}
        if self.dataset and self.dataset.predicts_number:
            return Filter("label", self.label, [], kept, example="150, or 100..200")
        datasets = [dataset for dataset in datasets if not dataset.predicts_number]
        labels = Label.objects.filter(dataset__in=datasets, sample_count__gt=0).values_list("text")
        counts = dict(labels.annotate(total=Sum("sample_count")).order_by("-total")[: settings.LIMITS.labels])
        chosen = next((text for text in counts if fold(text) == fold(self.label)), self.label)
        texts = sorted(counts.keys() | {chosen} - {""}, key=fold)
        choices = [(text, f"{text} ({counts.get(text, 0):,})") for text in texts]
        return Filter("label", chosen, choices, kept)
