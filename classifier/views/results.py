"""An answer, laid out for the page."""

from dataclasses import asdict, dataclass
from itertools import islice

from classifier.errors import BadInput
from classifier.forms.items import ItemForm
from classifier.kinds.base import Kind
from classifier.kinds.date import Date
from classifier.kinds.nominal import Nominal
from classifier.kinds.text import Text
from classifier.kinds.vector import Vector
from classifier.knn.reading.results import AnyAnswer, Neighbour, NumberAnswer
from classifier.knn.settings import MAX_SHOWN
from classifier.lazy import lazy
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.display.axes import counted_features
from classifier.services.display.salience import ranked_features
from classifier.views.comparables import Valuation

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
_COSINE = (
    "The distance is 1 less the cosine of the angle between the two rows, once scaled and weighted. "
    "A gap is half their squared difference at unit length, so the gaps add up to it."
)
_KINDS: dict[type[Kind], str] = {
    Nominal: "Unequal nominal values differ by 1.",
    Date: "Dates differ by the days between them; if tuned, also by season, weekday and time of day.",
    Text: "Texts differ by 0 if the same, and by about 1 if they have nothing in common.",
    Vector: "Vectors differ by 0 in the same direction, and by 1 at right angles.",
}


@dataclass
class Result:
    answer: AnyAnswer
    typed: dict[str, str | None]  # the item, by feature name
    columns: list[str]  # the features that the table has room for
    counted: dict[str, type[Kind]]  # those that the distances count
    filtered: str  # a sentence on the filter, if there is one
    valuation: Valuation | None

    @lazy
    def texts(self) -> list[str]:
        """Each gets a row under each sample."""
        return [name for name, kind in self.counted.items() if kind is Text]

    @lazy
    def unprintable(self) -> set[str]:
        """Features whose values are too long for a table of gaps."""
        return {name for name, kind in self.counted.items() if kind in (Text, Vector)}

    @property
    def hidden_columns(self) -> int:
        return len(set(self.counted) - {*self.columns, *self.texts})

    @property
    def table_width(self) -> int:
        """A sample's name, label, distance and vote come before its values."""
        return 4 + len(self.columns)

    @property
    def opens_first_gaps(self) -> bool:
        """Texts and adjustments explain an answer better than its gaps do."""
        return not (self.texts or (self.valuation and self.valuation.adjusts))

    @property
    def has_blanks(self) -> bool:
        return None in self.typed.values()

    @property
    def unfolded(self) -> list[Neighbour]:
        return (self.answer.neighbours or [])[:_MOST_UNFOLDED]

    @property
    def folded(self) -> list[Neighbour]:
        return (self.answer.neighbours or [])[_MOST_UNFOLDED:]

    @lazy
    def weighted(self) -> bool:
        return any(part.weight != 1 for part in self.unfolded[0].parts or ())

    @lazy
    def scaled(self) -> bool:
        parts = self.unfolded[0].parts or ()
        return self.answer.settings.scaling != "none" and any(
            each.feature not in self.unprintable for each in parts
        )

    @lazy
    def rule(self) -> str:
        """How to check a distance by hand. It leaves out the steps that this answer does not take."""
        settings = self.answer.settings
        if settings.metric == "cosine":
            return _COSINE
        any_blank = any(
            each.values[name] is None for each in self.unfolded + self.folded for name in self.counted
        )
        weighting = ", times the weight" if self.weighted else ""
        sentences = [
            f"A gap is the difference in values{_SCALES[settings.scaling] * self.scaled}{weighting}.",
            *(sentence for kind, sentence in _KINDS.items() if kind in self.counted.values()),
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
        return answer.settings.vote != "uniform" and self.unfolded[0].distance == 0 and outvoted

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
    schema = form.schema
    typed = {
        name: form.data.get(field) or None for name, field in zip(schema.names, form.field_names, strict=True)
    }
    counted = counted_features(schema, list((form.values or {}).values()))
    valuation = None
    if isinstance(answer, NumberAnswer):
        valuation = Valuation(answer, typed, form.snapshot.samples.stats.variance[-1] ** 0.5)
    return Result(
        answer,
        typed,
        columns=[schema.names[place] for place in _columns(form, set(counted))],
        counted={schema.names[place]: type(schema.kinds[place]) for place in counted},
        filtered=form.filter.describe(answer.qualified) if answer.qualified else "",
        valuation=valuation,
    )


def _columns(form: ItemForm, counted: set[int]) -> list[int]:
    """All the features if there is room. If not, those of the filter, and then those that matter most."""
    schema = form.schema
    texts = counted.intersection(schema.layout.textual)
    if len(schema.names) - len(texts) <= _MOST_COLUMNS:
        return [place for place in range(len(schema.names)) if place not in texts]
    filtered = [place for place in map(schema.place, form.filter.names()) if place is not None]
    ranked = (place for place in ranked_features(form.snapshot) if place in counted and place not in texts)
    return sorted(list(dict.fromkeys([*filtered, *islice(ranked, _MOST_COLUMNS)]))[:_MOST_COLUMNS])


def _answer(form: ItemForm) -> AnyAnswer:
    """With the voters and the next few. Only an answer tells how many a tie has let vote."""

    def showing(voters: int) -> AnyAnswer:
        options = AnswerOptions(
            **asdict(form.settings),
            **form.filter_options,
            show=min(voters + _RUNNERS_UP, MAX_SHOWN),
            explain=True,
        )
        answer = classify_item(dataset=form.schema.dataset, values=form.values, options=options)
        # The answer may be from a later revision than the form, by whose features the page is laid out.
        if any(each.values.keys() != set(form.schema.names) for each in (answer.neighbours or [])[:1]):
            raise BadInput("The dataset's features were changed just now. Reload the page.")
        return answer

    answer = showing(form.settings.k)
    listed = min(answer.voter_count, _MOST_TIED_ROWS)
    return showing(listed) if listed > form.settings.k else answer
