"""The engine's answers for a batch of items, with all that is read from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from msgspec import UNSET

from classifier.kinds.base import Texts, Value
from classifier.kinds.numeric import shown_numbers
from classifier.knn.estimates import Comparables, Estimates
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.model import Calibrated, Model
from classifier.knn.reading.explanations import TIE_RULES, adjustments_of, distance_parts
from classifier.knn.reading.notes import Notes, TextOf
from classifier.knn.reading.results import Answer, AnyAnswer, Neighbour, Note, NumberAnswer, Part, Vote
from classifier.knn.settings import Settings
from classifier.values import listed, quote

NO_VALUES = "The item gives no value for any feature that counts. Fill in at least one."

# A sample's name, values, key and extra columns.
Stored = tuple[str, dict[str, Value], str | None, dict[str, str]]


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

    def answered(self, item: int) -> bool:
        return bool(self.answers.labels[item] >= 0)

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

    @cached_property
    def _estimates(self) -> Estimates:
        model = self.model
        return Estimates(model.samples, self.items, self.answers, model.scores, self._texts, model.texts)

    @property
    def values(self) -> np.ndarray:
        """[item], where the label is a number. NaN for an item that was not answered."""
        return self._estimates.values

    @cached_property
    def intervals(self) -> np.ndarray | None:
        """[item, low or high], or None if none were calibrated for these answers."""
        intervals = self._calibrated.intervals
        return intervals.around(self.values, self._estimates.spreads) if intervals else None

    @cached_property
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
        return np.flatnonzero(self._notes.noted & (self.answers.labels >= 0))

    def plausible_labels(self, item: int) -> list[str] | None:
        readings, which = self._votes
        return readings[which[item]][1]

    def plausible_sets(self) -> tuple[list[list[str] | None], np.ndarray]:
        """Lists of plausible labels, and each item's index into them."""
        readings, which = self._votes
        return [plausible for _, plausible in readings], which

    @cached_property
    def _votes(self) -> tuple[list[tuple[list[Vote], list[str] | None]], np.ndarray]:
        """The distinct votes, winner first, with their plausible labels; and each item's index into them."""
        winners, (starts, codes, shares) = self.answers.labels, self.answers.flat_votes()
        counts = np.diff(starts)
        # Most votes are unanimous, and those take no work for each item.
        present, which = np.unique(winners, return_inverse=True)
        distinct = {((code, 1.0),) * (code >= 0): at for at, code in enumerate(present.tolist())}
        if len(divided := np.flatnonzero(counts > 1)):
            items, kept = np.repeat(divided, counts[divided]), np.repeat(counts > 1, counts)
            codes, shares = codes[kept], shares[kept]
            order = np.lexsort((self.model.label_kind.rank[codes], -shares, codes != winners[items], items))
            pairs = tuple(zip(codes[order].tolist(), shares[order].tolist(), strict=True))
            bounds = pairwise([0, *np.cumsum(counts[divided]).tolist()])
            which[divided] = [distinct.setdefault(pairs[start:stop], len(distinct)) for start, stop in bounds]
        return [self._read_vote(vote) for vote in distinct], which

    def _read_vote(self, vote: tuple[tuple[int, float], ...]) -> tuple[list[Vote], list[str] | None]:
        texts, among = self.model.label_kind.texts, self._calibrated.plausible
        plausible = among(*zip(*vote, strict=True)) if among and vote else None
        named = None if plausible is None else [texts[code] for code in plausible]
        return [Vote(texts[code], share) for code, share in vote], named

    def parts(self, item: int, ids: np.ndarray) -> list[list[Part]]:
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
            for neighbour, parts in zip(neighbours, self.parts(item, found["id"]), strict=True):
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
        self, stored: Mapping[int, Stored] | None = None, *, listing: bool = False, explain: bool = False
    ) -> list[AnyAnswer | None]:
        """Every item's answer, or None if it has a `problem`. `stored` is what is known of the neighbours."""
        kind = NumberAnswer if self.model.predicts_number else Answer
        own = self._number_fields() if self.model.predicts_number else self._label_fields()
        revision, settings, counts = self.model.revision, self.settings, self.answers.voter_count.tolist()
        qualified = self.answers.qualified.tolist() if self.where else repeat(UNSET)
        described: list[Any] = [
            kind(*fields, voter_count=count, notes=[], revision=revision, settings=settings, qualified=passed)
            if count
            else None
            for fields, count, passed in zip(own, counts, qualified, strict=False)
        ]
        for item in self.noted.tolist():
            described[item].notes = self.notes(item)
        for item, answer in enumerate(described if listing or explain else ()):
            if answer:
                answer.neighbours = self.neighbours(item, stored, explain=explain)
                if explain and isinstance(answer, Answer):
                    answer.tie_rule = TIE_RULES.get(self.answers.tie_rule[item])
        return described

    def _label_fields(self) -> Iterator[tuple[Any, ...]]:
        readings, which = self._votes
        fields = [
            (votes[0].label if votes else "", tie, votes, plausible)
            for votes, plausible in readings
            for tie in (False, True)
        ]
        return map(fields.__getitem__, (2 * which + (self.answers.tie_rule > 0)).tolist())

    def _number_fields(self) -> Iterator[tuple[Any, ...]]:
        intervals = repeat(None) if self.intervals is None else map(tuple, self.intervals.tolist())
        return zip(self.values.tolist(), intervals, self._estimates.geometric.tolist(), strict=False)
