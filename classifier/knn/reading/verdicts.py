"""The engine's answers for a batch of items, with all that is read from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import UNSET

from classifier.kinds.base import Texts, Value
from classifier.kinds.numeric import shown_numbers
from classifier.knn.answers import RankedVote
from classifier.knn.estimates import Comparables, Estimates
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.model import Calibrated, Model
from classifier.knn.reading.explanations import TIE_RULES, adjustments_of, distance_parts
from classifier.knn.reading.notes import Notes, TextOf
from classifier.knn.reading.results import Answer, AnyAnswer, Neighbour, Note, NumberAnswer, Part, Vote
from classifier.knn.settings import Settings
from classifier.lazy import lazy
from classifier.values import listed, quote

NO_VALUES = "The item gives no value for any feature that counts. Fill in at least one."

# A sample's name, values, key and extra columns.
Stored = tuple[str, dict[str, Value], str | None, dict[str, str]]
# Makes of an answer what its receiver needs, such as its JSON.
Form = Callable[[Any], Any]


def as_it_is(answer: Any) -> Any:
    return answer


class _Memo(dict[tuple[Any, ...], Any]):
    """A function's result for each tuple of arguments. `functools.cache` is slow to set up for one item."""

    def __init__(self, function: Callable[..., Any], form: Form):
        self._function, self._form = function, form

    def __missing__(self, arguments: tuple[Any, ...]) -> Any:
        answer = self._function(*arguments)
        formed = self[arguments] = answer and self._form(answer)
        return formed


