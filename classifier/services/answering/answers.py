"""Classifying items."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import orjson
from django.conf import settings as site_settings
from msgspec import UNSET, Meta

from classifier.errors import BadInput, TooLarge
from classifier.knn.reading.explanations import MOST_SCORES, MOST_TERMS
from classifier.knn.reading.results import AnyAnswer
from classifier.knn.reading.verdicts import NO_VALUES, Form, Stored, Verdicts, as_it_is
from classifier.knn.reading.where import Same, Where, parse_filter
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.models import Dataset
from classifier.services.answering.models import model_of
from classifier.services.answering.results import Failure
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.inputs import flag_field, whole_field
from classifier.services.store.browsing import sample_columns
from classifier.services.store.cells import parse_items
from classifier.services.store.datasets import SETTING_NAMES, SettingChanges, parse_settings

# Extra text counts toward the limit on a reply's values at this many characters a value.
_CHARACTERS_A_VALUE = 20
_FULL_FAILURES = 10
_CELLS_AT_ONCE = 2_000_000
_DEFAULTS = Settings()


class AnswerOptions(SettingChanges, kw_only=True):
    """Settings for this call alone, how many samples to `show`, and whether to `explain` the answer.

    `where` limits the samples that may be neighbours, by features or the label. `same` lists the features
    on which a neighbour must equal the item.
    """

    show: Annotated[int, Meta(ge=0, le=MAX_SHOWN)] | None = None
    explain: bool = False
    where: Where | None = None
    same: Same | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "AnswerOptions":
        changes, show = {key: given[key] for key in SETTING_NAMES if key in given}, given.get("show")
        parse_settings(_DEFAULTS, changes)
        show = None if show is None else whole_field(show, "show", high=MAX_SHOWN)
        explain = flag_field(given.get("explain", False), "explain")
        # A filter is checked once the dataset's features are known.
        return cls(**changes, show=show, explain=explain, where=given.get("where"), same=given.get("same"))

    def over(self, base: Settings) -> Settings:
        changes = {key: value for key in SETTING_NAMES if (value := getattr(self, key)) is not UNSET}
        return replace(base, **changes) if changes else base


class NoMatch(BadInput):
    """The filter is sound, but no sample passes it."""

    code = "no_match"


class _Outdated(Exception):
    """A neighbour was edited between the search and the reading of its name."""


def classify_item(*, dataset: Dataset, values: object, options: AnswerOptions) -> AnyAnswer:
    """The caller has checked that the user may see the dataset."""
    (answer,), errors = _classify(dataset, [values], options, listing=True)
    if errors:
        raise errors[0]
    return answer


def classify_items(
    *, dataset: Dataset, items: Sequence[object], options: AnswerOptions, form: Form = as_it_is
) -> list[Any]:
    """An answer or a `Failure` for each item, in the `form` given. Neighbours are listed on request."""
    listing = options.show is not None or options.explain
    answers, errors = _classify(dataset, items, options, listing=listing, form=form)
    for earlier, (item, error) in enumerate(errors.items()):
        answers[item] = form(Failure(error.describe(brief=earlier >= _FULL_FAILURES)))
    return answers


def _classify(
    dataset: Dataset, items: Sequence[object], options: AnswerOptions, *, listing: bool, form: Form = as_it_is
) -> tuple[list[Any], dict[int, BadInput]]:
    # A schema's dataset has none, and then it is looked up.
    evaluation_stamp = vars(dataset).get("evaluation_stamp")
    snapshot = snapshots.current(dataset)
    # Explaining and adjusting read the neighbours' texts, which must be those of the snapshot's revision.
    if not (snapshot.schema.layout.textual and (options.explain or snapshot.schema.dataset.predicts_number)):
        with suppress(_Outdated):
            return _Reply(snapshot, options, listing, evaluation_stamp, form).answer(items)
    with snapshots.pinned(dataset) as snapshot:
        return _Reply(snapshot, options, listing, evaluation_stamp, form).answer(items)


class _Reply:
    """The answers to one request, within the limits on its time and size."""

    def __init__(
        self,
        snapshot: Snapshot,
        options: AnswerOptions,
        listing: bool,
        evaluation_stamp: str | None,
        form: Form,
    ):
        self.schema, self.model = snapshot.schema, model_of(snapshot, evaluation_stamp)
        self.settings = options.over(self.schema.settings)
        self.where = parse_filter(self.model, options.where, options.same)
        self.show, self.explain, self.listing = options.show if listing else 0, options.explain, listing
        self.form, self.size = form, 0

    def answer(self, items: Sequence[object]) -> tuple[list[Any], dict[int, BadInput]]:
        """Each item's answer, and in order the errors of those that have None.

        It goes in growing parts, so that a batch that would take too long is refused after a small one.
        """
        shown = min(MAX_SHOWN if self.show is None else self.show, len(self.model.samples))
        width, features = self.schema.layout.stored.width, len(self.schema.names)
        scores = min(len(self.schema.scores), MOST_SCORES)
        explained = (3 + 2 * self.model.predicts_number) * features + scores * (
            6 + 2 * min(features, MOST_TERMS)
        )
        self._count(len(items) * shown * (5 + width + self.explain * explained))
        seconds = site_settings.LIMITS.batch_seconds
        answers: list[Any] = []
        errors: dict[int, BadInput] = {}
        began, size = time.monotonic(), 16
        while part := items[len(answers) : len(answers) + size]:
            part_began = time.monotonic()
            described, failed = self._answer_part(part)
            for item, error in failed.items():
                errors[len(answers) + item] = error
            answers += described
            now, left = time.monotonic(), len(items) - len(answers)
            if not left:
                break
            # A short part's time is mostly noise and set-up, so it foretells nothing.
            took = now - part_began
            if took > seconds / 40 and now - began + left * took / size > seconds:
                # The first part may have paid for what is prepared once, such as a filter's samples.
                if len(answers) == len(part):
                    continue
                raise TooLarge(
                    f"This batch would take more than {seconds} s. Send it to classify-file instead."
                )
            # The engine is quickest with many items at once, so a quick start is followed by all that fit.
            affordable = int(size * seconds / 10 / max(took, 1e-6))
            size = min(max(4 * size, affordable), max(16, _CELLS_AT_ONCE // len(self.model.all_weights)))
        return answers, errors

    def _count(self, values: int) -> None:
        self.size += values
        if self.size > (limit := site_settings.LIMITS.reply_values):
            raise TooLarge(
                f"The reply would hold {self.size:,} values, and the limit is {limit:,}. "
                "Lower show, or send the items to classify-file."
            )

    def _answer_part(self, items: Sequence[object]) -> tuple[list[Any], dict[int, BadInput]]:
        layout = self.schema.layout
        rows, errors = parse_items(self.schema, items)
        verdicts = Verdicts(
            self.model,
            layout.encode(rows),
            layout.texts(rows),
            settings=self.settings,
            show=self.show,
            where=self.where,
            text_of=lambda item, column: rows[item][layout.places[column]],
        )
        stored = self._stored(verdicts) if self.listing else None
        described = verdicts.describe(stored, listing=self.listing, explain=self.explain, form=self.form)
        unanswered = (verdicts.answers.labels < 0).nonzero()[0].tolist()
        return described, {item: errors.get(item) or _unanswered(verdicts, item) for item in unanswered}

    def _stored(self, verdicts: Verdicts) -> dict[int, Stored]:
        answers = verdicts.answers
        found = [pk for item in range(len(answers)) for pk in answers.neighbours(item)["id"].tolist()]
        ids = list(set(found))
        rows = sample_columns(ids, 'id, name, "key", extra_json, revision, packed, texts_json')
        if len(rows) < len(ids) or any(row[4] > self.schema.revision for row in rows):
            raise _Outdated
        characters = {row[0]: len(row[3]) + len(row[6] or "") for row in rows}
        self._count(sum(map(characters.__getitem__, found)) // _CHARACTERS_A_VALUE)
        named = self.schema.named_values([row[5] for row in rows], [row[6] for row in rows])
        return {
            pk: (name, values, key or None, orjson.loads(extra) if extra else {})
            for (pk, name, key, extra, *_), values in zip(rows, named, strict=True)
        }


def _unanswered(verdicts: Verdicts, item: int) -> BadInput:
    if (problem := verdicts.problem(item)) == NO_VALUES:
        return BadInput(problem, field="values")
    return NoMatch(problem, field="same" if verdicts.where.same else "where")
