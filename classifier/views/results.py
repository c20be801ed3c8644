"""An answer, laid out for the page."""

from dataclasses import asdict, dataclass

from classifier.errors import BadInput
from classifier.forms.items import ItemForm
from classifier.knn.settings import MAX_SHOWN
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.answering.results import Answer, Neighbour
from classifier.services.display.salience import leading_features

_RUNNERS_UP = 3
_MOST_TIED_ROWS = 30
_MOST_COLUMNS = 6


@dataclass
class Result:
    answer: Answer
    typed: dict[str, str | None]  # the item, by feature name
    columns: list[str]  # the features that the table has room for

    @property
    def hidden_columns(self) -> int:
        return len(self.typed) - len(self.columns)

    @property
    def voters(self) -> list[Neighbour]:
        return [each for each in self.answer.neighbours or () if each.vote]

    @property
    def unlisted_voters(self) -> int:
        return self.answer.voter_count - len(self.voters)


def result_of(form: ItemForm) -> Result | None:
    """None if the form is blank or, as it then says, at fault."""
    if not form.is_valid():
        return None
    try:
        answer = _answer(form)
    except BadInput as error:
        form.add_error(None, error.message)
        return None
    typed = {str(form[name].label): form[name].value() or None for name in form.field_names}
    places = leading_features(form.snapshot, _MOST_COLUMNS)
    return Result(answer, typed, [form.schema.names[place] for place in places])


def _answer(form: ItemForm) -> Answer:
    """With the voters and the next few. Only an answer tells how many a tie has let vote."""

    def showing(voters: int) -> Answer:
        options = AnswerOptions(
            **asdict(form.settings), show=min(voters + _RUNNERS_UP, MAX_SHOWN), explain=True
        )
        return classify_item(dataset=form.schema.dataset, values=form.values, options=options)

    answer = showing(form.settings.k)
    listed = min(answer.voter_count, _MOST_TIED_ROWS)
    return showing(listed) if listed > form.settings.k else answer
