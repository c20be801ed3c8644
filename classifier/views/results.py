"""An answer, laid out for the page."""

from dataclasses import asdict
from typing import Any

from classifier.errors import BadInput
from classifier.forms.items import ItemForm
from classifier.knn.settings import MAX_SHOWN
from classifier.services.answering.answers import Answer, classify_item
from classifier.services.display.salience import leading_columns

_RUNNERS_UP = 3
_MOST_TIED_ROWS = 30
_MOST_COLUMNS = 6
_MOST_PARTS = 8
_MOST_VOTES = 6


def result_of(form: ItemForm) -> dict[str, Any] | None:
    """None if the form is blank or, as it then says, at fault."""
    if not form.is_valid():
        return None
    try:
        answer = _answer(form)
    except BadInput as error:
        form.add_error(None, error.message)
        return None
    schema, neighbours = form.schema, answer["neighbours"]
    names = [schema.names[column] for column in leading_columns(form.snapshot, _MOST_COLUMNS)]
    typed = {name: form[field].value() or None for name, field in form.field_names.items()}
    for each in neighbours:
        each["title"] = each["name"] or f"Sample {each['id']}"
        each["cells"] = [each["values"].get(name) for name in names]
    voters = [each | _parts(each, typed) for each in neighbours if each["vote"]]
    return answer | {
        "leading_votes": answer["votes"][:_MOST_VOTES],
        "other_votes": max(0, len(answer["votes"]) - _MOST_VOTES),
        "columns": names,
        "hidden_columns": len(schema.names) - len(names),
        "item_cells": [typed[name] for name in names],
        "voters": voters,
        "unlisted_voters": answer["voter_count"] - len(voters),
    }


def _answer(form: ItemForm) -> Answer:
    """With the voters and the next few. Only an answer tells how many a tie has let vote."""

    def showing(voters: int) -> Answer:
        options = asdict(form.settings) | {"show": min(voters + _RUNNERS_UP, MAX_SHOWN), "explain": True}
        return classify_item(dataset=form.schema.dataset, values=form.named_values, options=options)

    answer = showing(form.settings.k)
    listed = min(answer["voter_count"], _MOST_TIED_ROWS)
    return showing(listed) if listed > form.settings.k else answer


def _parts(voter: dict[str, Any], typed: dict[str, str | None]) -> dict[str, Any]:
    leading, rest = voter["parts"][:_MOST_PARTS], voter["parts"][_MOST_PARTS:]
    return {
        "parts": [
            part | {"item": typed.get(part["feature"]), "sample": voter["values"][part["feature"]]}
            for part in leading
        ],
        "other_parts": len(rest),
        "other_share": sum(part["share"] for part in rest),
    }
