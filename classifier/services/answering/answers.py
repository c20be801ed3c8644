"""Classifying items."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Annotated, Any

import orjson
from django.conf import settings as site_settings
from msgspec import UNSET, Meta

from classifier.errors import BadInput, TooLarge
from classifier.kinds.base import Value
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.models import Dataset
from classifier.services.answering.explanations import MOST_TERMS, explain
from classifier.services.answering.results import Answer, Failure, Neighbour
from classifier.services.answering.verdicts import NO_VALUES, Verdicts
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.inputs import flag_field, whole_field
from classifier.services.store.browsing import sample_columns
from classifier.services.store.cells import parse_values
from classifier.services.store.datasets import SETTING_NAMES, SettingChanges, parse_settings
from classifier.services.store.schema import Schema

# Extra text counts toward the limit on a reply's values at this many characters a value.
_CHARACTERS_A_VALUE = 20
_FULL_FAILURES = 10
_DEFAULTS = Settings()


class AnswerOptions(SettingChanges, kw_only=True):
    """Settings for this call alone, how many samples to `show`, and whether to `explain` the answer."""

    show: Annotated[int, Meta(ge=0, le=MAX_SHOWN)] | None = None
    explain: bool = False

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "AnswerOptions":
        changes, show = {key: given[key] for key in SETTING_NAMES if key in given}, given.get("show")
        parse_settings(_DEFAULTS, changes)
        show = None if show is None else whole_field(show, "show", high=MAX_SHOWN)
        return cls(**changes, show=show, explain=flag_field(given.get("explain", False), "explain"))

    def over(self, base: Settings) -> Settings:
        changes = {key: value for key in SETTING_NAMES if (value := getattr(self, key)) is not UNSET}
        return replace(base, **changes) if changes else base


class _Outdated(Exception):
    """A neighbour was edited between the search and the reading of its name."""


def classify_item(*, dataset: Dataset, values: object, options: AnswerOptions) -> Answer:
    """The caller has checked that the user may see the dataset."""
    (answer,) = _classify(dataset, [values], options, listing=True)
    if isinstance(answer, BadInput):
        raise answer
    return answer


def classify_items(
    *, dataset: Dataset, items: Sequence[object], options: AnswerOptions
) -> list[Answer | Failure]:
    """Neighbours are listed only if the options ask for them."""
    answers = _classify(dataset, items, options, listing=options.show is not None or options.explain)
    failures = count(1)
    return [
        Failure(each.describe(brief=next(failures) > _FULL_FAILURES)) if isinstance(each, BadInput) else each
        for each in answers
    ]


def _classify(
    dataset: Dataset, items: Sequence[object], options: AnswerOptions, *, listing: bool
) -> list[Answer | BadInput]:
    # A schema's dataset has none, and then it is looked up.
    evaluation_stamp = vars(dataset).get("evaluation_stamp")
    try:
        return _Reply(snapshots.current(dataset), options, listing, evaluation_stamp).answer(items)
    except _Outdated:
        with snapshots.pinned(dataset) as snapshot:
            return _Reply(snapshot, options, listing, evaluation_stamp).answer(items)


class _Reply:
    """The answers to one request, within the limits on its time and size."""

    def __init__(
        self, snapshot: Snapshot, options: AnswerOptions, listing: bool, evaluation_stamp: str | None
    ):
        self.snapshot, self.schema, self.settings = (
            snapshot,
            snapshot.schema,
            options.over(snapshot.schema.settings),
        )
        self.show, self.explain, self.listing = options.show if listing else 0, options.explain, listing
        self.evaluation_stamp, self.size = evaluation_stamp, 0

    def answer(self, items: Sequence[object]) -> list[Answer | BadInput]:
        """In growing parts, so that a batch that would take too long is refused after a small one."""
        shown = min(MAX_SHOWN if self.show is None else self.show, len(self.snapshot.samples))
        width = len(self.schema.slots)
        explained = 3 * width + len(self.schema.scores) * (6 + 2 * min(width, MOST_TERMS))
        self._count(len(items) * shown * (5 + width + self.explain * explained))
        seconds = site_settings.LIMITS.batch_seconds
        answers: list[Answer | BadInput] = []
        began, size = time.monotonic(), 16
        while part := items[len(answers) : len(answers) + size]:
            part_began = time.monotonic()
            answers += self._answer_part(part)
            now, left = time.monotonic(), len(items) - len(answers)
            # A short part's time is mostly noise and set-up, so it foretells nothing.
            took = now - part_began
            if left and took > seconds / 40 and now - began + left * took / size > seconds:
                raise TooLarge(
                    f"This batch would take more than {seconds} s. Send it to classify-file instead."
                )
            size = min(size * 4, 2048)
        return answers

    def _count(self, values: int) -> None:
        self.size += values
        if self.size > (limit := site_settings.LIMITS.reply_values):
            raise TooLarge(
                f"The reply would hold {self.size:,} values, and the limit is {limit:,}. "
                "Lower show, or send the items to classify-file."
            )

    def _answer_part(self, items: Sequence[object]) -> list[Answer | BadInput]:
        layout, parsed = self.schema.layout, [_parse_item(self.schema, item) for item in items]
        rows = [[None] * len(layout.kinds) if isinstance(row, BadInput) else row for row in parsed]
        encoded = layout.encode(rows)
        verdicts = Verdicts(
            self.snapshot,
            self.settings,
            encoded,
            show=self.show,
            text_of=lambda item, column: rows[item][layout.places[column]],
            evaluation_stamp=self.evaluation_stamp,
        )
        neighbours = self._neighbours(verdicts, len(rows)) if self.listing else None
        answers: list[Answer | BadInput] = []
        for item, row in enumerate(parsed):
            if isinstance(row, BadInput) or not verdicts.answered(item):
                answers.append(row if isinstance(row, BadInput) else BadInput(NO_VALUES, field="values"))
                continue
            answers.append(answer := verdicts.describe(item))
            answer.neighbours = neighbours[item] if neighbours else UNSET
            if self.explain:
                explain(answer, self.snapshot, encoded[item], verdicts.answers.tie_rule[item])
        return answers

    def _neighbours(self, verdicts: Verdicts, item_count: int) -> list[list[Neighbour]]:
        found = [verdicts.answers.neighbours(item).tolist() for item in range(item_count)]
        ids = Counter(row[0] for each in found for row in each)
        stored = sample_columns(list(ids), 'id, name, "key", extra_json, revision, packed')
        if len(stored) < len(ids) or any(row[4] > self.schema.revision for row in stored):
            raise _Outdated
        self._count(sum(ids[row[0]] * len(row[3]) for row in stored) // _CHARACTERS_A_VALUE)
        named, labels = self.schema.named_values([row[5] for row in stored]), self.schema.label_kind.texts
        names = {row[0]: row[1] for row in stored}
        rest = {
            pk: (values, key or None, orjson.loads(extra or "{}"))
            for (pk, _, key, extra, *_), values in zip(stored, named, strict=True)
        }
        return [
            [Neighbour(pk, names[pk], labels[code], *rest[pk], *place) for pk, code, *place in each]
            for each in found
        ]


def _parse_item(schema: Schema, given: object) -> list[Value] | BadInput:
    try:
        return parse_values(schema, given)
    except BadInput as error:
        # Its traceback would keep the whole request alive until the next full collection.
        return error.with_traceback(None)
