"""The rows of the table of nearest samples, each with the gaps that make its distance.

An answer may have thousands of cells, which a template draws several times as slowly.
"""

from collections.abc import Iterable
from html import escape
from typing import cast

from django import template
from django.template import RequestContext
from django.urls import reverse
from django.utils.safestring import mark_safe

from classifier.knn.reading.results import Neighbour, Part, ScoreDetail
from classifier.services.display.formats import rounded
from classifier.templatetags.pages import bar, breakable, brief, figure, label, mark_classes, marked, percent
from classifier.values import counted
from classifier.views.results import Result

register = template.Library()

_MOST_GAPS = 8


@register.simple_tag(takes_context=True)
def neighbour_rows(context: RequestContext, samples: list[Neighbour], group: str) -> str:
    """A `tbody` for each sample. `group` is "near" for those in view, and "far" for those folded away."""
    table = _NeighbourTable(context)
    return mark_safe("".join(table.body(each, f"{group}-{n}") for n, each in enumerate(samples, 1)))


def _number_cells(texts: Iterable[str]) -> str:
    return "".join([f'<td class="number">{escape(text)}</td>' for text in texts])


class _NeighbourTable:
    def __init__(self, context: RequestContext):
        self._context, self._dataset = context, context["dataset"]
        self._result: Result = context["result"]
        self._gaps = None if context["brief"] else _GapTables(self._result)
        self._admin = reverse("admin:classifier_sample_changelist") if context["may_edit"] else None
        self._wide_cell = f'<td colspan="{self._result.table_width}">'

    def body(self, sample: Neighbour, fold_id: str) -> str:
        result = self._result
        vote = result.valuation.shares.get(sample.id) if result.valuation else percent(sample.vote)
        cells = [
            f'<th scope="row" class="name">{self._name(sample)}</th>',
            '<td class="number">' if result.valuation else "<td>",
            f"{label(self._context, self._dataset, sample.label)}</td>",
            f'<td class="number">{self._distance(sample, fold_id)}</td>',
            f'<td class="number">{f"<b>{escape(vote)}</b>" if sample.vote and vote else "none"}</td>',
            _number_cells(brief(sample.values[name]) for name in result.columns),
        ]
        rows = [f'<tr class="{"voter" if sample.vote else "dim"}">{"".join(cells)}</tr>']
        rows += [self._text_row(sample, name) for name in result.texts]
        if self._gaps:
            gaps = self._gaps.of(sample, mark_classes(self._context, self._dataset, sample.label))
            rows.append(f'<tr class="why">{self._wide_cell}{gaps}</td></tr>')
        return f"<tbody>{''.join(rows)}</tbody>\n"

    def _name(self, sample: Neighbour) -> str:
        if not self._admin:
            return escape(sample.title)
        address = f"{self._admin}{sample.id}/change/?{self._context['way_back']}"
        return f'<a href="{escape(address)}" title="Open it to correct it">{escape(sample.title)}</a>'

    def _distance(self, sample: Neighbour, fold_id: str) -> str:
        if not self._gaps:
            return figure(sample.distance)
        state = " open" if fold_id == "near-1" and self._result.opens_first_gaps else ""
        summary = f'<summary title="Why this distance">{figure(sample.distance)}</summary>'
        return f'<details id="{fold_id}"{state}>{summary}</details>'

    def _text_row(self, sample: Neighbour, name: str) -> str:
        heading = f"<b>{escape(name)}:</b> " if len(self._result.texts) > 1 else ""
        words = marked(cast(str | None, sample.values[name]), self._result.typed[name])
        text = f'<div dir="auto">{heading}{words}</div>'
        return f'<tr class="{"text" if sample.vote else "text dim"}">{self._wide_cell}{text}</td></tr>'


class _GapTables:
    def __init__(self, result: Result):
        self._result, self._rule = result, escape(result.rule)
        numbers = ["Item", "Sample", *["Scale"] * result.scaled, *["Weight"] * result.weighted, "Gap"]
        headings = "".join(f'<th scope="col" class="number">{title}</th>' for title in numbers)
        self._head = (
            f'<thead><tr><th scope="col">Feature</th>{headings}<th scope="col">Part</th></tr></thead>'
        )
        self._by_feature: dict[str, tuple[str, str]] = {}

    def of(self, sample: Neighbour, classes: str) -> str:
        parts, caption, rest = sample.parts or [], "No different from the item.", ""
        if sample.distance:
            caption = (
                f"{figure(sample.distance)} away, {percent(parts[0].share)} of it from {parts[0].feature}."
            )
        if others := parts[_MOST_GAPS:]:
            share = percent(sum(part.share for part in others))
            rest = f"{share} is from {counted(len(others), 'more feature')}. "
        rows = "".join([self._row(sample, part, classes) for part in parts[:_MOST_GAPS]])
        return (
            f'<div tabindex="0" role="group" aria-label="The item beside {escape(sample.title)}">'
            f"<table><caption>{escape(caption)}</caption>{self._head}<tbody>{rows}</tbody></table>"
            f'<p class="hint">{escape(rest)}{self._rule}</p></div>'
        )

    def _row(self, sample: Neighbour, part: Part, classes: str) -> str:
        if part.feature not in self._by_feature:
            self._by_feature[part.feature] = self._shared_cells(part)
        name, factors = self._by_feature[part.feature]
        cells = (
            f"{name}{_number_cells(self._values(sample, part))}{factors}{_number_cells([figure(part.gap)])}"
        )
        share = f'<span class="number">{escape(percent(part.share))}</span>{bar(part.share, classes)}'
        terms = (
            _terms(part.score) if part.score and part.score.terms and len(self._result.counted) > 1 else ""
        )
        return f'<tr>{cells}<td><span class="share">{share}</span></td></tr>{terms}'

    def _shared_cells(self, part: Part) -> tuple[str, str]:
        """The feature's name, and its scale and weight, which are the same for every sample."""
        factors = [rounded(part.scale, 5) if part.scale else "–"] * self._result.scaled
        factors += ["–" if part.scores else rounded(part.weight, 5)] * self._result.weighted
        return f'<th scope="row">{breakable(part.feature)}</th>', _number_cells(factors)

    def _values(self, sample: Neighbour, part: Part) -> tuple[str, str]:
        """The item's and the sample's."""
        if score := part.score:
            return f"{score.item:z.3f}", "–" if score.sample is None else f"{score.sample:z.3f}"
        if part.scores or part.feature in self._result.unprintable:
            return "", ""
        return brief(self._result.typed[part.feature]), brief(sample.values[part.feature])


def _terms(score: ScoreDetail) -> str:
    terms = "; ".join(f"{breakable(term.feature)}&nbsp;{term.difference:+.3f}" for term in score.terms)
    rest = f" and the others&nbsp;{score.rest:+.3f}" if score.rest else ""
    sentence = f"A score. The difference is from {terms}{rest}"
    return f'<tr class="terms"><td colspan="7" class="hint">{sentence}</td></tr>'
