"""The engine's answers for a batch of items, with all that is read from them."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from classifier.kinds.base import Texts, Value
from classifier.knn.model import Model
from classifier.knn.reading.explanations import TIE_RULES, distance_parts
from classifier.knn.reading.notes import Notes, TextOf
from classifier.knn.reading.results import Answer, Neighbour, Note, Part, Vote
from classifier.knn.settings import Settings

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
        where: Any = None,
        text_of: TextOf = lambda item, column: "its value",
    ):
        """`values` [item, column] and `texts` are as the layout gives them."""
        self.model, self.settings = model, settings or model.settings
        self._texts, self._text_of = texts or {}, text_of
        self.items = model.extend(values, texts)
        self.answers = model.classify(self.items, self.settings, show=show)
        self._calibrated = self.settings == model.settings

    def answered(self, item: int) -> bool:
        return bool(self.answers.labels[item] >= 0)

    def problem(self, item: int) -> str:
        """Why an item was not answered."""
        return NO_VALUES

    @cached_property
    def _notes(self) -> Notes:
        return Notes(self.model, self.settings, self.items, self._texts, self.answers, self._text_of)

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
        texts, among = self.model.label_kind.texts, self.model.calibrated.plausible
        plausible = among(*zip(*vote, strict=True)) if among and vote and self._calibrated else None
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
        return neighbours

    def describe(
        self, stored: Mapping[int, Stored] | None = None, *, listing: bool = False, explain: bool = False
    ) -> list[Answer | None]:
        """Every item's answer, or None if it has a `problem`. `stored` is what is known of the neighbours."""
        revision, settings = self.model.revision, self.settings
        notes: list[list[Note]] = [[] for _ in self.items]
        for item in self.noted.tolist():
            notes[item] = self.notes(item)
        rules, counts = self.answers.tie_rule.tolist(), self.answers.voter_count.tolist()
        readings, which = self._votes
        read = map(readings.__getitem__, which.tolist())
        described = [
            Answer(
                votes[0].label,
                rule > 0,
                votes,
                plausible,
                voter_count=count,
                notes=noted,
                revision=revision,
                settings=settings,
            )
            if votes
            else None
            for (votes, plausible), rule, count, noted in zip(read, rules, counts, notes, strict=True)
        ]
        for item, answer in enumerate(described if listing or explain else ()):
            if answer:
                answer.neighbours = self.neighbours(item, stored, explain=explain)
                if explain:
                    answer.tie_rule = TIE_RULES.get(rules[item])
        return described
