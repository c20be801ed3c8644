from django.forms import BaseForm

from classifier.errors import Refusal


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
