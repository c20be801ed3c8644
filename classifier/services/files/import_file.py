"""A file on its way into a dataset, for the preview and the import alike. Importing this loads pyarrow."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from django.conf import settings
from msgspec.structs import replace

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.base import Value
from classifier.lazy import lazy
from classifier.models import Dataset
from classifier.services.arrays import snapshots
from classifier.services.files import described
from classifier.services.files.descriptions import DatasetDescription, has_description
from classifier.services.files.file_reading import destination_of, read_file
from classifier.services.files.related_rows import keep_related_columns
from classifier.services.files.results import RepeatedIds
from classifier.services.files.stored_keys import StoredKeys, find_repeated_ids
from classifier.tables.options import ImportOptions
from classifier.tables.parsing.samples import ParsedSamples, read_samples
from classifier.tables.parsing.surprises import extremes, news
from classifier.tables.roles.matching import match_columns
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.roles.proposing import propose_roles
from classifier.tables.table import Table


class ImportFile:
    """Each step is taken when it is first asked for, and may refuse the file. Nothing is stored.

    `snapshot` and `destination` are of the dataset that it goes into, unless that is new.
    """

    def __init__(
        self,
        path: Path,
        options: ImportOptions,
        dataset: Dataset | None,
        *,
        preview: bool = False,
        report: Callable[[float], None] = lambda share: None,
    ):
        self.path, self.options, self._preview, self._report = path, options, preview, report
        self.replaces = dataset is not None and options.mode == "replace"
        self.snapshot = snapshots.current(dataset) if dataset else None
        self.destination = destination_of(self.snapshot, replace=self.replaces) if self.snapshot else None
        self._may_update = bool(self.snapshot and len(self.snapshot.samples) and not self.replaces)

    @lazy
    def _description(self) -> DatasetDescription | None:
        return None if self.destination else described.read_description(self.path)

    @lazy
    def table(self) -> Table:
        options, destination = self.options, self.destination
        if self._description:
            destination = described.described_destination(self._description)
        if options.header is None and not options.sheet and has_description(self.path):
            options = replace(options, header=True)
        table = read_file(self.path, options, destination, preview=self._preview)
        self._report(0.5)
        return table

    @lazy
    def restored(self) -> DatasetDescription | None:
        """The description in an exported workbook, if the new dataset is to be just that one."""
        found = self._description
        return found if found and described.is_as_described(self.table, found, self.options) else None

    @lazy
    def plan(self) -> ColumnPlan:
        plan = self._plan_roles()
        keep_related_columns(plan, self.options)
        return plan

    def _plan_roles(self) -> ColumnPlan:
        if self.destination:
            return match_columns(self.table, self.destination, self.options)
        if self.options.match:
            raise BadInput("match goes with an existing dataset only.", field="match")
        if self._description:
            make = described.described_plan if self.restored else described.altered_plan
            return make(self.table, self._description, self.options)
        return propose_roles(self.table, self.options)

    @lazy
    def stored_keys(self) -> StoredKeys | None:
        """None unless the rows may update samples."""
        if self._may_update and self.snapshot and self.destination and self.plan.keys:
            return StoredKeys(self.snapshot.schema, self.destination.profile, self.plan)
        return None

    @lazy
    def repeated_ids(self) -> RepeatedIds | None:
        if self._may_update and self.snapshot and self.destination and not self.plan.keys:
            return find_repeated_ids(self.snapshot.schema, self.destination.profile, self.plan)
        return None

    @lazy
    def samples(self) -> ParsedSamples:
        features, columns = len(self.plan.features), self.count_columns()
        settings.LIMITS.check_dataset(features=features, columns=columns)
        self._report(0.7)
        destination = described.described_destination(self.restored) if self.restored else self.destination
        skip = self.options.skip_bad_rows
        samples = read_samples(self.plan, destination, skip_bad_rows=skip, stored=self.stored_keys)
        settings.LIMITS.check_dataset(
            samples=len(samples.values), features=features, columns=columns, labels=len(samples.labels.texts)
        )
        return samples

    def count_columns(self) -> int:
        """How many the features take in the engine."""
        if self.snapshot:
            return self.snapshot.schema.layout.width
        choices = (self.plan.choices[column] for column in self.plan.features)
        return sum(KINDS[choice.role](choice.options).width for choice in choices)

    @property
    def first_values(self) -> dict[int, list[Value]]:
        """By feature id, a value like the file's for each stored feature whose options waited for one."""
        if self.snapshot is None:
            return {}
        schema, choices = self.snapshot.schema, (self.plan.choices[column] for column in self.plan.features)
        return {
            schema.features[place].pk: [KINDS[choice.role](choice.options).example]
            for place, choice in zip(self.places, choices, strict=True)
            if choice.options and not schema.kinds[place].settled
        }

    @property
    def places(self) -> list[int]:
        """Where the file's features are among the existing dataset's."""
        return [self.plan.choices[column].feature or 0 for column in self.plan.features]

    def messages(self) -> list[str]:
        return [
            *self.samples.messages,
            *(self.stored_keys.messages if self.stored_keys else ()),
            *(news(self.plan, self.samples, self.destination) if self.destination else ()),
            *extremes(self.plan, self.samples, self._stored_range()),
        ]

    def _stored_range(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.snapshot is None:
            return None
        stats, layout = self.snapshot.samples.stats, self.snapshot.schema.layout
        columns = layout.starts[[self.plan.choices[each].feature or 0 for each in self.samples.sources]]
        return stats.low[columns], stats.high[columns]
