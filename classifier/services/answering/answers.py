"""Classifying items, with the answers in the shape that the API returns."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings as site_settings

from classifier.errors import BadInput, TooLarge
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.models import Dataset
from classifier.services.answering.explanations import explain
from classifier.services.answering.verdicts import NO_VALUES, Verdicts, stored_neighbours
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.inputs import flag_field, whole_field
from classifier.services.store.cells import encode_items, parse_values
from classifier.services.store.datasets import SETTING_NAMES, parse_settings
from classifier.services.store.schema import Schema, Value

OPTIONS = (*SETTING_NAMES, "show", "explain")

Answer = dict[str, Any]


class _Outdated(Exception):
    """A neighbour was edited between the search and the reading of its name."""


@dataclass(frozen=True)
class _Options:
    settings: Settings
    show: int | None
    explain: bool


def classify_item(*, dataset: Dataset, values: object, options: Mapping[str, Any]) -> Answer:
    """`options` has any of OPTIONS. The caller has checked that the user may see the dataset."""
    (answer,) = _classify(dataset, [values], options)
    if isinstance(answer, BadInput):
        raise answer
    return answer


def classify_items(*, dataset: Dataset, items: Sequence[object], options: Mapping[str, Any]) -> list[Answer]:
    """An item that fails gives {"error": ...} in its place. Neighbours are listed only if `show` is given."""
    listing = options.get("show") is not None or options.get("explain") is True
    answers = _classify(dataset, items, options if listing else {**options, "show": 0})
    for answer in answers:
        if not (listing or isinstance(answer, BadInput)):
            del answer["neighbours"]
    return [{"error": answer.as_json()} if isinstance(answer, BadInput) else answer for answer in answers]


def _classify(
    dataset: Dataset, items: Sequence[object], options: Mapping[str, Any]
) -> list[Answer | BadInput]:
    # A schema's dataset has none, and then it is looked up.
    evaluation_stamp = vars(dataset).get("evaluation_stamp")
    try:
        return _answer_all(snapshots.current(dataset), items, options, evaluation_stamp)
    except _Outdated:
        with snapshots.pinned(dataset) as snapshot:
            return _answer_all(snapshot, items, options, evaluation_stamp)


def _parse_options(schema: Schema, given: Mapping[str, Any]) -> _Options:
    show = given.get("show")
    return _Options(
        settings=parse_settings(schema.settings, {key: given[key] for key in SETTING_NAMES if key in given}),
        show=None if show is None else whole_field(show, "show", high=MAX_SHOWN),
        explain=flag_field(given.get("explain", False), "explain"),
    )


def _answer_all(
    snapshot: Snapshot, items: Sequence[object], given: Mapping[str, Any], evaluation_stamp: str | None
) -> list[Answer | BadInput]:
    """In growing parts, so that a batch that would take too long is refused after a small one."""
    options = _parse_options(snapshot.schema, given)
    _check_reply_size(snapshot, len(items), options)
    seconds = site_settings.LIMITS.batch_seconds
    answers: list[Answer | BadInput] = []
    began, size = time.monotonic(), 16
    while part := items[len(answers) : len(answers) + size]:
        part_began = time.monotonic()
        answers += _answer_part(snapshot, part, options, evaluation_stamp)
        now, left = time.monotonic(), len(items) - len(answers)
        # A short part's time is mostly noise and set-up, so it foretells nothing.
        if (
            left
            and now - part_began > seconds / 40
            and now - began + left * (now - part_began) / size > seconds
        ):
            raise TooLarge(f"This batch would take more than {seconds} s. Send it to classify-file instead.")
        size = min(size * 4, 2048)
    return answers


def _check_reply_size(snapshot: Snapshot, item_count: int, options: _Options) -> None:
    shown = min(MAX_SHOWN if options.show is None else options.show, len(snapshot.samples))
    values = item_count * shown * (5 + len(snapshot.schema.features) * (4 if options.explain else 1))
    if values > (limit := site_settings.LIMITS.reply_values):
        raise TooLarge(
            f"The reply would hold {values:,} values, and the limit is {limit:,}. "
            "Lower show, or send the items to classify-file."
        )


def _answer_part(
    snapshot: Snapshot, items: Sequence[object], options: _Options, evaluation_stamp: str | None
) -> list[Answer | BadInput]:
    schema = snapshot.schema
    parsed = [_parse_item(schema, item) for item in items]
    rows = [[None] * len(schema.features) if isinstance(row, BadInput) else row for row in parsed]
    encoded = encode_items(schema, rows)
    verdicts = Verdicts(
        snapshot,
        options.settings,
        encoded,
        show=options.show,
        text_of=lambda item, column: rows[item][column],
        evaluation_stamp=evaluation_stamp,
    )
    neighbours = _neighbours(schema, verdicts, len(rows)) if options.show != 0 else [[] for _ in rows]
    shared = {
        "revision": schema.revision,
        "settings": {key: getattr(options.settings, key) for key in SETTING_NAMES},
    }
    answers: list[Answer | BadInput] = []
    for item, row in enumerate(parsed):
        if isinstance(row, BadInput):
            answers.append(row)
        elif not verdicts.answered(item):
            answers.append(BadInput(NO_VALUES, field="values"))
        else:
            answers.append(answer := verdicts.describe(item) | {"neighbours": neighbours[item]} | shared)
            if options.explain:
                explain(answer, snapshot, options.settings, encoded[item], verdicts.answers.tie_rule[item])
    return answers


def _parse_item(schema: Schema, given: object) -> list[Value] | BadInput:
    try:
        return parse_values(schema, given)
    except BadInput as error:
        return error


def _neighbours(schema: Schema, verdicts: Verdicts, item_count: int) -> list[list[dict[str, Any]]]:
    found = [[column.tolist() for column in verdicts.answers.neighbours(item)] for item in range(item_count)]
    ids = list({sample_id for each in found for sample_id in each[0]})
    stored = stored_neighbours(ids)
    if len(stored) < len(ids) or any(row.revision > schema.revision for row in stored.values()):
        raise _Outdated
    values = dict(zip(stored, schema.named_values([row.packed for row in stored.values()]), strict=True))
    return [
        [
            {
                "id": sample_id,
                "name": stored[sample_id].name,
                "label": schema.label_texts[code],
                "distance": distance,
                "vote": vote,
                "values": values[sample_id],
            }
            for sample_id, code, distance, vote in zip(*each, strict=True)
        ]
        for each in found
    ]
