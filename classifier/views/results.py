"""An answer, laid out for the page."""

from dataclasses import asdict, dataclass
from functools import cached_property

from classifier.errors import BadInput
from classifier.forms.items import ItemForm
from classifier.knn.reading.results import Answer, Neighbour
from classifier.knn.settings import MAX_SHOWN
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.display.plots import counted_features
from classifier.services.display.salience import ranked_features

_RUNNERS_UP = 3
_MOST_TIED_ROWS = 30
_MOST_COLUMNS = 6
_MOST_UNFOLDED = 10
_SCALES = {
    "standard": " divided by the scale (the feature's standard deviation)",
    "range": " divided by the scale (the feature's range)",
    "none": "",
}
_BLANK = "A sample's blank number differs by √((item \N{MINUS SIGN} mean)² + deviation²): see Overview."
_DISTANCES = {
    "euclidean": "the square root of the sum of the squared gaps",
    "manhattan": "the sum of the gaps",
    "chebyshev": "the largest gap",
}


@dataclass
class Result:
    answer: Answer
    typed: dict[str, str | None]  # the item, by feature name
    columns: list[str]  # the features that the table has room for
    counted: list[str]  # those that the distances count
    any_nominal: bool  # among those

    @property
    def hidden_columns(self) -> int:
        return len(set(self.counted) - set(self.columns))

    @property
    def has_blanks(self) -> bool:
        return None in self.typed.values()

    @property
    def unfolded(self) -> list[Neighbour]:
        return (self.answer.neighbours or [])[:_MOST_UNFOLDED]

    @property
    def folded(self) -> list[Neighbour]:
        return (self.answer.neighbours or [])[_MOST_UNFOLDED:]

    @cached_property
    def weighted(self) -> bool:
        return any(part.weight != 1 for part in self.unfolded[0].parts or ())

    @cached_property
    def rule(self) -> str:
        """How to check a distance by hand. It leaves out the steps that this answer does not take."""
        settings = self.answer.settings
        any_blank = any(
            each.values[name] is None for each in self.unfolded + self.folded for name in self.counted
        )
        weighting = ", times the weight" if self.weighted else ""
        sentences = [
            f"A gap is the difference in values{_SCALES[settings.scaling]}{weighting}.",
            "Unequal nominal values differ by 1." if self.any_nominal else "",
            _BLANK if any_blank else "",
            f"The distance is {_DISTANCES[settings.metric]}.",
        ]
        return " ".join(filter(None, sentences))

    @property
    def voters(self) -> list[Neighbour]:
        return [each for each in self.answer.neighbours or () if each.vote]

    @property
    def only_matches_vote(self) -> bool:
        """Under a vote by distance, samples at distance 0 leave the other neighbours no vote."""
        answer = self.answer
        outvoted = answer.voter_count < min(answer.settings.k, len(answer.neighbours or ()))
        return answer.settings.vote == "distance" and self.unfolded[0].distance == 0 and outvoted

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
    schema = form.schema
    counted = set(counted_features(schema, list((form.values or {}).values())))
    columns = list(range(len(schema.names)))
    if len(columns) > _MOST_COLUMNS:
        columns = sorted(
            [place for place in ranked_features(form.snapshot) if place in counted][:_MOST_COLUMNS]
        )
    return Result(
        answer,
        typed,
        columns=[schema.names[place] for place in columns],
        counted=[schema.names[place] for place in counted],
        any_nominal=not counted.isdisjoint(schema.layout.coded),
    )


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
