"""What many pages show alike: labels, values, shares and a dataset's tabs."""

import re
from collections.abc import Mapping
from html import escape
from itertools import pairwise
from typing import Any

from django import template
from django.forms.utils import pretty_name
from django.template import RequestContext
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from classifier.forms.files import ClassifyFileForm
from classifier.forms.importing import ImportForm
from classifier.kinds.numeric import shown_number
from classifier.knn.reading.amounts import amount
from classifier.knn.words import shared_spans
from classifier.models import Dataset, Job, Role
from classifier.services.access import role_of
from classifier.services.display.formats import rounded
from classifier.services.display.marks import marks_of
from classifier.services.store.schema import schema_of
from classifier.services.work.job_runs import JOB_KINDS
from classifier.services.work.jobs import recent_jobs
from classifier.values import MAX_TEXT, counted, listed, quote

register = template.Library()
register.filter(counted)
register.filter(rounded)
register.filter(amount)

_LONGEST_BRIEF = 25
_UNFOLDED_TEXT = 240
_BREAK = re.compile(r"_(?<=.{4}_)(?=.{5})")
_TABS = [
    ("Classify", "dataset", Role.VIEWER),
    ("Classify a file", "classify-file", Role.VIEWER),
    ("Samples", "samples", Role.VIEWER),
    ("Overview", "overview", Role.VIEWER),
    ("Quality", "quality", Role.VIEWER),
    ("Review", "review", Role.EDITOR),
    ("History", "history", Role.EDITOR),
    ("Import", "dataset-import", Role.EDITOR),
    ("Share", "share", Role.OWNER),
    ("API", "snippets", Role.VIEWER),
]
# Where the import page has the options that are no field of its form. The others are columns' roles.
_SECTIONS = {"match": "Renamed columns", "group": "Related rows", "time": "Related rows"}


@register.filter
def naming_fields(message: str) -> str:
    """A message about a file points to options by their names in the API; a page has labelled fields."""
    fields = ImportForm.base_fields | ClassifyFileForm.base_fields

    def pointer(match: re.Match[str]) -> str:
        labels = [
            (fields[name].label or pretty_name(name)) if name in fields else _SECTIONS.get(name, "Role")
            for name in match[1].split(", ")
        ]
        return f"(see {listed([f'“{label}”' for label in dict.fromkeys(labels)])})"

    return re.sub(r"\(options?: (\w+(?:, \w+)*)\)", pointer, message)


@register.inclusion_tag("parts/dataset_head.html", takes_context=True)
def dataset_head(context: RequestContext, dataset: Dataset) -> dict[str, Any]:
    request = context["request"]
    role = role_of(request.user, dataset)
    tabs = [
        {"title": title, "url": reverse(name, args=[dataset.slug])}
        for title, name, needed in _TABS
        if role >= needed
    ]
    urls = [*(tab["url"] for tab in tabs), reverse("jobs", args=[dataset.slug])]
    current = max(filter(request.path.startswith, urls), key=len, default="")
    states = list(recent_jobs(user=request.user, dataset=dataset, role=role).values_list("state", flat=True))
    return {
        "dataset": dataset,
        "tabs": tabs,
        "current": current,
        "may_edit": role >= Role.EDITOR,
        "has_jobs": bool(states),
        "open_jobs": sum(state in Job.OPEN for state in states),
    }


@register.filter
def job_title(job: Job) -> str:
    return JOB_KINDS[job.kind].title


@register.simple_tag(takes_context=True)
def mark_classes(context: RequestContext, dataset: Dataset, text: str | float) -> str:
    """Classes that give an element the label's colour and shape. One with no samples has none."""
    # Cached in the render context's outermost dict, which every included template shares.
    kept: dict[Any, Any] = context.render_context.dicts[0]
    if (key := f"marks of {dataset.pk}") not in kept:
        kept[key] = marks_of(schema_of(dataset))
    return kept[key].get(text, "")


@register.simple_tag(takes_context=True)
def label(context: RequestContext, dataset: Dataset, text: str | float) -> str:
    if not isinstance(text, str):
        return f"{shown_number(text):,}"
    return mark_safe(f'<span class="label {mark_classes(context, dataset, text)}">{breakable(text)}</span>')


@register.filter
def cell(value: object) -> str:
    """A stored value, with a dash for a blank. Only a long text or a vector is cut short."""
    if isinstance(value, list):
        return f"[{', '.join(map(rounded, value[:2]))}{', …' * (len(value) > 2)}]"
    return "–" if value is None else _cut(str(value), MAX_TEXT)


@register.filter
def brief(value: object) -> str:
    """As `cell`, for where a whole text has no room."""
    return _cut(cell(value), _LONGEST_BRIEF)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


@register.simple_tag
def marked(text: str | None, other: str | None) -> str:
    """With the words that `other` has too marked. The end of a long text is folded away."""
    if text is None:
        return "(blank)"
    spans = shared_spans(text, other) if other else []
    if len(text) <= 2 * _UNFOLDED_TEXT:
        return _with_marks(text, spans, 0, len(text))
    fold = text.find(" ", _UNFOLDED_TEXT, _UNFOLDED_TEXT + 40) + 1 or _UNFOLDED_TEXT
    head, tail = _with_marks(text, spans, 0, fold), _with_marks(text, spans, fold, len(text))
    return format_html("{}<details><summary>The rest</summary>{}</details>", head, tail)


def _with_marks(text: str, spans: list[tuple[int, int]], start: int, stop: int) -> str:
    cuts = [start, *(min(max(end, start), stop) for span in spans for end in span), stop]
    pieces = (escape(text[left:right]) for left, right in pairwise(cuts))
    return mark_safe(
        "".join(f"<mark>{each}</mark>" if at % 2 and each else each for at, each in enumerate(pieces))
    )


@register.filter
def named(values: Mapping[str, object], name: str) -> object:
    return values.get(name)


@register.filter
def quoted_list(texts: list[str]) -> str:
    return listed([quote(text) for text in texts])


@register.filter
def over(part: float, whole: float) -> float:
    return part / whole


@register.filter
def figure(number: float) -> str:
    """A computed number: three decimals, or three digits where those would hide or swamp it."""
    return f"{number:,.3f}" if number == 0 or 0.01 <= abs(number) < 1e9 else f"{number:.3g}"


@register.filter
def breakable(name: str) -> str:
    """Lets flipper_length_mm wrap after an underscore, in pieces of five characters or more."""
    return mark_safe("_<wbr>".join(map(escape, _BREAK.split(str(name)))))


@register.filter
def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%."""
    step = 10.0**-decimals
    if 0 < share * 100 < step:
        return f"<{step:.{decimals}f}%"
    if 100 - step < share * 100 < 100 - 1e-7:
        return f">{100 - step:.{decimals}f}%"
    return f"{share:.{decimals}%}"


@register.simple_tag
def bar(share: float, classes: str = "") -> str:
    """Drawn without a template, as an answer's page has one for each gap of each neighbour."""
    filled = f'<span style="width: {share:.1%}"></span>'
    return mark_safe(f'<span class="bar {escape(classes)}" aria-hidden="true">{filled}</span>')
