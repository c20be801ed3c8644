"""A table for each of a predicted number's voters. There may be a hundred, which a template draws slowly."""

from html import escape

from django import template
from django.utils.safestring import mark_safe

from classifier.templatetags.pages import breakable, brief
from classifier.views.comparables import Comparable, Line

register = template.Library()


@register.simple_tag
def comparable_tables(comparables: list[Comparable], label_name: str) -> str:
    return mark_safe(
        f'<div class="comparables">{"".join(_table(each, label_name) for each in comparables)}</div>'
    )


def _table(comparable: Comparable, label_name: str) -> str:
    share = f'<span>share <b class="own-share">{comparable.share}</b></span>'
    rows = [_row(f"Its {escape(label_name)}", comparable.own)]
    rows += [_row(_heading(line), line.change) for line in comparable.lines]
    return (
        f'<table class="comparable"><caption><b>{escape(comparable.sample.title)}</b>{share}</caption>'
        f"<tbody>{''.join(rows)}</tbody><tfoot>{_row('Adjusted', comparable.adjusted)}</tfoot></table>\n"
    )


def _heading(line: Line) -> str:
    percentage = f" <b>{line.percentage}</b>" if line.percentage else ""
    values = f"<small>{escape(' → '.join(map(brief, line.values)))}</small>" if line.values else ""
    return f"{breakable(line.title)}{percentage}{values}"


def _row(heading: str, number: str) -> str:
    return f'<tr><th scope="row">{heading}</th><td class="number">{number}</td></tr>'
