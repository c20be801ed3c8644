"""The rows that explain a distance. A page has hundreds of their cells, which a template draws slowly."""

from html import escape

from django import template
from django.utils.safestring import mark_safe

from classifier.forms.features import rounded
from classifier.knn.reading.results import Neighbour, Part, ScoreDetail
from classifier.templatetags.pages import bar, breakable, brief, figure, percent
from classifier.values import counted
from classifier.views.results import Result

register = template.Library()

_MOST_ROWS = 8


@register.simple_tag
def gap_rows(result: Result, sample: Neighbour, classes: str) -> str:
    return mark_safe(
        "".join(_row(result, sample, part, classes) for part in (sample.parts or [])[:_MOST_ROWS])
    )


@register.filter
def other_gaps(sample: Neighbour) -> str:
    """A sentence on the parts that have no row."""
    if not (others := (sample.parts or [])[_MOST_ROWS:]):
        return ""
    return f"{percent(sum(part.share for part in others))} is from {counted(len(others), 'more feature')}."


def _row(result: Result, sample: Neighbour, part: Part, classes: str) -> str:
    values = "".join(f'<td class="number">{escape(each)}</td>' for each in _values(result, sample, part))
    figures = [rounded(part.scale, 5) if part.scale else "–"] * result.scaled
    figures += ["–" if part.scores else rounded(part.weight, 5)] * result.weighted
    cells = "".join(f'<td class="number">{each}</td>' for each in [*figures, figure(part.gap)])
    share = f'<span class="number">{escape(percent(part.share))}</span>{bar(part.share, classes)}'
    terms = _terms(part.score) if part.score and part.score.terms and len(result.counted) > 1 else ""
    name = f'<th scope="row">{breakable(part.feature)}</th>'
    return f'<tr>{name}{values}{cells}<td><span class="share">{share}</span></td></tr>{terms}'


def _values(result: Result, sample: Neighbour, part: Part) -> tuple[str, str]:
    """The item's and the sample's."""
    if score := part.score:
        return f"{score.item:z.3f}", "–" if score.sample is None else f"{score.sample:z.3f}"
    if part.scores or part.feature in result.unprintable:
        return "", ""
    return brief(result.typed[part.feature]), brief(sample.values[part.feature])


def _terms(score: ScoreDetail) -> str:
    terms = "; ".join(f"{breakable(term.feature)}&nbsp;{term.difference:+.3f}" for term in score.terms)
    rest = f" and the others&nbsp;{score.rest:+.3f}" if score.rest else ""
    sentence = f"A score. The difference is from {terms}{rest}"
    return f'<tr class="terms"><td colspan="7" class="hint">{sentence}</td></tr>'