class Verdicts:
    """Making it only searches. All else is worked out when first asked for, for the whole batch at once."""

    def __init__(
        self,
        model: Model,
        values: np.ndarray,
        texts: Texts | None = None,
        *,
        settings: Settings | None = None,
        show: int | None = 0,
        where: Filter | None = None,
        text_of: TextOf = lambda item, column: "its value",
    ):
        """`values` [item, column] and `texts` are as the layout gives them."""
        self.model, self.settings = model, settings or model.settings
        self._texts, self._text_of = texts or {}, text_of
        self.items = model.extend(values, texts)
        self.where = where or NO_FILTER
        self.answers = model.classify(self.items, self.settings, show=show, where=self.where)
        # What was calibrated holds only for the model's own settings, and with every sample to choose from.
        self._calibrated = model.calibrated if self.settings == model.settings and not where else Calibrated()

    def problem(self, item: int) -> str:
        """Why an item was not answered."""
        blank = np.isnan(self.items[item])
        if not self.where or blank[self.model.all_weights > 0].all():
            return NO_VALUES
        if names := self._names([column for column in self.where.same if blank[column]]):
            return f"No sample matches the filter: it asks for the same {names}, which the item leaves blank."
        same = self._names(self.where.same)
        return f"No sample matches the filter{same and f', which asks for the same {same} as the item has'}."

    def _names(self, columns: Sequence[int]) -> str:
        return listed([quote(self.model.column_name(column)) for column in columns])

    @lazy
    def _estimates(self) -> Estimates:
        model = self.model
        return Estimates(model.samples, self.items, self.answers, model.scores, self._texts, model.texts)

    @property
    def values(self) -> np.ndarray:
        """[item], where the label is a number. NaN for an item that was not answered."""
        return self._estimates.values

    @lazy
    def intervals(self) -> np.ndarray | None:
        """[item, low or high], or None if none were calibrated for these answers."""
        intervals = self._calibrated.intervals
        return intervals.around(self.values, self._estimates.spreads) if intervals else None

    @lazy
    def _notes(self) -> Notes:
        return Notes(
            self.model,
            self.settings,
            self.items,
            self._texts,
            self.answers,
            self._text_of,
            filtered=bool(self.where),
        )

    def notes(self, item: int) -> list[Note]:
        return self._notes.of(item)

    @property
    def noted(self) -> np.ndarray:
        """The answered items that have any note."""
        return (self._notes.noted & (self.answers.labels >= 0)).nonzero()[0]

    def plausible_sets(self) -> tuple[list[list[str] | None], np.ndarray]:
        """Lists of plausible labels, and each item's index into them."""
        chosen, places = self.answers.unlike()
        votes = self.answers.ranked_votes_of(chosen)
        distinct = {vote: at for at, vote in enumerate(dict.fromkeys(votes))}
        which = np.fromiter(map(distinct.get, votes), np.intp, len(votes))
        return list(map(self._plausible, distinct)), which[places]

    def _plausible(self, vote: RankedVote) -> list[str] | None:
        texts, among = self.model.label_kind.texts, self._calibrated.plausible
        plausible = among(*zip(*vote, strict=True)) if among and vote else None
        return None if plausible is None else [texts[code] for code in plausible]

    def _parts(self, item: int, ids: np.ndarray) -> list[list[Part]]:
        texts = {column: [each[item]] for column, each in self._texts.items()}
        return distance_parts(self.model, self.settings, self.items[item], texts, ids)

    def neighbours(
        self, item: int, stored: Mapping[int, Stored] | None = None, *, explain: bool = False
    ) -> list[Neighbour]:
        found, texts = self.answers.neighbours(item), self.model.label_kind.texts
        neighbours = []
        for pk, code, *place in found.tolist():
            name, values, key, extra = stored[pk] if stored else ("", {}, None, {})
            neighbours.append(Neighbour(pk, name, texts[code], values, key, extra, *place))
        if explain:
            for neighbour, parts in zip(neighbours, self._parts(item, found["id"]), strict=True):
                neighbour.parts = parts
        if self.model.predicts_number:
            self._adjust(neighbours, self._estimates.comparables(item, found["id"]), explain)
        return neighbours

    def _adjust(self, neighbours: list[Neighbour], comparables: Comparables, explain: bool) -> None:
        labels, adjusted = shown_numbers(comparables.labels).tolist(), comparables.adjusted.tolist()
        steps: Iterable[Any] = adjustments_of(self.model, comparables) if explain else repeat(UNSET)
        for neighbour, label, value, adjustments in zip(neighbours, labels, adjusted, steps, strict=False):
            neighbour.label, neighbour.adjusted, neighbour.adjustments = label, value, adjustments

    def describe(
        self,
        stored: Mapping[int, Stored] | None = None,
        *,
        listing: bool = False,
        explain: bool = False,
        form: Form = as_it_is,
    ) -> list[Any]:
        """Every item's answer, or None if it has a `problem`. `stored` is what is known of the neighbours.

        Items whose answers are equal may share one object, for which `form` is called once.
        """
        make = self._number_answer if self.model.predicts_number else self._label_answer
        described: list[Any]
        if listing or explain:
            described, own = [None] * len(self.items), (self.answers.labels >= 0).nonzero()[0]
        else:
            every = np.arange(len(self.items))
            by_vote_alone = not (self.model.predicts_number or self.where.same)
            chosen, places = self.answers.unlike() if by_vote_alone else (every, every)
            formed = map(_Memo(make, form).__getitem__, self._arguments(chosen))
            described, own = np.fromiter(formed, object, len(chosen))[places].tolist(), self.noted
        for item, arguments in zip(own.tolist(), self._arguments(own), strict=True):
            answer: Any = make(*arguments)
            answer.notes = self.notes(item)
            if listing or explain:
                answer.neighbours = self.neighbours(item, stored, explain=explain)
            if explain and isinstance(answer, Answer):
                answer.tie_rule = TIE_RULES.get(self.answers.tie_rule[item])
            described[item] = form(answer)
        return described

    def _arguments(self, items: np.ndarray) -> Iterator[tuple[Any, ...]]:
        """For each of these items, what makes its answer without notes or neighbours."""
        answers = self.answers
        qualified = answers.qualified[items].tolist() if self.where else repeat(UNSET)
        own: tuple[Iterable[Any], ...]
        if self.model.predicts_number:
            intervals = repeat(None) if self.intervals is None else map(tuple, self.intervals[items].tolist())
            own = self.values[items].tolist(), intervals, self._estimates.geometric[items].tolist()
        else:
            own = answers.ranked_votes_of(items), answers.tie_rule[items].tolist()
        return zip(answers.voter_count[items].tolist(), qualified, *own, strict=False)

    def _label_answer(self, voters: int, qualified: Any, vote: RankedVote, tie_rule: int) -> AnyAnswer | None:
        if not voters:
            return None
        texts = self.model.label_kind.texts
        votes = [Vote(texts[code], share) for code, share in vote]
        return self._answer(
            Answer, voters, qualified, votes[0].label, tie_rule > 0, votes, self._plausible(vote)
        )

    def _number_answer(self, voters: int, qualified: Any, *own: Any) -> AnyAnswer | None:
        return self._answer(NumberAnswer, voters, qualified, *own) if voters else None

    def _answer(self, kind: type[AnyAnswer], voters: int, qualified: Any, *own: Any) -> AnyAnswer:
        revision, settings = self.model.revision, self.settings
        return kind(
            *own, voter_count=voters, notes=[], revision=revision, settings=settings, qualified=qualified
        )
