"""A table's rows as items to classify."""

from dataclasses import dataclass

import numpy as np

from classifier.errors import BadInput
from classifier.kinds.base import Texts
from classifier.kinds.layout import Layout
from classifier.knn.model import Model
from classifier.tables.options import ClassifyOptions, RoleOptions
from classifier.tables.parsing.columns import Parsed, parse
from classifier.tables.roles.matching import Destination, match_columns, missing_features, require_features
from classifier.tables.table import Column, Table
from classifier.tables.wording import quoted


@dataclass
class Items:
    """`stored` and `texts` are all blank in a row that is at fault. `sources` go by a feature's place."""

    table: Table
    layout: Layout
    stored: np.ndarray
    texts: Texts
    sources: dict[int, Column]
    numeric: list[Column]
    parsed: Parsed
    messages: list[str]

    def measured(self, rows: slice) -> tuple[np.ndarray, Texts]:
        """As the engine takes them. Only a few rows at once, since one text becomes hundreds of columns."""
        texts = {column: each[rows] for column, each in self.texts.items()}
        return self.layout.measure(self.stored[rows]), texts

    def text_of(self, row: int, column: int) -> str:
        return self.sources[self.layout.places[column]].text(row)


def read_items(table: Table, options: ClassifyOptions, destination: Destination, model: Model) -> Items:
    layout, plan = model.layout, match_columns(table, destination, RoleOptions(match=options.match))
    require_features(plan, destination)
    missing = missing_features(plan, destination)
    needed = [model.names[at] for at in missing if model.weights[layout.columns(at)].any()]
    if needed and not options.allow_missing:
        raise BadInput(
            f"The file has no column for {quoted(needed, 50)}. {table.describe_columns()} "
            "Add what is missing, say which column holds it (option: match), or classify without it "
            "(option: allow_missing).",
            field="file",
        )
    parsed, places = parse(plan, destination), [plan.choices[each].feature or 0 for each in plan.features]
    stored, texts = parsed.stored(layout, places)
    messages = [*table.messages, *plan.messages, *parsed.messages]
    if missing:
        messages.append(f"The file has no column for {quoted([model.names[at] for at in missing], 50)}.")
    sources = dict(zip(places, plan.features, strict=True))
    return Items(table, layout, stored, texts, sources, plan.numeric, parsed, messages)
