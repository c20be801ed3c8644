from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from classifier.errors import Refusal
from classifier.services.outages import as_refusal


@contextmanager
def showing_refusals(form: BaseForm) -> Iterator[None]:
    """A refusal ends the block and is put on the form, which keeps what was typed."""
    try:
        yield
    except Exception as error:
        if (refusal := as_refusal(error)) is None:
            raise
        show_refusal(form, refusal)


def show_refusal(form: BaseForm, refusal: Refusal) -> None:
    """Put each complaint beside its field, or the whole message above the form if one has no field."""
    if refusal.fields and refusal.fields.keys() <= form.fields.keys():
        for name, problem in refusal.fields.items():
            form.add_error(name, as_sentence(problem))
    else:
        form.add_error(None, refusal.message)


def as_sentence(problem: str) -> str:
    """A whole sentence stays as it is: it may start with a name, such as k, whose case matters."""
    return problem if problem.endswith(".") else f"{problem[:1].upper()}{problem[1:]}."
