"""What scores are called, on the site and in the classes alike."""

from collections.abc import Container
from itertools import chain, count


def score_names(
    labels: list[str | None], features: Container[str], number_name: str | None = None
) -> list[str]:
    """`labels` are those that they lean to. No two names are the same, and none is a feature's.

    `number_name` is the label's name, where that is a number.
    """
    names: list[str] = []
    for label in labels:
        stem = f"{number_name} score" if number_name else f"leans to {label or 'a former label'}"
        tried = chain([stem], (f"{stem} ({number})" for number in count(2)))
        names.append(next(name for name in tried if name not in names and name not in features))
    return names
